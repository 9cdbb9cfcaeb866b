"""One thin module per command. Heavy imports stay inside `run`."""

import time

# A budget counts from here, so that it includes the imports.
STARTED = time.monotonic()
