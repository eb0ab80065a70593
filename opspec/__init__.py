"""Test tensor kernels from YAML."""
