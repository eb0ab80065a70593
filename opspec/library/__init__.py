"""A whole library against the catalog: `opspec check --library` and `--within`."""
