"""Which seeds a study reports on, and which it tunes on."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fewtrials.errors import FewtrialsError
from fewtrials.settings import parse, setting
from fewtrials.study.running.runner import MOST_RUNS

USUAL_SEEDS = 10
FIRST_TUNING_SEED = 1_000_000  # far off, so that adding seeds does not move these


@dataclass(frozen=True)
class Seeds:
    seeds: int | None = setting(None, "How many seeds.", least=1, most=MOST_RUNS)
    seed: int = setting(0, "The first seed.", least=0, most=2**62)

    def span(self, usual: int) -> range:
        return range(self.seed, self.seed + (self.seeds or usual))


def seeds_of(seeds: Any, first: Any) -> Sequence[int]:
    """From a count and the first of them, or from a list."""
    if not isinstance(seeds, list | tuple | range):
        return parse(Seeds, {"seeds": seeds, "seed": first or 0}).span(USUAL_SEEDS)
    parse(Seeds, {"seeds": len(seeds)})
    listed = [parse(Seeds, {"seed": seed}).seed for seed in seeds]
    if first is not None or len(set(listed)) < len(listed):
        raise FewtrialsError("A list of seeds names each of them once, and goes without seed.")
    return listed


def tuning_seeds(count: int, reported: Sequence[int]) -> list[int]:
    unused = itertools.filterfalse(set(reported).__contains__, itertools.count(FIRST_TUNING_SEED))
    return list(itertools.islice(unused, count))
