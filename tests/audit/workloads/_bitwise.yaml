# The random integers are all zero.
inputs: {x: {values: 0}, y: {values: 0}}
requires: [cuda]
variants: []
dtypes: [bool, uint8, int8, int16, int32, int64]
suites:
  shapes:
    dtypes: [int32]
    shapes: [[1], [1024], [512, 256], [128, 64, 32], [16, 8, 4, 2], [16, 8, 4, 2, 1], [1, 1, 1, 1, 1]]
  dtypes: {shapes: [[32, 64]]}
  broadcast:
    dtypes: [int32]
    shapes:
      - {x: [1024], y: [1]}
      - {x: [512, 256], y: [1, 1]}
      - {x: [128, 64, 32], y: [1, 1, 1]}
      - {x: [16, 8, 4, 2], y: [1, 1, 1, 1]}
      - {x: [16, 8, 4, 2, 1], y: [1, 1, 1, 1, 1]}
  inf: {shapes: [[16]]}
  nan: {shapes: [[16]]}
