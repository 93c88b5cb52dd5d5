import os
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import fewtrials as ft
from fewtrials.study.running.cases import Case
from fewtrials.study.running.runner import Runner

MEASURES = """
import os, pathlib, random, time
import numpy as np

def noisy(seed, scale):
    return {"x": scale * random.random(), "walk": np.random.normal(size=3), "none": None}

def fragile(seed):
    if seed == 2:
        raise ValueError("bad luck")
    if seed == 5:
        os._exit(1)
    return {"x": seed}

def slow(seed, log):
    with open(log, "a") as stream:
        print(os.getpid(), file=stream)
    time.sleep(0.03)
    return {"x": seed}

def size(seed, file):
    return {"size": len(file.read_bytes())}
"""


@pytest.fixture
def measures(tmp_path, monkeypatch):
    (tmp_path / "measures.py").write_text(MEASURES)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "measures", raising=False)
    return __import__("measures")


def run(cases, seeds, out=None, workers=0):
    with Runner(out, workers) as runner:
        return runner.run(cases, seeds), runner


def test_results_are_the_same_for_any_number_of_workers(measures):
    cases = [Case({}, measures.noisy, {"scale": scale}) for scale in (1, 2)]
    here, there = (run(cases, range(40), workers=workers)[0] for workers in (0, 2))
    for ours, theirs in zip(here, there, strict=True):
        assert list(theirs.runs) == list(range(40))
        assert np.array_equal(ours["walk"], theirs["walk"])
        assert np.isnan(theirs["none"]).all()
    assert there[1]["x"].tolist() == [2 * random.Random(seed).random() for seed in range(40)]


def test_a_run_leaves_no_trace_in_the_next_ones_arguments():
    calls = []

    def count(seed):
        calls.append(seed)
        return {"calls": len(calls)}

    assert run([Case({}, count)], range(20))[0][0]["calls"].tolist() == [1] * 20


def test_a_path_may_name_a_folder(tmp_path):
    case = Case({}, lambda seed, folder: {"found": folder.is_dir()}, {"folder": tmp_path})
    assert run([case], [0])[0][0]["found"].all()


def test_only_new_seeds_and_changed_cases_run_again(measures, tmp_path):
    def counts(labels, scale, seeds):
        runner = run([Case(labels, measures.noisy, {"scale": scale})], seeds, tmp_path / "out")[1]
        return runner.new, runner.kept

    assert counts({}, 1, range(4)) == (4, 0)
    assert counts({"renamed": True}, 1, range(6)) == (2, 4)
    assert counts({}, 2, range(6)) == (6, 0)
    (tmp_path / "measures.py").write_text(MEASURES + "# edited")
    assert counts({}, 2, range(6)) == (6, 0)


def test_a_file_counts_by_its_content(measures, tmp_path):
    def sizes(name, content):
        (tmp_path / name).write_text(content)
        case = Case({}, measures.size, {"file": tmp_path / name})
        results, runner = run([case], [0], tmp_path / "out")
        return results[0]["size"].tolist(), runner.new

    assert [sizes("a", "12"), sizes("b", "12"), sizes("a", "123")] == [([2], 1), ([2], 0), ([3], 1)]


def test_a_run_that_raises_or_crashes_stops_no_other(measures):
    (results,), runner = run([Case({"name": "n"}, measures.fragile)], range(30), workers=2)
    assert results["x"].tolist() == [seed for seed in range(30) if seed not in (2, 5)]
    assert "ValueError: bad luck" in results.errors[2]
    assert "died" in results.errors[5]
    assert [(row["name"], row["seed"]) for row in runner.failures] == [("n", 2), ("n", 5)]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_stopped_study_goes_on_and_leaves_no_worker(measures, tmp_path, name):
    log, out = tmp_path / "log", tmp_path / "out"
    script = (
        "import measures, pathlib, signal\n"
        "from fewtrials.study.running.runner import Case, Runner\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "with Runner(pathlib.Path('out'), 1) as runner:\n"
        f"    runner.run([Case({{}}, measures.slow, {{'log': {str(log)!r}}})], range(10_000))"
    )
    log.touch()
    # The workers hold the pipe too, so its end shows that they are gone.
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stderr=-1) as study:
        while len(log.read_text().split()) < 20 and study.poll() is None:
            time.sleep(0.05)
        study.send_signal(getattr(signal, name))
        study.communicate(timeout=30)
    (results,), runner = run([Case({}, measures.slow, {"log": str(log)})], range(25), out)
    assert runner.kept >= 10
    assert results["x"].tolist() == list(range(25))


def test_a_folder_with_anothers_report_is_refused(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(ft.FewtrialsError, match="not from fewtrials"):
        Runner(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["report.html"]


def test_damaged_kept_runs_are_named(measures, tmp_path):
    case = Case({}, measures.noisy, {"scale": 1})
    run([case], [0], tmp_path / "out")
    (tmp_path / "out" / "runs.sqlite").write_bytes(b"no database" * 100)
    with pytest.raises(ft.FewtrialsError, match=r"runs\.sqlite"):
        run([case], [0], tmp_path / "out")
