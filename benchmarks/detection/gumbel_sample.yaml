op: gumbel_sample
golden: gumbel_sample.py:golden
inputs:
  logits: {shape: [B, V], values: {normal: [0, 2]}, domain: [-25, 25]}
  uniform: {shape: [B, V], dtype: float32, values: {uniform: [0.000001, 0.999999]}, domain: [0.000001, 0.999999], vary: false}
outputs: [token, logprob]
shapes: [{B: 32, V: 300}]
where: V > 0
dtypes: [float32, bfloat16]
attrs: {temperature: [0.7]}
variants: all
kernels:
  ok_exponential_race: gumbel_sample.py:ok_exponential_race
  ok_blocks_in_base_2: gumbel_sample.py:ok_blocks_in_base_2
  bug_noise_in_float16: gumbel_sample.py:bug_noise_in_float16
  bug_temperature_in_input_dtype: gumbel_sample.py:bug_temperature_in_input_dtype
