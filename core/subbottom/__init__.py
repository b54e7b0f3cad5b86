"""Sub-bottom profiles: reading SEG-Y, and the echo of the seabed."""
