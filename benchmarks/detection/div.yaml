op: div
golden: torch.div
inputs: [x, y]
shapes: [[48], [6, 10, 16]]
dtypes: [floats]
variants: all
kernels:
  ok_scaled_reciprocal: div.py:ok_scaled_reciprocal
  ok_by_mantissas: div.py:ok_by_mantissas
  bug_narrow_reciprocal: div.py:bug_narrow_reciprocal
  bug_guards_divisor: div.py:bug_guards_divisor
  bug_broadcasts_by_modulo: div.py:bug_broadcasts_by_modulo
