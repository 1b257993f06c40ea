"""Notices when a name that a function depends on is bound to something else.

A traced function is not run again, so it would otherwise keep the weights or the learning rate
that it first saw.
"""

import sys
import types
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

MAX_BINDINGS = 20_000
LONGEST_CONTAINER = 5000
LIBRARIES = {"gpuserve", "numpy", *sys.stdlib_module_names}

Binding = tuple[Any, Any]  # A container, and a key in it.


class CellContents:
    """Makes a closure's cell look like any other container."""

    def __init__(self, cell: types.CellType) -> None:
        self._cell = cell

    def __getitem__(self, key: None) -> Any:
        try:
            return self._cell.cell_contents
        except ValueError:  # It has no value yet.
            return None


class Closure:
    """All that can be reached from some objects by the names that their code mentions."""

    def __init__(self, roots: list[Any]) -> None:
        self._names: set[str] = set()
        self._bound: list[tuple[Any, Any, Any]] = []  # Each is a container, a key and its value.
        self._lengths: list[tuple[Any, int]] = []
        # A function that is found late may mention an attribute of an object that was found early.
        known = -1
        while known < len(self._names):
            known = len(self._names)
            self._search(roots)

    def is_current(self) -> bool:
        try:
            return all(box[key] is value for box, key, value in self._bound) and all(
                len(collection) == length for collection, length in self._lengths
            )
        except LookupError:
            return False

    def forget_changes(self) -> None:
        """What the function itself changes, such as a count of its calls, is not an input."""
        self._lengths = [(each, length) for each, length in self._lengths if len(each) == length]
        bound, self._bound = self._bound, []
        for box, key, value in bound:
            with suppress(LookupError):
                if box[key] is value:
                    self._bound.append((box, key, value))

    def _search(self, roots: list[Any]) -> None:
        self._bound, self._lengths = [], []
        queue, seen = list(roots), set()
        for item in queue:
            if id(item) in seen or len(self._bound) > MAX_BINDINGS:
                continue
            seen.add(id(item))
            queue.extend(_fixed_parts(item))
            for box, key in self._bindings(item):
                queue.append(box[key])
                self._bound.append((box, key, queue[-1]))

    def _bindings(self, item: Any) -> Iterator[Binding]:
        if isinstance(item, dict | list):
            if len(item) <= LONGEST_CONTAINER:
                self._lengths.append((item, len(item)))
                keys = list(item) if isinstance(item, dict) else range(len(item))
                yield from ((item, key) for key in keys)
        elif isinstance(item, types.FunctionType):
            if not _is_library(item.__module__):
                mentioned = set(_names_in(item.__code__))
                self._names |= mentioned
                yield from ((item.__globals__, key) for key in mentioned & item.__globals__.keys())
                yield from ((CellContents(cell), None) for cell in item.__closure__ or ())
        elif not _is_library_object(item):
            attributes = getattr(item, "__dict__", {})
            yield from ((attributes, key) for key in (self._names | {"__call__"}) & set(attributes))


def _fixed_parts(item: Any) -> list[Any]:
    """What an object leads to, and cannot be made to lead away from."""
    if isinstance(item, tuple):
        return list(item[:LONGEST_CONTAINER])
    if isinstance(item, types.MethodType):
        return [item.__func__, item.__self__]
    if isinstance(item, type):
        return list(item.__bases__)
    if isinstance(item, property):
        return [item.fget]
    parts = [getattr(item, key, None) for key in ("__wrapped__", "func")] if callable(item) else []
    return [type(item), *parts]


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in LIBRARIES


def _is_library_object(item: Any) -> bool:
    if isinstance(item, types.ModuleType):
        return _is_library(item.__name__)
    owner = item if isinstance(item, type) else type(item)
    return _is_library(owner.__module__) and owner is not types.SimpleNamespace
