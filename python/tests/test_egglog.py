from __future__ import annotations

import itertools
import subprocess
import sys
from pathlib import Path

import pytest
from egglog import (
    BigInt,
    EGraph,
    Expr,
    StringLike,
    Vec,
    constant,
    eq,
    expr_parts,
    f64Like,
    function,
    i64Like,
    relation,
    set_cost,
    subsume,
    union,
)

import eqopt


class Num(Expr):
    def __init__(self, value: i64Like) -> None: ...
    @classmethod
    def var(cls, name: StringLike) -> Num: ...
    def __add__(self, other: Num) -> Num: ...


@function(cost=10)
def dear(x: Num) -> Num: ...


@function(unextractable=True)
def hidden(x: Num) -> Num: ...


@function
def mixed(items: Vec[Num], real: f64Like, big: BigInt) -> Num: ...


ZERO = constant("ZERO", Num)
X = Num.var('a "name"')


def best(egraph, expr, cost=None):
    found, extraction = eqopt.extract_expr(egraph, expr, cost)
    return expr_parts(found), extraction.cost


def test_the_programs_in_the_manual_print_what_it_shows(tmp_path):
    blocks = (Path(__file__).parents[2] / "docs/guide/python.md").read_text().split("```")[1::2]
    pairs = [pair for pair in itertools.pairwise(blocks) if pair[1].startswith("text")]
    assert len(pairs) >= 2
    for program, shown in pairs:
        (tmp_path / "example.py").write_text(program.removeprefix("python\n"))
        printed = subprocess.check_output([sys.executable, "example.py"], cwd=tmp_path, text=True)
        assert printed == shown.removeprefix("text\n")


def test_sharing_beats_egglogs_own_extractor():
    egraph = EGraph(union(dear(Num(1))).with_(dear(X) + dear(X)))
    own = egraph.extract(dear(X) + dear(Num(1)))
    assert best(egraph, own) == (expr_parts(dear(X) + (dear(X) + dear(X))), 14)
    assert best(EGraph(), own) == (expr_parts(own), 25)


def test_what_egglog_may_not_extract_is_not_chosen():
    egraph = EGraph(union(dear(X)).with_(hidden(X)), union(dear(X)).with_(Num(1)), subsume(Num(1)))
    assert best(egraph, hidden(X)) == (expr_parts(dear(X)), 12)
    with pytest.raises(ValueError, match="no finite term"):
        best(egraph, hidden(Num(2)))


def test_set_costs_count_and_the_users_costs_replace_them():
    egraph = EGraph(union(Num(0)).with_(ZERO), set_cost(Num(0), 0))
    assert eqopt.extract_expr(egraph, Num(0), {"ZERO": 5})[1].cost == 1
    assert best(egraph, Num(0), {"Num": 7}) == (expr_parts(ZERO), 1)


def test_containers_and_literals_come_back_as_they_were():
    egraph = EGraph(union(dear(X)).with_(ZERO))
    found, _ = eqopt.extract_expr(egraph, mixed(Vec(dear(X), X), 0.1, BigInt(10) << 80))
    EGraph(found).check(eq(found).to(mixed(Vec(ZERO, X), 0.1, BigInt(10) << 80)))


def test_several_roots_share_and_the_egraph_is_left_as_it_was():
    egraph = EGraph()
    named = egraph.let("named", dear(X))
    before = str(egraph.freeze())
    snapshot = eqopt.Snapshot(egraph, named + named, named, named)
    found = eqopt.extract(snapshot.graph)
    expected = [dear(X) + dear(X), dear(X), dear(X)]
    assert list(map(expr_parts, snapshot.exprs(found))) == list(map(expr_parts, expected))
    assert found.cost == 13 and str(egraph.freeze()) == before


def test_a_relation_is_no_root():
    is_dear = relation("is_dear", Num)
    with pytest.raises(ValueError, match=r"is_dear\(ZERO\) has no e-class"):
        eqopt.extract_expr(EGraph(is_dear(ZERO)), is_dear(ZERO))
