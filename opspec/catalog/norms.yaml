op: _softmax
extends: _along_dim
inputs: {x: {values: {normal: [0, 3]}}}
---
op: _row_norm
inputs:
  x: {shape: [M, N]}
  normalized_shape: {shape: [], dtype: int64, values: {python: "(N,)"}}
  weight: {shape: [N]}
attrs: {eps: [1e-5]}
shapes: [{M: 37, N: 20}, {M: 4, N: 1024}, {M: 2, N: 8209, eps: 1e-6}]
dtypes: [floats]
variants: all
---
op: _image_norm
inputs: {x: {shape: [B, C, H, W]}}
attrs: {eps: [1e-5]}
shapes: [{B: 2, C: 6, H: 5, W: 7}, {B: 1, C: 4, H: 48, W: 64}]
dtypes: [floats]
variants: all
---
op: softmax
extends: _softmax
description: exp(x) over its sum along dim
golden: torch.softmax
---
op: log_softmax
extends: _softmax
description: x less its logsumexp along dim
golden: torch.log_softmax
---
op: normalize
extends: _along_dim
description: x over its Euclidean length along dim
golden: torch.nn.functional.normalize
attrs: {dim: [-1], eps: [1e-3]}
---
op: layer_norm
extends: _row_norm
description: Each row at mean 0 and variance 1, times weight, plus bias
golden: torch.nn.functional.layer_norm
inputs: {bias: {shape: [N]}}
---
op: rms_norm
extends: _row_norm
description: Each row over its root mean square, times weight
golden: torch.nn.functional.rms_norm
---
op: group_norm
extends: _image_norm
description: Each group of channels at mean 0 and variance 1, times weight, plus bias
# torch's channels-last group_norm loses the variance on the CPU when the mean is large.
golden: F.group_norm(x.contiguous(), num_groups, weight, bias, eps)
inputs:
  x: {shape: [B, G * C, H, W]}
  num_groups: {shape: [], dtype: int64, values: {python: "G"}}
  weight: {shape: [G * C]}
  bias: {shape: [G * C]}
shapes: [{B: 2, G: 3, C: 2, H: 5, W: 7}, {B: 1, G: 2, C: 4, H: 32, W: 48}]
where: G > 0 and C > 0
---
op: instance_norm
extends: _image_norm
description: Each channel of each image at mean 0 and variance 1
golden: torch.nn.functional.instance_norm
---
op: batch_norm
extends: _image_norm
description: Each channel normalised by its running statistics, as in inference
golden: torch.nn.functional.batch_norm
inputs:
  running_mean: {shape: [C], grad: false}
  running_var: {shape: [C], values: {uniform: [0.1, 4]}, domain: [0, 6e4], grad: false}
  weight: {shape: [C]}
  bias: {shape: [C]}
