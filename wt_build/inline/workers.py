"""The processes that extract features. Light to import, so that they can start before a build."""

import atexit
import gc
import importlib
import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor

from wt_build.processes import CORES, end_with_parent


def start_workers() -> ProcessPoolExecutor:
    workers = ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn"), _prepare)
    for _ in range(CORES):
        workers.submit(int)  # A worker starts only when there is a job for it.
    return workers


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent()
    # Cached syntax trees have no cycles: neither scanning them nor freeing them is worth the time.
    gc.set_threshold(200_000, 50, 1000)
    atexit.register(os._exit, 0)
    importlib.import_module("wt_build.inline.extraction")
