import json
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from study_toys import write_bandit

import fewtrials as ft

pytest.importorskip("distributed")

# A run notes which worker has it, and that it sees a copy of its file and not the original.
WATCHED = """
import os, time

def watched():
    if os.environ.get("WORKER"):
        assert __file__ != {original!r}
        with open({log!r}, "a") as stream:
            print(os.environ["WORKER"], file=stream)
        time.sleep(0.2)
    return Bandit()
"""
STUDY = """
tasks = "bandit.py:watched"
seeds = 8
steps = 12
final_episodes = 4
[agents.sarsa]
[agents.careful]
agent = "sarsa"
forbid = "bandit.py:second_arm"
"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """A scheduler and two workers, on loopback and in a folder that holds none of the study."""
    home, contact = tmp_path / "elsewhere", tmp_path / "elsewhere" / "scheduler.json"
    home.mkdir()
    with ExitStack() as stack:

        def start(words):
            quiet = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
            arguments = [sys.executable, "-m", "dask", *words.split(), *quiet.split()]
            process = stack.enter_context(subprocess.Popen(arguments, cwd=home))
            stack.callback(process.kill)
            return process

        start(f"scheduler --port 0 --scheduler-file {contact.name}")
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        address, workers = json.loads(contact.read_text())["address"], {}
        for name in ("first", "second"):
            with monkeypatch.context() as patch:
                patch.setenv("WORKER", name)
                patch.setenv("TMPDIR", str(home))
                workers[name] = start(f"worker {address} --nthreads 1 --no-nanny")
        yield address, workers


def test_a_cluster_that_loses_a_worker_gives_the_local_results(cluster, tmp_path):
    (address, workers), folder, log = cluster, tmp_path / "study", tmp_path / "log"
    more = WATCHED.format(original=str(folder / "bandit.py"), log=str(log))
    write_bandit(folder, 1, more)
    (folder / "study.toml").write_text(STUDY)
    log.touch()

    def start(options):
        arguments = [sys.executable, "-m", "fewtrials", "compare", "study.toml", *options.split()]
        return subprocess.Popen([*arguments, "--json"], cwd=folder, stdout=subprocess.PIPE)

    def result(process):
        return json.loads(process.communicate(timeout=120)[0])

    remote = start(f"--cluster {address} --out remote")
    wait_for(lambda: "first" in log.read_text() or remote.poll() is not None)
    workers["first"].kill()
    assert result(remote)["new"] == result(start("--workers 0 --out local"))["new"] == 16
    assert {*log.read_text().split()} == {"first", "second"}
    for table in ("runs", "curves", "summary"):
        there, here = (folder / out / "tables" / f"{table}.csv" for out in ("remote", "local"))
        assert there.read_text() == here.read_text()

    write_bandit(folder, 100, more)  # the worker that is left has imported the old prize
    hopeful = "--agent q-learning --initial-value 999 --step-size 1 --seeds 2"
    again = result(start(f"--cluster {address} --out remote {hopeful}"))
    assert again["summary"][0]["final_return"] > 50


def test_an_address_that_is_none_is_named():
    with pytest.raises(ft.FewtrialsError, match="No Dask scheduler answers at nonsense://"):
        ft.compare("CartPole-v1", agent="sarsa", steps=9, cluster="nonsense://127.0.0.1:1")
