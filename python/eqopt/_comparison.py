"""Running extractors side by side."""

from __future__ import annotations

import json
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias

import cloudpickle  # type: ignore[import-untyped]

from eqopt import _native
from eqopt._extraction import Extraction
from eqopt._graph import Graph


@dataclass(frozen=True)
class Program:
    """A command that reads a graph on its standard input, and writes its choices."""

    name: str
    command: Sequence[str | os.PathLike[str]]


Function: TypeAlias = Callable[[Graph], Mapping[str, str] | Extraction]
Extractor: TypeAlias = str | Program | Function
"""A built-in one by name, a program, or a function that gives a node's id for each class."""


@dataclass(frozen=True)
class Row:
    """One extractor on one graph. Unless its status is `ok`, it has an error and no costs."""

    graph: str
    suite: str
    extractor: str
    status: Literal["ok", "crashed", "timeout", "wrong"]
    ms: float
    nodes: int
    dag_cost: float | None = None
    tree_cost: float | None = None
    lower_bound: float | None = None
    gap: float | None = None
    optimal: bool = False
    error: str | None = None


@dataclass(frozen=True)
class Comparison:
    """The results for some graphs and extractors. `+` joins two, and `str` gives a table."""

    _states: tuple[str, ...] = ()

    @cached_property
    def rows(self) -> Sequence[Row]:
        known = {own.name for own in fields(Row)}
        rows = json.loads(self.to_json())
        return tuple(Row(**{key: row[key] for key in row.keys() & known}) for row in rows)

    def to_json(self) -> str:
        return _native.write_comparison(list(self._states), "json")

    def to_csv(self) -> str:
        return _native.write_comparison(list(self._states), "csv")

    def to_html(self) -> str:
        return _native.write_comparison(list(self._states), "html")

    def __add__(self, other: Comparison) -> Comparison:
        return Comparison(self._states + other._states)

    def __str__(self) -> str:
        return _native.write_comparison(list(self._states), "table").rstrip("\n")

    def __repr__(self) -> str:
        return f"<Comparison of {len(self._states)} graphs>"


def compare(
    graphs: Mapping[str, Graph],
    extractors: Iterable[Extractor] = ("tree", "greedy", "search"),
    *,
    suite: str = "graphs",
    time_limit: float | None = None,
    steps: int | None = None,
    threads: int = 1,
) -> Comparison:
    """Runs each extractor on each named graph, one at a time, and checks every answer.

    A function runs in a process of its own, so one that crashes or hangs only gets a row that
    says so. It must be one that cloudpickle can send there. Functions, programs and `exact` get
    ten seconds unless there is a `time_limit`.
    """
    with tempfile.TemporaryDirectory() as folder:
        entrants: dict[str, list[str]] = {}
        for index, extractor in enumerate(extractors):
            name, command = _entrant(extractor, Path(folder, str(index)))
            if name in entrants and callable(extractor):
                name = f"{name}#{index + 1}"
            if name in entrants:
                raise ValueError(f"two extractors are called `{name}`")
            entrants[name] = command
        limits = (time_limit, steps, threads)
        states = (
            graph._problem.compare(name, suite, list(entrants.items()), limits)
            for name, graph in graphs.items()
        )
        return Comparison(tuple(states))


def _entrant(extractor: Extractor, file: Path) -> tuple[str, list[str]]:
    """Its name, and its command unless it is built in. A function is stored in `file`."""
    if isinstance(extractor, str):
        return extractor, []
    if isinstance(extractor, Program):
        if isinstance(extractor.command, str) or not extractor.command:
            raise ValueError(f"the command of `{extractor.name}` must be a list of words")
        return extractor.name, [os.fspath(word) for word in extractor.command]
    file.write_bytes(pickle.dumps(sys.path) + cloudpickle.dumps(extractor))
    name = getattr(extractor, "__name__", repr(extractor))
    return name, [sys.executable, "-m", "eqopt", "--pickled", str(file)]
