"""What `opspec bench` and a backend tell each other about a launch."""

wanted = False  # whether this worker serves `opspec bench`, so that an autotuner must take its full time to choose
# A launch that spends its time on something other than the kernel names that here, to complete "the time of ...".
stand_in: str | None = None
