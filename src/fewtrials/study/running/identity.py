"""A digest of all that decides a case's results, under which they are kept."""

import functools
import hashlib
import io
import json
import sys
from importlib.metadata import version
from pathlib import Path
from pickle import PicklingError
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

import fewtrials
from fewtrials.errors import FewtrialsError
from fewtrials.study.running.cases import Case
from fewtrials.study.running.files import Files

PACKAGE = Path(fewtrials.__file__).parent


@functools.cache
def software() -> str:
    """Changes with our own code, released or not, and with the libraries that compute for it."""
    digest = hashlib.sha256()
    for file in sorted(PACKAGE.rglob("*.py")):
        digest.update(file.read_text(encoding="utf-8").encode())
    libraries = [f"{name} {version(name)}" for name in ("gymnasium", "numba", "numpy", "scipy")]
    return ", ".join([f"fewtrials {fewtrials.__version__}+{digest.hexdigest()[:12]}", *libraries])


def is_users(file: Path) -> bool:
    """Whether it is source that may be edited, and that a cluster cannot be expected to have."""
    installed = {"site-packages", "dist-packages"} & {*file.parts}
    standard = file.is_relative_to(Path(io.__file__).parent)
    ours = file.is_relative_to(PACKAGE)
    return file.suffix == ".py" and not (installed or standard or ours) and file.is_file()


def identity(case: Case, files: Files) -> str:
    def described(value: Any) -> str:
        description = io.BytesIO()
        _Describer(description, files).dump(value)
        return hashlib.sha256(description.getvalue()).hexdigest()

    try:
        # Pickles of equal values differ where one shares a part, so plain data is taken as JSON.
        text = json.dumps([software(), case.measure, dict(case.arguments)], default=described)
    except (TypeError, ValueError, AttributeError, PicklingError) as error:
        raise FewtrialsError(
            f"{dict(case.labels)} cannot be sent to other processes: {error}. "
            "Put it in a file, and name it as file.py:function."
        ) from error
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class _Describer(cloudpickle.Pickler):  # type: ignore[misc]
    """Walks objects as they are sent to workers. Its output is only hashed, never read."""

    def __init__(self, output: io.BytesIO, files: Files) -> None:
        super().__init__(output)
        self._files = files

    def reducer_override(self, value: Any) -> Any:
        """Pickles of these would differ between processes, or leave out what they contain."""
        if isinstance(value, Path):
            return str, (self._files.digest(value) if value.is_file() else str(value),)
        if isinstance(value, CodeType):
            return str, (value.co_code, value.co_consts, value.co_names)
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented:
            return str, (value.__qualname__, value.__bases__), *reduced[2:]
        if isinstance(value, ModuleType | FunctionType | type):
            module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
            file = Path(getattr(module, "__file__", None) or "")
            if reduced is NotImplemented and is_users(file):
                return str, (getattr(value, "__qualname__", ""), self._files.digest(file))
        return reduced
