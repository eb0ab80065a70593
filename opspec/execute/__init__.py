"""One case inside a worker, from its inputs to its verdict. Knows no processes."""
