op: round
golden: torch.round
shapes: [[50], [4, 512]]
dtypes: [float32]
variants: all
kernels:
  ok_c_magic: {c: round.c:ok_magic, args: "x, out, x.numel()"}
  ok_floor_and_parity: round.py:ok_floor_and_parity
  bug_c_magic_unguarded: {c: round.c:bug_magic_unguarded, args: "x, out, x.numel()"}
  bug_ties_away: round.py:bug_ties_away
  bug_through_int32: round.py:bug_through_int32
