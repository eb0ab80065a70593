# Thirty cases for each bitwise op. Integers have both signs and use every bit, so that and, or and xor differ.
inputs: [x, y]
variants: []
dtypes: [bool, uint8, int8, int16, int32, int64]
suites:
  shapes:
    dtypes: [int32]
    shapes: [[1], [1024], [512, 256], [128, 64, 32], [16, 8, 4, 2], [16, 8, 4, 2, 1], [1, 1, 1, 1, 1]]
  dtypes:
    shapes: [[32, 64]]
  broadcast:
    dtypes: [int32]
    shapes:
      - {x: [1024], y: [1]}
      - {x: [512, 256], y: [1, 1]}
      - {x: [128, 64, 32], y: [1, 1, 1]}
      - {x: [16, 8, 4, 2], y: [1, 1, 1, 1]}
      - {x: [16, 8, 4, 2, 1], y: [1, 1, 1, 1, 1]}
  inf:  # for integers: their extremes
    shapes: [[16]]
    variants: [inf]
    where: variant == "inf"
  nan:  # for integers: 0, all bits set, and the minimum
    shapes: [[16]]
    variants: [nan]
    where: variant == "nan"
