"""The keys of a spec, and the values that each takes."""
