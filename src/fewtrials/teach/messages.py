"""What a page may send. Each kind is declared once, and the declaration checks it."""

import json
import re
from dataclasses import MISSING, dataclass
from typing import Any

from fewtrials.errors import FewtrialsError
from fewtrials.settings import parse, setting

LARGEST = 2**14  # bytes
MOST_SHOWN = 200  # steps that one press may name
QUICKEST, SLOWEST = 30, 5000  # milliseconds a step


@dataclass(frozen=True)
class Press:
    """Good or Bad, with what was on screen before it. No clock is shared with the page."""

    key: str = setting(MISSING, "Names the press, so that it counts once however often it is sent.")
    good: bool = setting(MISSING, "Praise, or else blame.")
    rows: tuple[int, ...] = setting(MISSING, "The steps shown lately, oldest first.", least=0)
    appeared: tuple[float, ...] = setting(MISSING, "Seconds before the press.", least=0, most=1e9)
    left: tuple[float, ...] = setting(MISSING, "The same; 0 if still shown.", least=0, most=1e9)
    stamp: float = setting(MISSING, "The last of those steps' stamp, which tells lessons apart.")
    single: bool = setting(False, "That step was taken on its own, and is still on screen.")

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w-]{1,64}", self.key, re.ASCII):
            raise FewtrialsError("A press's key is 1 to 64 letters, digits or hyphens.")
        if not 0 < len(self.rows) == len(self.appeared) == len(self.left) <= MOST_SHOWN:
            raise FewtrialsError(f"A press names 1 to {MOST_SHOWN} steps, each with two times.")
        # Otherwise one press could hand out more than one press's credit.
        times = [time for pair in zip(self.appeared, self.left, strict=True) for time in pair]
        if times != sorted(times, reverse=True) or list(self.rows) != sorted(set(self.rows)):
            raise FewtrialsError("A press's steps must follow one another.")


@dataclass(frozen=True)
class Undo:
    key: str = setting(MISSING, "The press to take back.")


@dataclass(frozen=True)
class Shown:
    frame: int = setting(MISSING, "The frame that is on screen now.", least=0)


@dataclass(frozen=True)
class Play:
    on: bool = setting(MISSING, "Go on, or else pause.")


@dataclass(frozen=True)
class Speed:
    step_ms: int = setting(MISSING, "How long a step lasts.", least=QUICKEST, most=SLOWEST)


@dataclass(frozen=True)
class Teaching:
    on: bool = setting(MISSING, "Whether the person teaches.")


@dataclass(frozen=True)
class Reward:
    on: bool = setting(MISSING, "Whether the agent learns from reward.")


@dataclass(frozen=True)
class Practise:
    on: bool = setting(MISSING, "Start practising alone, or else come back.")


@dataclass(frozen=True)
class Steer:
    action: int = setting(MISSING, "The right action, for one step and until released.", least=0)


@dataclass(frozen=True)
class Release:
    """Stop steering."""


@dataclass(frozen=True)
class Step:
    """Pause, and take one step."""


@dataclass(frozen=True)
class Restart:
    """Leave this episode for the next."""


@dataclass(frozen=True)
class Claim:
    """Become the teacher, if there is none."""


Pacing = Shown | Play | Speed | Step | Restart
Message = Pacing | Press | Undo | Teaching | Reward | Practise | Steer | Release | Claim
Data = dict[str, Any]  # a message to the page

_KINDS = {kind.__name__.lower(): kind for kind in Message.__args__}


def read(text: str | None) -> Message:
    try:
        fields = json.loads(text or "")
        message: Message = parse(_KINDS[fields.pop("type")], fields, "field")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise FewtrialsError("This is no message of the teaching page.") from None
    return message
