"""A person's feedback, kept raw."""

from typing import NamedTuple

# A step's row, and the seconds before a press at which it appeared on a screen and left it.
Showing = tuple[int, float, float]


class Press(NamedTuple):
    time: float  # seconds on the run's clock
    value: float  # positive for praise, negative for blame
    teacher: str = ""
    key: str = ""  # names the press, so that sending it again does not count it twice
    undone: bool = False  # taken back; it stays on record and teaches nothing
    step: int | None = None  # the row of the one step that it is about, if the teacher said so
    action: int | None = None  # a demonstration: the index of the right action at that step
    seen: int | None = None  # how many steps were stored when it arrived
    shown: tuple[Showing, ...] = ()  # if given, this stands in for the steps' own times
