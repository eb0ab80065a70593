"""Runs one failing case again after the run, on one data set, for `--shrink` and `--dump`."""
