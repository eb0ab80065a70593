# Finite weights only: whether an infinite weight meets the zero padding, and gives NaN, depends on the algorithm.
op: _convolution
inputs:
  x: {}
  weight: {domain: [-1e4, 1e4]}
  bias: {shape: [K]}
attrs: [{stride: 1, padding: 1}]
where: C > 0 and K > 0
dtypes: [floats]
variants: all
---
op: _pool2d
inputs: {x: {shape: [B, C, H, W]}}
shapes: [{B: 2, C: 3, H: 7, W: 9}, {B: 1, C: 5, H: 32, W: 66}]
dtypes: [floats]
variants: all
---
op: _pool1d
extends: _pool2d
inputs: {x: {shape: [B, C, L]}}
shapes: [{B: 2, C: 3, L: 37}, {B: 1, C: 5, L: 1024}]
attrs: [{kernel_size: 3, stride: 2, padding: 1}]
---
op: conv1d
extends: _convolution
description: Cross-correlation along one axis
golden: torch.nn.functional.conv1d
inputs:
  x: {shape: [B, C, L]}
  weight: {shape: [K, C, 5]}
shapes: [{B: 2, C: 3, K: 4, L: 131}, {B: 1, C: 260, K: 5, L: 16, stride: 2, padding: 0}]
---
op: conv2d
extends: _convolution
description: Cross-correlation over images
golden: torch.nn.functional.conv2d
inputs:
  x: {shape: [B, C, H, W]}
  weight: {shape: [K, C, 3, 3]}
shapes: [{B: 2, C: 3, K: 4, H: 9, W: 35}, {B: 1, C: 130, K: 5, H: 8, W: 7, stride: 2, padding: 0}]
---
op: conv3d
extends: _convolution
description: Cross-correlation over volumes
golden: torch.nn.functional.conv3d
inputs:
  x: {shape: [B, C, D, H, W]}
  weight: {shape: [K, C, 3, 3, 3]}
shapes:
  - {B: 2, C: 3, K: 4, D: 4, H: 5, W: 9}
  - {B: 1, C: 33, K: 2, D: 5, H: 6, W: 5, stride: 2, padding: 0}
---
op: conv_transpose2d
extends: _convolution
description: The transpose of conv2d
golden: opspec.catalog.goldens:conv_transpose2d
inputs:
  x: {shape: [B, C, H, W]}
  weight: {shape: [C, K, 3, 3]}
shapes: [{B: 2, C: 3, K: 4, H: 9, W: 35}, {B: 1, C: 130, K: 5, H: 4, W: 5, stride: 2, padding: 0}]
---
op: depthwise_conv2d
extends: _convolution
description: conv2d with one filter for each channel
golden: F.conv2d(x, weight, bias, stride, padding, groups=x.size(1))
inputs:
  x: {shape: [B, C, H, W]}
  weight: {shape: [C, 1, 3, 3]}
  bias: {shape: [C]}
shapes: [{B: 2, C: 3, H: 9, W: 35}, {B: 1, C: 34, H: 8, W: 7, stride: 2, padding: 0}]
where: C > 0
---
op: max_pool1d
extends: _pool1d
description: The largest value of each window; NaN wins
golden: torch.nn.functional.max_pool1d
---
op: avg_pool1d
extends: _pool1d
description: The mean of each window, padding included
golden: torch.nn.functional.avg_pool1d
---
op: max_pool2d
extends: _pool2d
description: The largest value of each window; NaN wins
golden: torch.nn.functional.max_pool2d
attrs: [{kernel_size: 2, stride: 2, padding: 0}, {kernel_size: 3, stride: 2, padding: 1}]
---
op: avg_pool2d
extends: _pool2d
description: The mean of each window, padding included
golden: torch.nn.functional.avg_pool2d
attrs: [{kernel_size: 2, stride: 2, padding: 0}, {kernel_size: 3, stride: 2, padding: 1}]
---
op: adaptive_avg_pool2d
extends: _pool2d
description: The means of windows that fit the output's size
golden: torch.nn.functional.adaptive_avg_pool2d
attrs: {output_size: [1, 4]}
where: H > 0 and W > 0
