"""What WarmTuner's own helper processes have in common."""

import multiprocessing
import os
import threading

CORES = len(os.sched_getaffinity(0))


def end_with_parent() -> None:
    """A parent that does not use multiprocessing must hold a pipe to our standard input."""

    def wait() -> None:
        parent = multiprocessing.parent_process()
        os.read(parent.sentinel if parent else 0, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
