"""Triton kernels: the `triton` form, and what any launch needs, from a Python wrapper too."""
