"""From egglog's e-graphs to graphs, and from terms back to its expressions.

egglog is imported only when one of its e-graphs is at hand.
"""

from __future__ import annotations

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from eqopt._extraction import Extraction, extract
from eqopt._graph import Costs, Graph, Node

if TYPE_CHECKING:
    from egglog import BaseExpr, EGraph
    from egglog.declarations import CallableRef, ExprDecl, TypedExprDecl

Expr = TypeVar("Expr", bound="BaseExpr")

ROOT = "eqopt_root_"


class Snapshot:
    """What some expressions can become in an egglog `EGraph`, which is left as it was.

    Its `graph` has egglog's own costs, those of `set_cost` too, and nothing that is subsumed or
    unextractable. An operator is called as in Python: `sin`, `Num`, `Num.__add__`, or `3`.
    """

    def __init__(self, egraph: EGraph, *exprs: BaseExpr) -> None:
        from egglog import Unit

        if facts := [expr for expr in exprs if isinstance(expr, Unit)]:
            raise ValueError(f"{facts[0]} has no e-class to extract from: it is a fact, not a term")
        with egraph:
            for index, expr in enumerate(exprs):
                egraph.let(f"{ROOT}{index}", expr)
            self._frozen = egraph.freeze()
        lets = {name.lstrip("$"): value for name, value in self._frozen.decl.let_bindings.items()}
        self._subsumed = {call for _, call in self._frozen.decl.subsumed}
        self._classes: dict[TypedExprDecl, str] = {}
        self._pending: list[TypedExprDecl] = []
        self._meanings: dict[str, TypedExprDecl] = {}
        self._roots = [self._class_of(lets[f"{ROOT}{index}"]) for index in range(len(exprs))]
        nodes = []
        while self._pending:
            nodes += self._nodes_of(self._pending.pop())
        self.graph = Graph(nodes, self._roots)

    def exprs(self, extraction: Extraction) -> tuple[Any, ...]:
        """The expressions that an extraction from `graph` has chosen, in the order given."""
        from egglog.runtime import RuntimeExpr

        built: dict[str, TypedExprDecl] = {}
        for node in extraction.term.nodes:
            meaning = self._meanings[node.id]
            arguments = tuple(built[child] for child in node.children)
            built[node.eclass] = replace(meaning, expr=_with_arguments(meaning.expr, arguments))
        declarations = self._frozen.__egg_decls__
        return tuple(RuntimeExpr.__from_values__(declarations, built[root]) for root in self._roots)

    def _class_of(self, value: TypedExprDecl) -> str:
        if value not in self._classes:
            self._classes[value] = f"c{len(self._classes)}"
            self._pending.append(value)
        return self._classes[value]

    def _nodes_of(self, value: TypedExprDecl) -> list[Node]:
        """A literal or a container is a class of its own, with one node."""
        from egglog.declarations import ValueDecl

        eclass, nodes = self._classes[value], []
        forms: tuple[ExprDecl, ...] = (value.expr,)
        if isinstance(value.expr, ValueDecl):
            forms = self._frozen.decl.e_classes.get(value.expr.value, (None, forms))[1]
        for index, form in enumerate(forms):
            name = f"{eclass}.{index}"
            self._meanings[name] = replace(value, expr=form)
            children = tuple(self._class_of(argument) for argument in _arguments(form))
            cost = self._cost(form, is_container=bool(value.tp.args))
            nodes.append(Node(name, _operator(form), eclass, children, cost))
        return nodes

    def _cost(self, form: ExprDecl, is_container: bool) -> float:
        from egglog.declarations import CallDecl, ValueDecl

        if not isinstance(form, CallDecl):
            # A class whose nodes were all deleted.
            return float("inf") if isinstance(form, ValueDecl) else 1
        declaration = self._frozen.__egg_decls__.get_callable_decl(form.callable)
        if form in self._subsumed or getattr(declaration, "unextractable", False):
            return float("inf")
        if form in self._frozen.decl.costs:
            return self._frozen.decl.costs[form][1]
        cost: int | None = getattr(declaration, "cost", None)
        return int(not is_container) if cost is None else cost


def extract_expr(
    egraph: EGraph,
    expr: Expr,
    cost: Costs | None = None,
    *,
    extractor: str = "search",
    time_limit: float | None = None,
    steps: int | None = None,
    threads: int = 1,
) -> tuple[Expr, Extraction]:
    """Like `egraph.extract(expr)`, but a shared subexpression is paid for once. See `extract`."""
    snapshot = Snapshot(egraph, expr)
    found = extract(
        snapshot.graph,
        cost,
        extractor=extractor,
        time_limit=time_limit,
        steps=steps,
        threads=threads,
    )
    return snapshot.exprs(found)[0], found


def _arguments(form: ExprDecl) -> tuple[TypedExprDecl, ...]:
    from egglog.declarations import CallDecl, PartialCallDecl

    call = form.call if isinstance(form, PartialCallDecl) else form
    return call.args if isinstance(call, CallDecl) else ()


def _with_arguments(form: ExprDecl, arguments: tuple[TypedExprDecl, ...]) -> ExprDecl:
    from egglog.declarations import CallDecl, PartialCallDecl

    match form:
        case CallDecl():
            return CallDecl(form.callable, arguments, form.bound_tp_params)
        case PartialCallDecl(call):
            return PartialCallDecl(CallDecl(call.callable, arguments, call.bound_tp_params))
    return form


def _operator(form: ExprDecl) -> str:
    from egglog.declarations import CallDecl, LitDecl, PartialCallDecl

    match form:
        case CallDecl():
            return _name(form.callable)
        case PartialCallDecl(call):
            return f"partial:{_name(call.callable)}"
        case LitDecl(value):
            return json.dumps(value) if isinstance(value, str) else repr(value)
    return type(form).__name__.removesuffix("Decl")


def _name(reference: CallableRef) -> str:
    owner = getattr(reference, "ident", None)
    members = (
        getattr(reference, key, None) for key in ("method_name", "property_name", "var_name")
    )
    return ".".join([owner.name if owner else "lambda", *filter(None, members)])
