"""Timing the kernels that pass."""
