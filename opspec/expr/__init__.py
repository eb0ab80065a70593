"""Expressions in specs. Only `runtime` imports torch."""
