op: cupy
extends: _cube.yaml
kernels:
  right: {python: x * x * x, framework: cupy, dtypes: [float32, int64], variants: [layouts, empty, scalar]}
  right_into: {python: cupy.power, framework: cupy, args: "x, 3, out"}
  wrong: {python: cupy.square, framework: cupy}
  in_place: {python: cupy.power, framework: cupy, args: "x, 3, x"}
