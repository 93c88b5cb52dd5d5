"""Whatever a page sends, the lesson goes on and its file stays true."""

import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import Corridor

import fewtrials as ft
from fewtrials.settings import declared
from fewtrials.teach import messages

KINDS = {kind.__name__.lower(): list(declared(kind)) for kind in messages.Message.__args__}
PRESS = {"type": "press", "key": "k", "good": True, "stamp": 0}
PRESS |= {"rows": [0, 1], "appeared": [0.6, 0.3], "left": [0.3, 0]}

junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)
times = st.lists(st.floats(0, 2), min_size=4, max_size=4).map(lambda x: sorted(x, reverse=True))


@st.composite
def sendings(draw):
    """A message that makes sense, perhaps with one field spoilt."""
    kind, ago = draw(st.sampled_from([*KINDS, "press", "press", "step", "step"])), draw(times)
    row = draw(st.integers(0, 2))
    sensible = {"key": draw(st.sampled_from("abcd")), "stamp": "true", "rows": [row, row + 1]}
    sensible |= {"appeared": ago[::2], "left": ago[1::2], "step_ms": 30, "frame": row}
    sensible |= {"action": row} | dict.fromkeys(("on", "good", "single"), draw(st.booleans()))
    message = {"type": kind} | {name: sensible[name] for name in KINDS[kind]}
    if not draw(st.integers(0, 3)):
        message[draw(st.sampled_from([*message, "extra"]))] = draw(junk)
    return message


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "[" * 10_000,
        "9" * 10_000,
        '["press"]',
        '{"type": ["play"]}',
        '{"type": "play"}',
        '{"type": "speed", "step_ms": 0}',
        '{"type": "step", "__class__": 1}',
        json.dumps(PRESS | {"appeared": [float("nan"), 0.3]}),
        json.dumps(PRESS | {"key": "<b>"}),
        json.dumps(PRESS | {"rows": [-1, 0]}),
        json.dumps(PRESS | {"rows": [1, 1]}),
        json.dumps(PRESS | {"appeared": [0.8, 0.8], "left": [0, 0]}),  # twice the credit
    ],
    ids=lambda text: str(text)[-30:],
)
def test_a_malformed_message_is_refused(text):
    assert messages.read(json.dumps(PRESS)).rows == (0, 1)
    with pytest.raises(ft.FewtrialsError):
        messages.read(text)


@settings(max_examples=30)
@given(st.lists(sendings(), min_size=10, max_size=30))
def test_after_any_messages_the_file_holds_just_the_acknowledged_presses(open_tab, sent):
    tab = open_tab(Corridor(3), practice_steps=5)
    for _ in range(3):
        tab.say("step")
    for message in sent:
        with suppress(LookupError, TypeError, ValueError):
            if message["stamp"] == "true":
                message["stamp"] = float(tab.run.step_log.started[message["rows"][-1]])
        with suppress(ft.FewtrialsError):
            tab.player.post(tab, messages.read(json.dumps(message)))
        tab.wait(0.03)
    stored = ft.load(tab.file, out=False)
    saved = [(message["what"], message["key"]) for message in tab.all("saved")]
    pressed = list(dict.fromkeys(key for what, key in saved if what == "press"))
    assert [press.key for press in stored.presses if press.action is None] == pressed
    assert {p.key for p in stored.presses if p.undone} == {k for w, k in saved if w == "undo"}
    assert stored.steps == tab.run.steps
    credits = tab.run.parts.advice.lesson.credits
    judged = credits.action < 0
    assert (np.bincount(credits.press[judged], credits.share[judged]) <= 1 + 1e-9).all()
