"""Minari data sets, in and out. Nothing is downloaded."""

import json
import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from fewtrials.arrays import Array, Integers
from fewtrials.errors import FewtrialsError
from fewtrials.memory.presses import Press
from fewtrials.run.logs.endings import continues, parents
from fewtrials.run.logs.exported import by_time_alone
from fewtrials.run.logs.log import Column, Log
from fewtrials.run.logs.names import ABOUT
from fewtrials.spaces.actions import Actions
from fewtrials.spaces.choices import Choices
from fewtrials.spaces.description import describe, is_text, rebuild
from fewtrials.spaces.leaves import entry_names, leaves, mapped
from fewtrials.spaces.observations import codec

PREFIX = "minari:"  # before the id of a data set in Minari's own folder
_ID = re.compile(r"([-\w]+/)*[-\w]+-v\d+")
_EXTRAS = ("parent", "cut", "truncated", "source", "started", "ended", "mask", "next_mask")


def _minari() -> Any:
    try:
        import minari
    except ImportError:
        raise FewtrialsError("This needs Minari: pip install 'minari[create,hdf5]'.") from None
    return minari


def is_dataset(source: Any) -> bool:
    if not isinstance(source, str | PathLike):
        return hasattr(source, "iterate_episodes")
    path, name = Path(source).expanduser(), str(source)
    return (
        path.is_dir()
        or name.startswith(PREFIX)
        or (bool(_ID.fullmatch(name)) and not path.exists())
    )


def folder_of(name: str) -> Path:
    """Where Minari keeps the data set with this id."""
    if not _ID.fullmatch(name := name.removeprefix(PREFIX)):
        raise FewtrialsError(f"A Minari id looks like cartpole/random-v0, not like {name!r}.")
    return Path(_minari().storage.get_dataset_path(name))


def read(source: Any) -> Log:
    where = str(getattr(source, "id", source))
    try:
        dataset = source if hasattr(source, "iterate_episodes") else _opened(source)
        Actions(dataset.action_space), codec(dataset.observation_space)
        episodes = [episode for episode in dataset.iterate_episodes() if len(episode.rewards)]
        if not episodes:
            raise FewtrialsError(f"The data set {where} has no steps.")
        return _log(where, dataset, episodes)
    except (OSError, ValueError, LookupError, TypeError, AssertionError, ImportError) as error:
        raise FewtrialsError(f"Cannot read the Minari data set {where}: {error}") from error


def _opened(source: Any) -> Any:
    path = Path(source).expanduser()
    path = path if path.is_dir() else folder_of(str(source))
    path = path / "data" if (path / "data").is_dir() else path
    if not (path / "metadata.json").is_file():
        raise FewtrialsError(
            f"There is no Minari data set in {path}. Name a log file, or fetch the data set first."
        )
    # Without them Minari would make the environment, and so run code that the file names.
    if not {"observation_space", "action_space"} <= {
        *json.loads((path / "metadata.json").read_bytes())
    }:
        raise FewtrialsError(
            f"{path} does not state its spaces. If you trust it, load it with Minari and pass the "
            "data set to ft.fit."
        )
    return _minari().MinariDataset(path)


def _log(where: str, dataset: Any, episodes: list[Any]) -> Log:
    def gathered(name: str, kind: type) -> Array:
        return np.concatenate([np.asarray(getattr(e, name), kind).ravel() for e in episodes])

    def info(name: str, rows: slice = slice(-1)) -> Array:
        return np.concatenate([np.asarray(e.infos[name])[rows] for e in episodes])

    ours = json.loads(dataset.storage.metadata.get(ABOUT, "{}"))
    about = ours.get("about") or _about(dataset)
    reward, terminated = gathered("rewards", np.float64), gathered("terminations", np.bool_)
    if not np.isfinite(reward).all():
        raise FewtrialsError(
            f"{where}: the reward of step {np.isfinite(reward).argmin() + 1:,} is not finite."
        )
    ends = np.zeros_like(terminated)
    ends[np.cumsum([len(episode.rewards) for episode in episodes]) - 1] = True
    columns = {"reward": reward, "terminated": terminated, "parent": parents(ends)}
    columns |= {"truncated": gathered("truncations", np.bool_), "cut": np.zeros_like(ends)}
    presses = [Press(*press) for press in ours.get("presses", ())]
    if ours:
        parent, steps = columns["parent"], info("step")
        columns |= {name: info(name) for name in _EXTRAS}
        whole = np.array_equal(steps, np.arange(len(steps))) and (columns["parent"] < steps).all()
        if not whole:
            columns["parent"], presses, about["switches"] = parent, by_time_alone(presses), []
    elif all(len((e.infos or {}).get("action_mask", ())) == len(e.rewards) + 1 for e in episodes):
        columns["mask"] = info("action_mask") != 0
        columns["next_mask"] = info("action_mask", slice(1, None)) != 0
    observations, labels = [episode.observations for episode in episodes], ours.get("labels", {})
    space, actions = dataset.observation_space, [episode.actions for episode in episodes]
    return Log(
        where=where,
        names=ours.get("names") or entry_names(space, "state"),
        state=_columns(space, observations, slice(-1), labels.get("state")),
        action=_columns(dataset.action_space, actions, slice(None), labels.get("action")),
        next_state=_columns(space, observations, slice(1, None), labels.get("state")),
        columns=columns,
        about=about,
        presses=presses,
        reading=[f"{where}: Minari, {len(reward):,} steps in {len(episodes):,} episodes."],
    )


def _about(dataset: Any) -> dict[str, Any]:
    about = {"observations": describe(dataset.observation_space)}
    about["actions"] = describe(dataset.action_space)
    if (spec := dataset.env_spec) and not spec.additional_wrappers:
        keywords = {name: value for name, value in spec.kwargs.items() if name != "render_mode"}
        about["environment"] = [
            spec.id,
            keywords | {"max_episode_steps": spec.max_episode_steps or -1},
        ]
    return about


def _columns(space: gym.Space[Any], values: list[Any], rows: slice, labels: Any) -> list[Column]:
    entries: list[Array] = []
    for leaf in leaves(space):
        parts = [np.reshape(leaf.within(value), (-1, leaf.size))[rows] for value in values]
        entries += list(np.concatenate(parts, dtype=np.float64).T)
    return list(map(Column, entries, labels or [None] * len(entries)))


def write(log: Log, space: gym.Space[Any], folder: Path, name: str) -> None:
    """Labels become their numbers. A branch after a restore is an episode of its own."""
    minari, actions, given = _minari(), rebuild(log.about["actions"]), log.columns
    storage = minari.dataset.minari_storage.MinariStorage.new(
        folder / "data", _numbered(space), _numbered(actions), _spec(log), jpeg_encoding=False
    )
    labels = {"state": [c.labels for c in log.state], "action": [c.labels for c in log.action]}
    ours = {"about": log.about, "names": log.names, "labels": labels, "presses": log.presses}
    storage.update_metadata(
        {
            "dataset_id": name if _ID.fullmatch(name) else re.sub(r"\W", "-", name) + "-v0",
            "minari_version": minari.__version__,
            "algorithm_name": "fewtrials",
            ABOUT: json.dumps(ours),
        }
    )
    ends = given["terminated"] | given["truncated"] | ~continues(log.state, log.next_state, 0)
    stretches = np.split(np.arange(len(log)), np.flatnonzero(ends[:-1]) + 1)
    buffer = minari.data_collector.EpisodeBuffer
    storage.update_episodes(buffer(**_episode(log, space, actions, rows)) for rows in stretches)


def _episode(log: Log, space: Any, actions: Any, rows: Integers) -> dict[str, Any]:
    given, padded = log.columns, np.append(rows, rows[-1])  # Minari has an info for each state
    pairs = zip(log.state, log.next_state, strict=True)
    states = [np.append(now.numbers[rows], then.numbers[rows[-1]]) for now, then in pairs]
    infos = {name: given[name][padded] for name in _EXTRAS} | {"step": padded}
    infos["action_mask"] = np.vstack([given["mask"][rows], given["next_mask"][rows[-1]]]).astype(
        np.int8
    )
    return {
        "observations": _nested(space, states),
        "actions": _nested(actions, [column.numbers[rows] for column in log.action]),
        "rewards": given["reward"][rows],
        "terminations": given["terminated"][rows],
        "truncations": given["truncated"][rows] | ((rows == rows[-1]) & ~given["terminated"][rows]),
        "infos": infos,
    }


def _nested(space: gym.Space[Any], entries: list[Array]) -> Any:
    places = {leaf.path: leaf.entries for leaf in leaves(space)}

    def make(path: tuple[Any, ...], part: Any) -> Any:
        if path not in places:
            return [""] * len(entries[0])
        exact = np.column_stack(entries[places[path]]).reshape(-1, *part.shape or ())
        typed = exact.astype(part.dtype or np.int64)
        return typed if np.array_equal(typed, exact) else exact

    return mapped(space, make)


def _numbered(space: gym.Space[Any]) -> gym.Space[Any]:
    match space:
        case spaces.Tuple():
            return spaces.Tuple(map(_numbered, space.spaces))
        case spaces.Dict():
            return spaces.Dict([(key, _numbered(part)) for key, part in space.spaces.items()])
        case Choices():
            return spaces.Discrete(len(space.labels))
    return spaces.Text(1, min_length=0) if is_text(space) else space


def _spec(log: Log) -> Any:
    name, keywords = log.about["environment"]
    if name not in gym.registry:
        return None
    spec, keywords = gym.registry[name], dict(keywords)
    limit = keywords.pop("max_episode_steps", spec.max_episode_steps)
    return replace(
        spec, kwargs=spec.kwargs | keywords, max_episode_steps=None if limit == -1 else limit
    )
