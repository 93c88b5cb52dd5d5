"""Measures cases on seeds: kept runs are read, and the others are shared among workers."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from fewtrials.errors import FewtrialsError
from fewtrials.settings import parse, setting
from fewtrials.study.folder import RUNS, claim
from fewtrials.study.running.cases import Case, Measures, Results
from fewtrials.study.running.files import Files
from fewtrials.study.running.identity import identity
from fewtrials.study.running.pools import Pool, Processes, ThisProcess
from fewtrials.study.running.progress import progress
from fewtrials.study.running.store import Store, unpacked
from fewtrials.study.running.work import Done

MOST_RUNS = 200_000
BATCH_SECONDS = 0.2  # long beside a message to a worker, short beside a person's patience
DIED = "The worker's process died: it crashed, was killed or ran out of memory."


@dataclass(frozen=True)
class RunnerSettings:
    workers: int | None = setting(None, "Processes; by default one a core.", least=0, most=1024)
    cluster: str | None = setting(None, "The address of a Dask scheduler.")


@dataclass
class _Work:
    """All that is known of one distinct case, and the seeds that it still needs."""

    case: Case
    identity: str
    runs: dict[int, Measures]
    waiting: deque[int]
    errors: dict[int, str] = field(default_factory=dict)
    batch: int = 1
    suspects: set[int] = field(default_factory=set)  # were in a batch whose worker died

    def take(self, workers: int) -> list[int]:
        size = 1 if self.suspects else min(self.batch, -(-len(self.waiting) // workers))
        return [self.waiting.popleft() for _ in range(size)]


class Runner:
    """With `out`, finished runs are kept in that folder. `workers=0` stays in this process."""

    def __init__(
        self,
        out: Path | None = None,
        workers: int | None = None,
        cluster: str | None = None,
        progress: bool = False,
    ) -> None:
        self._settings = parse(RunnerSettings, {"workers": workers, "cluster": cluster})
        if cluster is not None and workers is not None:
            raise FewtrialsError("A cluster has its own workers. Give workers or cluster.")
        self._store_file = out and claim(out) / RUNS
        self._progress, self._files = progress, Files()
        self._pool: Pool | None = None
        self.new = self.kept = 0  # runs that finished now, and that had finished before
        self.failures: list[dict[str, Any]] = []  # each with its labels, seed and error

    def run(self, cases: Sequence[Case], seeds: Iterable[int]) -> list[Results]:
        """The results of each case. Workers stay for the next call, until `close`."""
        seeds = list(dict.fromkeys(map(int, seeds)))
        require_size(len(cases) * len(seeds))
        identities = [identity(case, self._files) for case in cases]
        with closing(Store(self._store_file)) as store:
            works = {}
            for key, case in dict(zip(identities, cases, strict=True)).items():
                kept = store.kept(key, seeds)
                works[key] = _Work(case, key, kept, deque(s for s in seeds if s not in kept))
            kept_runs = sum(len(work.runs) for work in works.values())
            self.kept += kept_runs
            with progress(len(works) * len(seeds), kept_runs, self._progress) as advance:
                self._finish(deque(w for w in works.values() if w.waiting), store, advance)
        return [
            self._results(case, works[key], seeds)
            for case, key in zip(cases, identities, strict=True)
        ]

    def close(self) -> None:
        if self._pool:
            self._pool.close()
            self._pool = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.close()
        if isinstance(error, KeyboardInterrupt) and self._store_file:
            error.add_note(f"{self.new + self.kept:,} runs are kept. Start again to go on.")

    def _finish(
        self, queue: deque[_Work], store: Store, advance: Callable[[int, int], None]
    ) -> None:
        under_way: dict[Future[Done], tuple[_Work, list[int]]] = {}
        while queue or under_way:
            pool = self._pool = self._pool or _pool_for(self._settings)
            while queue and _has_room(pool, queue[0], [work for work, _ in under_way.values()]):
                work = queue[0]
                seeds = work.take(pool.capacity() if len(queue) == 1 else 1)
                under_way[pool.submit(work.case, seeds, self._files)] = work, seeds
                if not work.waiting:
                    queue.popleft()
            # The wait ends now and then, because a cluster may have gained workers.
            for future in wait(under_way, 1.0, FIRST_COMPLETED).done:
                work, seeds = under_way.pop(future)
                queued = bool(work.waiting)
                done = _outcome(future, pool, work, seeds)
                self._files.require_unchanged()
                store.keep(work.identity, done.runs)
                _note(work, seeds, done)
                self.new += len(done.runs)
                advance(len(done.runs), len(done.errors))
                if work.waiting and not queued:
                    queue.appendleft(work)

    def _results(self, case: Case, work: _Work, seeds: list[int]) -> Results:
        errors = {seed: work.errors[seed] for seed in seeds if seed in work.errors}
        self.failures += [{**case.labels, "seed": s, "error": text} for s, text in errors.items()]
        return Results(case, {seed: work.runs[seed] for seed in seeds if seed in work.runs}, errors)


def require_size(runs: int) -> None:
    if not 0 < runs <= MOST_RUNS:
        raise FewtrialsError(
            f"A study has 1 to {MOST_RUNS:,} runs, not {runs:,}. Change its seeds or settings."
        )


def _pool_for(settings: RunnerSettings) -> Pool:
    if settings.cluster is not None:
        from fewtrials.study.running.cluster import Cluster

        return Cluster(settings.cluster)
    if settings.workers == 0:
        return ThisProcess()
    from joblib import cpu_count

    return Processes(settings.workers or cpu_count())


def _has_room(pool: Pool, work: _Work, under_way: list[_Work]) -> bool:
    if not pool.isolates and any(each.suspects for each in (work, *under_way)):
        return not under_way
    return len(under_way) < pool.capacity()


def _outcome(future: Future[Done], pool: Pool, work: _Work, seeds: list[int]) -> Done:
    """A run is blamed for a worker's death only if it kills a second one, alone."""
    try:
        return future.result()
    except pool.deaths:
        guilty = len(seeds) == 1 and seeds[0] in work.suspects
        work.suspects.update(seeds)
        return Done({}, {seeds[0]: DIED} if guilty else {}, 0.0)


def _note(work: _Work, seeds: list[int], done: Done) -> None:
    work.runs |= {seed: unpacked(content) for seed, content in done.runs.items()}
    work.errors |= done.errors
    settled = done.runs.keys() | done.errors.keys()
    work.suspects -= settled
    work.waiting.extendleft(seed for seed in reversed(seeds) if seed not in settled)
    work.batch = max(1, int(BATCH_SECONDS * len(settled) / max(done.seconds, 1e-4)))
