import json
import runpy
import shutil
from pathlib import Path

import pytest

import fewtrials as ft
from fewtrials.agents import AGENTS
from fewtrials.run.storage.file import read

FOLDER = Path(__file__).with_name("format1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
MAKER = runpy.run_path(str(FOLDER / "make.py"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_of_format_1_opens_answers_as_it_did_and_goes_on(name, tmp_path):
    file = shutil.copy(FOLDER / f"{name}.ft", tmp_path)
    run = ft.load(file, MAKER["LAKE"] if name == "fitted-q" else None)
    assert MAKER["facts"](run) == EXPECTED[name]
    assert run.train(5).steps == ft.load(file).steps == MAKER["STEPS"] + 5


def test_every_agent_has_such_a_file():
    headers = [entry for name in EXPECTED for entry in read(FOLDER / f"{name}.ft", "header")]
    assert {json.loads(header.data)["settings"]["agent"] for header in headers} == set(AGENTS)
