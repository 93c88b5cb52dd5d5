"""What a worker does: measure one case on a few seeds."""

import random
import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout
from time import perf_counter
from typing import NamedTuple

import cloudpickle
import numpy as np

from fewtrials.errors import FewtrialsError
from fewtrials.study.running.cases import Case
from fewtrials.study.running.store import packed

PATIENCE = 1.0  # seconds, after which finished runs are handed in and the others handed back


class Done(NamedTuple):
    runs: dict[int, bytes]
    errors: dict[int, str]
    seconds: float


def work(case: Case, seeds: Sequence[int]) -> Done:
    runs, errors, started = {}, {}, perf_counter()
    # Each run gets its own copy, or state in a user's function would pass on within a batch.
    original = cloudpickle.dumps((case.measure, dict(case.arguments)))
    with redirect_stdout(sys.stderr):
        for seed in seeds:
            # Some environments draw from the global generators, which earlier runs have moved.
            random.seed(seed)
            np.random.seed(seed % 2**32)
            try:
                measure, arguments = cloudpickle.loads(original)
                runs[seed] = packed(measure(seed, **arguments))
            except (Exception, SystemExit) as error:
                errors[seed] = explained(error)
            if perf_counter() - started > PATIENCE:
                break
    return Done(runs, errors, perf_counter() - started)


def explained(error: BaseException) -> str:
    if isinstance(error, FewtrialsError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
