op: conch_reshape_and_cache
extends: reshape_and_cache
description: Conch's write to a paged cache
requires: [conch, cuda]
kernels:
  conch:
    python: conch.ops.vllm.reshape_and_cache:reshape_and_cache
    args: key, value, key_cache, value_cache, slot_mapping, strict=True
where: D > 0
dtypes: [float16]
# It takes one set of strides for keys and values, and asserts so.
variants: [values, edges, misaligned]
