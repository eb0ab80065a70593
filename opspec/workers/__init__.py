"""Worker processes, and the queue of cases that they run. Knows no tensors."""
