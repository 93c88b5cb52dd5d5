"""How to read a log, where the log itself does not say."""

from dataclasses import dataclass

from fewtrials.settings import setting


@dataclass(frozen=True)
class LogSettings:
    state: tuple[str, ...] = setting((), "The columns of the state, in order.")
    next_state: tuple[str, ...] = setting((), "The columns of the next state, in the same order.")
    action: tuple[str, ...] = setting((), "The column of the action, or those of its parts.")
    reward: str | None = setting(None, "The column of the reward.")
    cost: str | None = setting(None, "The column of a cost, which is a negative reward.")
    terminated: str | None = setting(None, "The column that marks a goal or a failure.")
    truncated: str | None = setting(None, "The column that marks the end of the time.")
    episode: str | None = setting(None, "The column that names each row's episode.")
    step: str | None = setting(None, "The column that orders an episode's rows.")
    ignore: tuple[str, ...] = setting((), "Columns to leave out, whatever their names.")
    ends: str | None = setting(
        None,
        "What an episode's end is where no flag marks it.",
        choices=("terminated", "truncated"),
    )
    numeric: bool | None = setting(
        None, "Whether states of whole numbers are measurements, which need not repeat."
    )
    verbatim: bool = setting(False, "Take words as they are, even if they look like slips.")
    state_names: tuple[str, ...] = setting((), "All states' words, in the environment's order.")
    action_names: tuple[str, ...] = setting((), "All actions' words, in the environment's order.")
    decimal: str | None = setting(None, "The decimal mark.", choices=(".", ","))
    encoding: str | None = setting(None, "The encoding, unless UTF-8, UTF-16 or Windows-1252.")
    partial: bool = setting(False, "Accept a run that did not store all its steps.")
