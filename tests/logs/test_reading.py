import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fewtrials as ft
from fewtrials.run.logs.options import LogSettings
from fewtrials.run.logs.reading import read
from fewtrials.settings import parse

PLAIN = """episode,x,v,action,reward,next_x,next_v,terminated
0,0.5,1250.25,links,-1,0.25,-3.5,0
0,0.25,-3.5,zurück,0.5,1.5,2,1
1,0.75,4,links,1200,0.125,8,0
"""
STEPS = [
    ([0.5, 1250.25], ["links"], -1, [0.25, -3.5], False, False),
    ([0.25, -3.5], ["zurück"], 0.5, [1.5, 2], True, False),
    ([0.75, 4], ["links"], 1200, [0.125, 8], False, True),
]
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


def steps_in(source, **options):
    log = read(source, parse(LogSettings, options))
    return [
        (
            [column.at(row) for column in log.state],
            [column.at(row) for column in log.action],
            log.columns["reward"][row],
            [column.at(row) for column in log.next_state],
            log.columns["terminated"][row],
            log.columns["truncated"][row],
        )
        for row in range(len(log))
    ]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="log.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def each_line(change, text=PLAIN):
    return "".join(change(line) + "\n" for line in text.splitlines())


SAVED_AS = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "aligned": "# " + PLAIN.replace(",", "   "),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1250,25", "1.250,25").replace("1200", "1.200"),
    "thousands commas": PLAIN.replace("1250.25", '"1,250.25"').replace("1200", '"1,200"'),
    "quoted decimal commas": each_line(lambda x: '"' + x.replace(";", '","') + '"', GERMAN),
    "byte order mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": PLAIN.replace("\n", "\r"),
    "title": "Reward report, May\n\n,,,\n" + PLAIN,
    "empty rows": PLAIN.replace("\n1,", "\n\n  \n,,,,,,,\n1,") + "\n\n",
    "padded": PLAIN.replace(",", " , "),
    "capitals": PLAIN.replace("next_", "Next ").replace("reward", "REWARD (EUR)"),
    "wrapped name": PLAIN.replace("reward", '"reward\n[EUR]"'),
    "other names": PLAIN.replace("action", "act").replace("next_x,next_v", "x',vNext"),
    "truth words": PLAIN.replace(",0\n", ",FALSE\n").replace(",1\n", ",yes\n"),
    "trailing separator": each_line(lambda line: line + ","),
    "extra column": each_line(lambda line: ("note" if "x" in line else '"a,\n""b"""') + "," + line),
    "typographic minus": PLAIN.replace("-", "−"),
    "decomposed accent": PLAIN.replace("ü", "u\u0308"),
    "interleaved": "".join(PLAIN.splitlines(keepends=True)[n] for n in (0, 1, 3, 2)),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(saved, form):
    assert steps_in(saved(SAVED_AS[form])) == STEPS


def test_every_format_gives_the_same_steps_whatever_the_file_is_called(saved, tmp_path):
    frame = pd.read_csv(saved(PLAIN))
    frame.to_parquet(parquet := tmp_path / "it's [1]*.PARQUET")
    frame.head(1).to_parquet(tmp_path / "it's 1x.PARQUET")
    lines = saved(frame.to_json(orient="records", lines=True), "log.jsonl")
    packed = saved(gzip.compress(PLAIN.encode()), "a?'b.CSV.GZ")
    tables = frame, frame.set_index("episode"), frame.to_dict("list"), frame.to_dict("records")
    for source in (parquet, lines, packed, frame.astype({"action": "category"}), *tables):
        assert steps_in(source) == STEPS


def test_a_vector_may_be_one_cell(saved):
    rows = [
        {"obs": s, "action": a[0], "reward": r, "next_obs": n, "done": t}
        for s, a, r, n, t, _ in STEPS
    ]
    frame = pd.DataFrame(rows)
    arrays = frame.assign(obs=frame.obs.map(np.array), next_obs=frame.next_obs.map(np.array))
    named = [
        row | {k: dict(zip("xv", row[k], strict=True)) for k in ("obs", "next_obs")} for row in rows
    ]
    lines = saved("\n".join(map(json.dumps, rows)), "log.jsonl")
    for source in (lines, arrays, named, saved(frame.to_csv()), saved(arrays.to_csv(), "b.csv")):
        assert steps_in(source) == STEPS


def test_a_vector_has_the_order_of_its_columns(saved):
    backwards = each_line(lambda line: ",".join(line.split(",")[::-1]))
    assert steps_in(saved(backwards))[0][::3] == ([1250.25, 0.5], [-3.5, 0.25])


def test_options_name_the_columns_and_a_cost_is_a_negative_reward(saved):
    path = saved("Title\nwo,was,preis,wohin\n1,2,3.5,4\n")
    options = {"state": "wo", "action": "was", "cost": "preis", "next_state": "wohin"}
    assert steps_in(path, **options)[0][:4] == ([1], [2], -3.5, [4])


def test_whole_numbers_are_integers_however_they_are_written(saved):
    run = ft.fit(saved("state,action,reward,next_state,done\n3.0,1e0,1,4,1\n3,2.00,5,4.0,1\n"))
    assert repr(run.policy(3)) == repr(run.policy(3.0)) == "2"


def test_labels_that_look_like_numbers_stay_apart(saved):
    big = 2**60
    text = f"state,action,reward,next_state,done\n{big},1_2,1,0,1\n{big + 1},12_,1,0,1\n"
    run = ft.fit(saved(text))
    assert [run.policy(big), run.policy(big + 1)] == ["1_2", "12_"]


TIME_STEPS = {
    "a last row without action": "0,a,go,1,0\n0,b,stop,2,1\n0,c,,,\n1,a,go,3,0\n1,b,,,\n",
    "the flag on that row": "0,a,go,1,0\n0,b,stop,2,0\n0,c,,0,1\n1,a,go,3,0\n1,b,,0,0\n",
    "rewards on arrival": "0,a,go,,0\n0,b,stop,1,0\n0,c,,2,1\n1,a,go,,0\n1,b,,3,0\n",
    "actions on arrival": "0,a,,,0\n0,b,go,1,0\n0,c,stop,2,1\n1,a,,,0\n1,b,go,3,0\n",
    "no last row": "0,a,go,1,0\n0,b,stop,2,1\n1,a,go,3,0\n1,b,go,9,0\n",
}


@pytest.mark.parametrize("form", TIME_STEPS)
def test_time_steps_become_transitions(saved, form):
    steps = steps_in(saved("episode,state,action,reward,terminated\n" + TIME_STEPS[form]))
    assert steps[::2] == [(["a"], ["go"], r, ["b"], False, r == 3) for r in (1, 3)]
    assert (steps[1][:3], steps[1][4], len(steps)) == ((["b"], ["stop"], 2), True, 3)


def test_without_flags_an_episode_terminates_unless_a_time_limit_shows():
    lengths = [30, 4, 30, 30, 7]
    rows = [
        {"episode": episode, "x": step + 0.5, "action": 0, "reward": 1}
        for episode, length in enumerate(lengths)
        for step in range(length)
    ]
    endings = [step[4] for step in steps_in(rows) if step[4] or step[5]]
    assert endings == [length < 30 for length in lengths]
    assert not any(step[4] for step in steps_in(rows, ends="truncated"))


@settings(max_examples=8)
@given(st.permutations(range(6)))
def test_a_step_column_puts_shuffled_rows_back_in_order(order):
    rows = [{"episode": n // 3, "t": n % 3, "state": n, "action": 0, "reward": n} for n in range(6)]
    assert sorted(steps_in([rows[n] for n in order])) == steps_in(rows)


TIMED = "episode,step,state,action,reward\n"
FAULTS = [
    (PLAIN.replace("reward", "points"), "no reward column.*points"),
    (PLAIN.replace("next_v", "w"), "no next_v column"),
    (PLAIN.replace(",v,", ",w,"), "no v column"),
    ("state,action,reward\n1,1,1\n", "no next_state column"),
    (PLAIN.replace("terminated", "x"), "two columns called 'x'"),
    (PLAIN.replace("terminated", "cost"), "both a reward and a cost"),
    ("Title\n\n" + PLAIN.replace("\n1,0.75", "\n\n1,"), "row 7: x is blank"),
    (PLAIN.replace("0.75", "about 3"), "row 4: x is 'about 3'"),
    (PLAIN.replace("1200", "#DIV/0!"), "row 4: reward is '#DIV/0!'"),
    (PLAIN.replace("1200", "inf"), "row 4: reward is 'inf'"),
    (PLAIN.replace("zurück", ""), "row 3: action is blank"),
    (PLAIN.replace("zurück", "Links"), "row 3: action is 'Links'"),
    (PLAIN.replace("2,1\n", "2,maybe\n"), "row 3: terminated is 'maybe'"),
    (PLAIN.replace("0.75", "0,75"), "row 4: there are more cells"),
    (PLAIN.replace("zurück", '"zurück'), "row 3: a quote is not closed"),
    (PLAIN.replace("0,0.25", "0,0.35"), "row 3: the episode is broken"),
    (PLAIN.replace("-3.5,0", "-3.5,1"), "row 3: the episode is broken"),
    ('state,action,reward,next_state\n1,1,"1,200",2\n', "row 2: .*two ways"),
    (TIMED + "0,0,1,1,1\n0,1,1,1,1\n0,2,1,1,1\n0,4,1,1,1\n", "row 5: .*step 4 follows step 2"),
    (TIMED + "0,0,1,1,1\n0,0,2,1,1\n", "row 3: .*twice"),
    ("episode,state,action,reward\n0,1,1,1\n1,1,1,1\n0,1,1,1\n", "row 4: .*began earlier"),
    ('{"s":[1,2],"a":0,"r":1,"s2":[1,2]}\n\n' * 2 + '{"s":[1],"a":0,"r":1,"s2":[1,2]}', "row 5"),
    (PLAIN.splitlines()[0], "no rows"),
    ("", "is empty"),
    (bytes(range(256)), "not text|no action column"),
    (b"PAR1 and no more", "Cannot read"),
]


@pytest.mark.parametrize(("content", "message"), FAULTS, ids=[m for _, m in FAULTS])
def test_a_fault_is_named_with_its_row_and_nothing_is_written(saved, tmp_path, content, message):
    with pytest.raises(ft.FewtrialsError) as raised:
        ft.fit(saved(content), out=tmp_path / "run.ft")
    assert re.search(message, str(raised.value)), raised.value
    assert not (tmp_path / "run.ft").exists()
