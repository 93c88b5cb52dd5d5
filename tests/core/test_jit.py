import os
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest

import fewtrials
from fewtrials.jit import bind, compiled
from fewtrials.randomness import Random, stream

DRAW = """
from fewtrials.jit import bind
from fewtrials.randomness import Random, stream
print(bind(Random.uniform, stream(0, ""))())
"""


@compiled
class Pair(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    doubles: bool

    def add(self, amount):
        self.first[0] += amount
        self.second[0] += amount * (2 if self.doubles else 1)
        return self.first[0]


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("doubles", [False, True])
def test_a_specialised_binding_does_what_python_does(shared, doubles):
    def pair():
        first = np.zeros(1)
        return Pair(first, first if shared else np.zeros(1), doubles)

    fast, slow = pair(), pair()
    add = bind(Pair.add, fast, later=(0.0,), specialise=True)
    assert [add(1.0), add(2.0)] == [slow.add(1.0), slow.add(2.0)]
    assert fast.second == slow.second


def test_other_libraries_named_tuples_keep_their_fields():
    assert numba.njit(lambda row: row.uniform)(namedtuple("Row", "uniform")(3)) == 3


def test_the_generator_is_the_same_compiled_and_has_the_right_moments():
    draw, plain = bind(Random.uniform, stream(1, "a")), stream(1, "a")
    assert [draw() for _ in range(5)] == [plain.uniform() for _ in range(5)]
    assert np.mean([draw() for _ in range(20_000)]) == pytest.approx(0.5, abs=0.01)
    assert np.std([plain.normal() for _ in range(5000)]) == pytest.approx(1, abs=0.04)


def test_the_cache_survives_a_cut_file_and_follows_the_sources(tmp_path):
    package = shutil.copytree(Path(fewtrials.__file__).parent, tmp_path / "fewtrials")

    def draw(cache):
        env = os.environ | {"FEWTRIALS_CACHE": str(cache), "PYTHONPATH": str(tmp_path)}
        return float(subprocess.check_output([sys.executable, "-c", DRAW], env=env))

    expected, source = stream(0, "").uniform(), package / "randomness.py"
    assert draw(tmp_path / "cache") == expected
    for file in (tmp_path / "cache").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert draw(tmp_path / "cache") == expected
    assert draw(source / "cannot-be-a-folder") == expected
    source.write_text(source.read_text().replace("2.0**-53", "2.00**-54"))
    assert draw(tmp_path / "cache") == expected / 2
