"""E-graphs with a cost on each node."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

from eqopt import _native

LEAST_COST = -1e100


class Node(NamedTuple):
    """An e-node. Its children are classes, and its cost does not include theirs."""

    id: str
    op: str
    eclass: str
    children: tuple[str, ...] = ()
    cost: float = 1.0


Costs: TypeAlias = Mapping[str, float] | Callable[[Node], float]
"""A price for each node, or for some operators. A node that costs `math.inf` is never chosen."""


class Graph:
    """An e-graph, and the classes whose terms are wanted. It does not change, and it pickles."""

    def __init__(self, nodes: Iterable[Node], roots: Iterable[str]) -> None:
        nodes, roots = list(nodes), _names(roots)
        classes = {name: index for index, name in enumerate(dict.fromkeys(n.eclass for n in nodes))}
        _validate(nodes, roots, classes)
        rows = [
            (node.id, node.op, classes[node.eclass], node.cost, [classes[c] for c in node.children])
            for node in nodes
            if node.cost != math.inf
        ]
        self._problem = _native.Problem((list(classes), rows, [classes[root] for root in roots]))

    @classmethod
    def from_json(cls, text: str | bytes, roots: Iterable[str] = (), name: str = "<text>") -> Graph:
        """Reads egraph-serialize JSON. Any `roots` replace its own: classes, `let` names or nodes."""
        data = text.encode() if isinstance(text, str) else text
        return cls._of(_native.Problem.from_json(name, data, _names(roots)))

    @classmethod
    def read(cls, path: str | os.PathLike[str], roots: Iterable[str] = ()) -> Graph:
        """Like `from_json`, from a file."""
        return cls.from_json(Path(path).read_bytes(), roots, os.fspath(path))

    @classmethod
    def _of(cls, problem: _native.Problem) -> Graph:
        graph = cls.__new__(cls)
        graph._problem = problem
        return graph

    @cached_property
    def _parts(self) -> _native._Parts:
        return self._problem.parts()

    @cached_property
    def nodes(self) -> Sequence[Node]:
        """Those that may be chosen."""
        classes, rows, _ = self._parts
        return tuple(
            Node(name, op, classes[eclass], tuple(classes[child] for child in children), cost)
            for name, op, eclass, cost, children in rows
        )

    @cached_property
    def classes(self) -> Mapping[str, Sequence[Node]]:
        """The nodes of each class."""
        members: dict[str, list[Node]] = {name: [] for name in self._parts[0]}
        for node in self.nodes:
            members[node.eclass].append(node)
        return members

    @property
    def roots(self) -> Sequence[str]:
        """The wanted classes, each once."""
        classes, _, roots = self._parts
        return tuple(classes[root] for root in roots)

    def with_costs(self, cost: Costs) -> Graph:
        """The same graph under other costs. An operator that a mapping lacks keeps its own."""
        classes, rows, roots = self._parts
        priced = []
        for node, (name, op, eclass, _, children) in zip(self.nodes, rows, strict=True):
            price = cost.get(op, node.cost) if isinstance(cost, Mapping) else cost(node)
            if _checked_cost(name, price) != math.inf:
                priced.append((name, op, eclass, price, children))
        return Graph._of(_native.Problem((classes, priced, roots)))

    def to_json(self) -> str:
        """The graph in egraph-serialize's format."""
        return self._problem.to_json()

    def __getstate__(self) -> _native._Parts:
        return self._parts

    def __setstate__(self, parts: _native._Parts) -> None:
        self._problem = _native.Problem(parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._parts == other._parts

    def __hash__(self) -> int:
        return hash(self.nodes)

    def __repr__(self) -> str:
        classes, nodes, roots = self._parts
        return f"<Graph of {len(nodes)} nodes in {len(classes)} classes, {len(roots)} wanted>"


def _names(names: Iterable[str]) -> list[str]:
    """A string is one name, and not a list of letters."""
    return [names] if isinstance(names, str) else list(names)


def _checked_cost(node: str, cost: float) -> float:
    try:
        if cost >= LEAST_COST:
            return cost
    except TypeError:
        pass
    raise ValueError(
        f"node `{node}` costs {cost!r}, but a cost must be a number of at least -1e100"
    )


def _validate(nodes: list[Node], roots: list[str], classes: Mapping[str, int]) -> None:
    seen = set()
    for node in nodes:
        if node.id in seen:
            raise ValueError(f"node `{node.id}` is defined twice")
        seen.add(node.id)
        _checked_cost(node.id, node.cost)
        for child in node.children:
            if child not in classes:
                raise ValueError(f"node `{node.id}` has the child `{child}`, which is no class")
    for root in roots:
        if root not in classes:
            raise ValueError(f"root `{root}` is not a class")
    if not roots:
        raise ValueError("the graph has no root")
