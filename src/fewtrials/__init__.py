"""Learn a controller from as few real trials as possible."""

import importlib
from typing import TYPE_CHECKING, Any

from fewtrials import tasks
from fewtrials.errors import FewtrialsError as FewtrialsError

if TYPE_CHECKING:
    from fewtrials.advice.teacher import SimulatedTeacher as SimulatedTeacher
    from fewtrials.jit import compiled as compiled
    from fewtrials.learners.planning import finite_horizon as finite_horizon
    from fewtrials.learners.planning import value_iteration as value_iteration
    from fewtrials.run.fit import fit as fit
    from fewtrials.run.run import Run as Run
    from fewtrials.run.start import load as load
    from fewtrials.run.start import train as train
    from fewtrials.study.compare import compare as compare
    from fewtrials.tasks.compiled_env import CompiledEnv as CompiledEnv
    from fewtrials.tasks.tables import TableEnv as TableEnv
    from fewtrials.tasks.tables import tabulate as tabulate

# Imported on first use, so that the command starts quickly.
_PUBLIC = {
    "CompiledEnv": "tasks.compiled_env",
    "Run": "run.run",
    "SimulatedTeacher": "advice.teacher",
    "TableEnv": "tasks.tables",
    "compare": "study.compare",
    "compiled": "jit",
    "finite_horizon": "learners.planning",
    "fit": "run.fit",
    "load": "run.start",
    "tabulate": "tasks.tables",
    "train": "run.start",
    "value_iteration": "learners.planning",
}
__all__ = ["FewtrialsError", *_PUBLIC]

tasks.register()


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("fewtrials")
    if name not in _PUBLIC:
        raise AttributeError(f"module 'fewtrials' has no attribute {name!r}")
    return getattr(importlib.import_module(f"fewtrials.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return __all__
