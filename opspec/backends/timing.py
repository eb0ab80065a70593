"""What a backend tells `opspec bench` about a launch."""

# A launch that spends its time on something other than the kernel names that here, to complete "the time of ...".
stand_in: str | None = None
