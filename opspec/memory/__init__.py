"""Guarded and poisoned buffers around one call, and what they show afterwards."""
