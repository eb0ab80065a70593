"""Kernel forms: how each is written in a spec, loaded and called. Importing this package imports no torch."""
