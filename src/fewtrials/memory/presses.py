"""A person's feedback, kept raw."""

from typing import NamedTuple


class Press(NamedTuple):
    time: float  # seconds on the run's clock
    value: float  # positive for praise, negative for blame
    teacher: str = ""
    key: str = ""  # names the press, so that sending it again does not count it twice
    undone: bool = False  # taken back; it stays on record and teaches nothing
