"""One thin module per command. Heavy imports stay inside `run`."""
