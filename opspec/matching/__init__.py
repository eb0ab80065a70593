"""`assert_matches`: a case of `opspec run`, made from the caller's own tensors and run in the caller's process."""
