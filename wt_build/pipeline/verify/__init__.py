"""Stage 4: build the winner as the user will, and confirm it in fresh runs."""
