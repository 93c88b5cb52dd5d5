"""Work on a Dask cluster, which shares no disk with us."""

import atexit
import functools
import hashlib
import shutil
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import chdir
from pathlib import Path, PurePath
from time import monotonic
from typing import Any, NamedTuple

import cloudpickle
from threadpoolctl import threadpool_limits

from fewtrials.errors import FewtrialsError
from fewtrials.study.running.cases import Case
from fewtrials.study.running.files import Files, import_root, with_paths
from fewtrials.study.running.identity import software
from fewtrials.study.running.work import Done, work

CONNECT_SECONDS = 10
COUNT_EVERY = 2.0  # seconds between asking how many workers there are

_alone = threading.Lock()  # runs share the working folder and the global random generators


class Luggage(NamedTuple):
    """Users' files, each under its whole path without the drive or root."""

    digest: str
    contents: Mapping[str, bytes]
    working_folder: str


class Cluster:
    isolates = False

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError as error:
            raise FewtrialsError("A cluster needs Dask: pip install distributed") from error
        self.deaths = (distributed.KilledWorker,)
        try:
            self._client: Any = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise FewtrialsError(
                f"No Dask scheduler answers at {address}: {error}. "
                "Start one with `dask scheduler`, and give its address as tcp://HOST:PORT."
            ) from error
        self._address, self._workers, self._counted = address, -1, -COUNT_EVERY
        self._luggage: tuple[int, Any] | None = None  # how many files, and their place there

    def capacity(self) -> int:
        if monotonic() - self._counted >= COUNT_EVERY:
            if self._client.status != "running":
                raise self._lost()
            workers = len(self._client.nthreads())
            if self._workers and not workers:
                print(f"Waiting for workers to join {self._address}.", file=sys.stderr)
            self._workers, self._counted = workers, monotonic()
        return 2 * max(1, self._workers)  # a second batch hides the way there and back

    def submit(self, case: Case, seeds: Sequence[int], files: Files) -> Future[Done]:
        if self._luggage is None or self._luggage[0] != len(files.contents):
            # As a task, not as scattered data, it outlives the workers that hold it.
            sent = self._client.submit(cloudpickle.loads, cloudpickle.dumps(_packed(files)))
            self._luggage = len(files.contents), sent
        arguments = with_paths(dict(case.arguments), Path.resolve)
        # The worker can read the case only when it has the modules that the case names.
        message = cloudpickle.dumps(Case({}, case.measure, arguments))
        remote = self._client.submit(
            _work_there, software(), self._luggage[1], message, list(seeds), pure=False
        )
        future: Future[Done] = Future()
        remote.add_done_callback(functools.partial(self._hand_over, future))
        future.remote = remote  # type: ignore[attr-defined]  # Dask forgets what nobody holds
        return future

    def close(self) -> None:
        self._client.close()

    def _hand_over(self, future: Future[Done], remote: Any) -> None:
        try:
            future.set_result(remote.result())
        except (CancelledError, OSError):
            future.set_exception(self._lost())
        except Exception as error:
            future.set_exception(error)

    def _lost(self) -> FewtrialsError:
        return FewtrialsError(
            f"The scheduler at {self._address} went away. Finished runs are kept: start again."
        )


def _packed(files: Files) -> Luggage:
    contents = {_rootless(file): content for file, content in files.contents.items()}
    digest = hashlib.sha256(cloudpickle.dumps(contents)).hexdigest()
    return Luggage(digest, contents, _rootless(Path.cwd()))


def _rootless(path: PurePath) -> str:
    return path.relative_to(path.anchor).as_posix()


def _work_there(expected: str, luggage: Luggage, message: bytes, seeds: list[int]) -> Done:
    if software() != expected:
        raise FewtrialsError(
            f"A worker has {software()}, and this machine {expected}. Install the same on both."
        )
    with _alone, threadpool_limits(1):
        root = _unpack(luggage)
        with chdir(root / luggage.working_folder):
            case = cloudpickle.loads(message)
            arguments = with_paths(case.arguments, functools.partial(_place, root, luggage))
            return work(case._replace(arguments=arguments), seeds)


def _place(root: Path, luggage: Luggage, path: Path) -> Path:
    """Only files are sent along. A folder has to be on the worker's machine."""
    return root / _rootless(path) if _rootless(path) in luggage.contents else path


@functools.cache
def _scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="fewtrials-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder).resolve()


def _unpack(luggage: Luggage) -> Path:
    root = _scratch() / luggage.digest
    if not root.exists():
        _forget_earlier_files()
        for name, content in luggage.contents.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        sources = [root / name for name in luggage.contents if name.endswith(".py")]
        sys.path += sorted({str(import_root(file)) for file in sources})
    (root / luggage.working_folder).mkdir(parents=True, exist_ok=True)
    return root


def _forget_earlier_files() -> None:
    """Workers outlive studies, and would go on using modules that have been edited since."""
    scratch = str(_scratch())
    sys.path[:] = [folder for folder in sys.path if not folder.startswith(scratch)]
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__file__", "")).startswith(scratch):
            del sys.modules[name]
    for folder in _scratch().iterdir():
        shutil.rmtree(folder)
