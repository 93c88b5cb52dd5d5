"""Components as plain Python source, with all the code and arrays that some methods reach.

Compiled code is ordinary Python, so an exported policy runs the very code that the run does.
"""

import ast
import inspect
import math
import textwrap
from collections.abc import Iterable
from types import ModuleType
from typing import Any

import numpy as np

from fewtrials.arrays import State
from fewtrials.errors import FewtrialsError

MODULES = {np: "np", math: "math"}


class Bundle:
    """Names decide what is reached: `x.name` keeps every field and method called so."""

    def __init__(self, roots: Iterable[tuple[Any, str]], taken: Iterable[str]) -> None:
        """A root is a component and the method that will be called on it."""
        self.arrays: State = {}
        self._roots, self._taken = list(roots), set(taken)
        self._used: set[str] = set()
        self._classes: dict[type, dict[str, str]] = {}  # the source of each method that is kept
        self._names: dict[object, str] = {}
        self._definitions: list[str] = []
        while self._grow():
            pass

    def expression(self, value: Any, depth: int = 1) -> str:
        """Source that rebuilds the value. Its arrays are added to `arrays`."""
        if isinstance(value, np.ndarray):
            name = next((n for n, a in self.arrays.items() if a is value), f"a{len(self.arrays)}")
            self.arrays[name] = value
            return f"ARRAYS[{name!r}]"
        if _is_component(value):
            indent = "\n" + "    " * depth
            kept = (part if name in self._used else None for name, part in value._asdict().items())
            fields = (
                f"{indent}{name}={self.expression(part, depth + 1)},"
                for name, part in zip(value._fields, kept, strict=True)
            )
            return f"{self._class_name(type(value))}({''.join(fields)}{indent[:-4]})"
        if isinstance(value, tuple | list):
            return f"({''.join(self.expression(part, depth) + ', ' for part in value)})"
        if isinstance(value, np.generic):
            return f"np.{value.dtype.type.__name__}({self.expression(value.item())})"
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if isinstance(value, int | float | str | None):
            return ascii(value)
        raise FewtrialsError(f"This policy cannot be exported: it needs {value!r:.80}.")

    def source(self) -> str:
        classes = [
            f"class {self._class_name(kind)}(namedtuple({kind.__name__!r}, {kind._fields})):\n"  # type: ignore[attr-defined]
            + textwrap.indent("\n\n".join(methods.values()) or "pass", "    ")
            for kind, methods in self._classes.items()
        ]
        # Constants come first: a default argument may name one.
        definitions = sorted(self._definitions, key=lambda text: text.startswith("def "))
        return "\n\n\n".join([*definitions, *classes])

    def _grow(self) -> bool:
        size = len(self._used), len(self._names)
        called = [(type(root), method) for root, method in self._roots]
        for root, _ in self._roots:
            self._visit(root)
        for kind, methods in list(self._classes.items()):
            for name, member in vars(kind).items():
                function = member.fget if isinstance(member, property) else member
                reached = name in self._used or (kind, name) in called
                if reached and name not in methods and inspect.isfunction(function):
                    mark = "@property\n" if isinstance(member, property) else ""
                    methods[name] = mark + self._function(function, name)
        return size != (len(self._used), len(self._names))

    def _visit(self, value: Any) -> None:
        if _is_component(value):
            self._class_name(type(value))
            value = [getattr(value, name) for name in value._fields if name in self._used]
        for part in value if isinstance(value, tuple | list) else ():
            self._visit(part)

    def _class_name(self, kind: type) -> str:
        self._classes.setdefault(kind, {})
        return self._names.get(kind) or self._reserve(kind, kind.__name__)

    def _reserve(self, key: object, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        self._names[key] = name
        return name

    def _function(self, function: Any, name: str) -> str:
        function = inspect.unwrap(function)
        tree: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        tree.name, tree.decorator_list = name, []
        tree = _Plain(function.__globals__).visit(tree)
        nodes = list(ast.walk(tree))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        local = {node.arg for node in nodes if isinstance(node, ast.arg)}
        local |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
        for node in names:
            owner, _, name = node.id.rpartition(".")
            scope = vars(function.__globals__[owner]) if owner else function.__globals__
            if node.id not in local and name in scope:
                node.id = self._global(name, scope[name])
        for use in nodes:
            if isinstance(use, ast.Attribute) and ast.unparse(use.value) not in MODULES.values():
                self._used.add(use.attr)
        return ast.unparse(ast.fix_missing_locations(tree))

    def _global(self, name: str, value: Any) -> str:
        if isinstance(value, ModuleType) and value in MODULES:
            return MODULES[value]
        if value is FewtrialsError:
            return "ValueError"
        if isinstance(value, type) and hasattr(value, "_fields"):
            return self._class_name(value)
        ours = inspect.isfunction(value) and value.__module__.startswith("fewtrials.")
        key = value if ours else (name, self.expression(value))
        if key not in self._names:
            name = self._reserve(key, name)
            self._definitions.append(self._function(value, name) if ours else f"{name} = {key[1]}")
        return self._names[key]


class _Plain(ast.NodeTransformer):
    """Removes what the exported file does not have: annotations' types, and our modules."""

    def __init__(self, scope: dict[str, Any]) -> None:
        self.modules = {
            name
            for name, value in scope.items()
            if isinstance(value, ModuleType) and value.__name__.startswith("fewtrials.")
        }

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.value, ast.Name) and node.value.id in self.modules:
            return ast.Name(f"{node.value.id}.{node.attr}", ast.Load())
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        self.modules -= {argument.arg for argument in node.args.args}
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return ast.Assign([node.target], node.value) if node.value else ast.Pass()


def _is_component(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")
