"""Choosing a term, and checking a choice."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from eqopt import _native
from eqopt._graph import Costs, Graph


class Milestone(NamedTuple):
    """What a search knew at some moment."""

    seconds: float
    cost: float
    lower_bound: float


@dataclass(frozen=True)
class Extraction:
    """A checked answer. `str` gives its term as an S-expression."""

    term: Graph = field(repr=False)
    """It has one node in each class. They come after their children."""
    cost: float
    """With each node paid for once."""
    tree_cost: float
    """With each node paid for at every use."""
    lower_bound: float
    """No term costs less."""
    gap: float
    """The share of the cost that a better term could save at most."""
    history: tuple[Milestone, ...] = field(repr=False)
    """How cost and bound moved, under a time limit or a budget of steps."""

    @property
    def optimal(self) -> bool:
        return self.lower_bound == self.cost

    @property
    def choices(self) -> dict[str, str]:
        """The id of the chosen node, for each class that the term uses."""
        return {node.eclass: node.id for node in self.term.nodes}

    def cost_under(self, cost: Costs) -> float:
        """What this term costs at other prices."""
        priced = self.term.with_costs(cost).nodes
        is_whole = len(priced) == len(self.term.nodes)
        return sum(node.cost for node in priced) if is_whole else float("inf")

    def to_json(self) -> str:
        return self.term._problem.write_term("json", self.lower_bound)

    def to_dot(self) -> str:
        return self.term._problem.write_term("dot", self.lower_bound)

    def __str__(self) -> str:
        return self.term._problem.write_term("sexp", self.lower_bound).rstrip("\n")


def extract(
    graph: Graph,
    cost: Costs | None = None,
    *,
    extractor: str = "search",
    time_limit: float | None = None,
    steps: int | None = None,
    threads: int = 1,
) -> Extraction:
    """Finds a term of low DAG cost. Other threads run meanwhile, and Ctrl-C ends it.

    `extractor` is `search`, `exact`, `greedy` or `tree`. With a `time_limit` in seconds, or a
    number of `steps`, the search goes on until that is spent or the term is proved optimal.
    Only a time limit lets the answer depend on the machine.
    """
    graph = graph if cost is None else graph.with_costs(cost)
    return _extraction(graph, graph._problem.solve(extractor, (time_limit, steps, threads)))


def check(graph: Graph, choices: Mapping[str, str]) -> Extraction:
    """Prices the choice of a node for each class. Raises `ValueError` if that is not a term."""
    classes = {name: index for index, name in enumerate(graph.classes)}
    nodes = {node.id: index for index, node in enumerate(graph.nodes)}
    for eclass, node in choices.items():
        if eclass not in classes:
            raise ValueError(f"`{eclass}` is not a class")
        if node not in nodes:
            raise ValueError(f"`{node}` is not a node")
    pairs = [(classes[eclass], nodes[node]) for eclass, node in choices.items()]
    return _extraction(graph, graph._problem.check(pairs))


def _extraction(graph: Graph, answer: _native._Answer) -> Extraction:
    chosen, cost, tree_cost, lower_bound, gap, history = answer
    term = Graph((graph.nodes[index] for index in chosen), graph.roots)
    milestones = tuple(Milestone(*point) for point in history)
    return Extraction(term, cost, tree_cost, lower_bound, gap, milestones)
