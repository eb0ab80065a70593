"""Frameworks other than torch, and compilers, for the `python` form."""
