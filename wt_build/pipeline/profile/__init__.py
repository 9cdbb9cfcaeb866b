"""Stage 2: find the hot code, and what may be chosen for it."""
