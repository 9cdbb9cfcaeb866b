"""Running workloads, checking their output, timing them and finding their hot code."""
