"""Runs one failing case again after the run, on one sample, for `--shrink` and `--dump`."""
