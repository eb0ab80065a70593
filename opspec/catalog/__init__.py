"""Op specs without kernels, for `opspec check` and `extends`."""
