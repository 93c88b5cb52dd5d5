"""The names that people give to the columns of a log."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from fewtrials.run.logs.options import LogSettings

ABOUT = "fewtrials"  # the column in which an export describes its run
EXPORTED = ("parent", "cut", "source", "started", "ended", "presses")

# Earlier names win.
NAMES = {
    role: names.split()
    for role, names in {
        "state": "state states observation observations obs ob s state_id",
        "action": "action actions act action_taken action_id decision choice control a u",
        "reward": "reward rewards rew payoff r",
        "cost": "cost costs",
        "terminated": "terminated terminal terminals terminations termination is_terminal "
        "is_terminated term done dones is_done",
        "truncated": "truncated truncations truncation is_truncated trunc timeout timeouts",
        "episode": "episode episodes episode_id episode_number episode_no episode_num "
        "episode_index episode_idx ep ep_id eps_id trajectory trajectory_id traj traj_id rollout "
        "trial trial_id run run_id",
        "step": "step timestep time_step step_id step_index step_number step_no t",
        "mask": "action_mask action_masks mask",
    }.items()
}
_LATER = {"next", "new", "after", "to", "prime"}
_EARLIER = {"prev", "previous", "old", "before", "from", "current", "curr"}
_SHORT_NEXT = re.compile(r"(s2|sp|ns|obs2|(?:s|state|obs)_tp?1)((?:_\d+)*)")
CLOCK = re.compile(r"(date_?)?time(_?stamp)?(_(m?s|utc))?|date|(created|recorded|logged)_at")
BOOKKEEPING = re.compile(
    r"|(date|wall|real|sim|elapsed)?_?time(_?stamp)?(_(m?s|secs?|seconds|utc))?|date|seconds|"
    r"elapsed(_m?s)?|frame|tick|iter(ation)?|index|idx|id|row|unnamed_\d+|column\d+|seed|"
    r"(user|session|row|record|sample|event|frame|worker|env)_(id|no|number|index|idx)|"
    r"(step|episode)_\w+|steps?|infos?(_\w+)?|notes?|remarks?|comments?|returns?|\w+_reward|"
    r"(action|reward)(_\w+)?|log_?prob|epsilon|policy|done|mask(_\d+)?"
)


def key(name: str) -> str:
    """A name without its letter case, spacing and unit."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", unicodedata.normalize("NFKC", name)).casefold()
    name = re.sub(r"(?<=\w)\s*[(\[][^\d()\[\]]+[)\]]\s*$", "", name)
    name = re.sub(r"(?<=\w)['′\u2019]|[_\W]t\s*\+\s*1", "_next", name)
    name = re.sub(r"^(s|state|obs|observation)_$", r"\1_next", name)
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"^next(?=[^\W_])", "next_", name)))


def known_names(settings: LogSettings) -> Callable[[list[str]], int]:
    """Counts the names in a row that make it look like the header."""
    given = [getattr(settings, role) for role in NAMES if role != "mask"]
    named = [
        name for names in given for name in ([names] if isinstance(names, str) else names or ())
    ]
    known = {name for names in NAMES.values() for name in names} | set(map(key, named))
    return lambda row: len({key(name) for name in row if len(name) < 100} & known)


def timed_stem(name: str) -> tuple[str, int]:
    """A key's stem, and whether it is about an earlier (-1) or a later (1) moment."""
    if short := _SHORT_NEXT.fullmatch(name):
        return f"state{short[2]}", 1
    words = name.split("_")
    moment = 1 if _LATER & {*words} else -1 if _EARLIER & {*words} else 0
    stem = "_".join(word for word in words if word not in _LATER | _EARLIER)
    return re.sub(r"^(states?|observations?|obs?|s)(_t$|_id$|$|_|(?=\d))", "state_", stem).rstrip(
        "_"
    ), moment


def listed(names: Sequence[object], most: int = 8) -> str:
    shown = [str(name) for name in names if name != ""]
    return ", ".join(shown if len(shown) <= most else [*shown[: most - 1], "...", shown[-1]])
