"""The processes that extract features. Light to import, so that they can start before a build."""

import atexit
import gc
import importlib
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor

CORES = len(os.sched_getaffinity(0))


def start_workers() -> ProcessPoolExecutor:
    workers = ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn"), _prepare)
    for _ in range(CORES):
        workers.submit(int)  # A worker starts only when there is a job for it.
    return workers


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Cached syntax trees have no cycles: neither scanning them nor freeing them is worth the time.
    gc.set_threshold(200_000, 50, 1000)
    atexit.register(os._exit, 0)
    importlib.import_module("wt_build.inline.extraction")


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
