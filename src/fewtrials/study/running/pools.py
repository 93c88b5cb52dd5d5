"""Places where work is done: this process, or others on this machine."""

import gc
import importlib
import os
import random
import signal
import threading
import time
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future
from typing import Any, Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from fewtrials.study.running.cases import Case
from fewtrials.study.running.files import Files
from fewtrials.study.running.work import Done, work

# Sums in BLAS depend on the number of threads, and the other cores have their own workers.
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}


class Pool(Protocol):
    isolates: bool  # whether a worker's death touches only the batch that it was working on

    @property
    def deaths(self) -> tuple[type[BaseException], ...]:
        """What a future raises when its work killed the worker."""

    def capacity(self) -> int:
        """How many batches to keep under way."""

    def submit(self, case: Case, seeds: Sequence[int], files: Files) -> Future[Done]: ...

    def close(self) -> None: ...


class ThisProcess:
    deaths, isolates = (), True

    def __init__(self) -> None:
        self._limits = threadpool_limits(1)
        self._generators = random.getstate(), np.random.get_state()

    def capacity(self) -> int:
        return 1

    def submit(self, case: Case, seeds: Sequence[int], files: Files) -> Future[Done]:
        future: Future[Done] = Future()
        future.set_result(work(case, seeds))
        return future

    def close(self) -> None:
        self._limits.restore_original_limits()
        random.setstate(self._generators[0])
        np.random.set_state(self._generators[1])


class Processes:
    """Each worker has an executor to itself, so that one that crashes takes no other along."""

    deaths, isolates = (BrokenExecutor,), True

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._latest: dict[Any, Future[Done]] = {}  # by executor

    def capacity(self) -> int:
        return self._workers

    def submit(self, case: Case, seeds: Sequence[int], files: Files) -> Future[Done]:
        executor = self._idle()
        future = self._latest[executor] = executor.submit(work, case, seeds)
        return future  # type: ignore[no-any-return]

    def close(self) -> None:
        for executor, future in self._latest.items():
            # An idle worker takes a while to end, in which the report can be made.
            executor.shutdown(wait=not future.done(), kill_workers=not future.done())
        self._latest.clear()

    def _idle(self) -> Any:
        from joblib.externals.loky import ProcessPoolExecutor

        for executor, future in list(self._latest.items()):
            if future.done() and future.exception() is None:
                return executor
            if future.done():
                del self._latest[executor]
                executor.shutdown()
        return ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=ONE_THREAD)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the study, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere a launcher stands between us and the study
        threading.Thread(target=watch, daemon=True).start()
    # Without psutil, loky collects garbage every second. Walking Numba's objects takes 60 ms.
    importlib.import_module("fewtrials.run.start")
    gc.freeze()
