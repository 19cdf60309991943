import json
import math
import os
import pickle
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import eqopt
from eqopt import Graph, Node

ROOT = Path(__file__).parents[2]

SHARED = Graph(
    [
        Node("product", "mul", "p", cost=3),
        Node("scratch", "twice", "d", cost=3.5),
        Node("reuse", "double", "d", ("p",)),
    ],
    ["p", "d"],
)


def hard():
    """Set cover, which no search proves soon."""
    rng = random.Random(1)
    leaves = [Node(f"l{n}", "leaf", f"L{n}", cost=rng.randrange(20, 40)) for n in range(200)]
    ways = [
        Node(f"w{n}", "way", f"R{n // 4}", tuple(leaf.eclass for leaf in rng.sample(leaves, 2)))
        for n in range(1600)
    ]
    return Graph(leaves + ways, [f"R{n}" for n in range(400)])


def test_the_installed_wheel_needs_no_llvm():
    assert ROOT / "python" not in Path(eqopt.__file__).parents
    assert Path(eqopt.__file__).with_name("py.typed").exists()
    assert eqopt.extract(SHARED).cost == 4
    loaded = Path("/proc/self/maps").read_text()
    assert "_native" in loaded and "LLVM" not in loaded


def test_a_term_comes_with_its_cost_and_bound():
    found = eqopt.extract(SHARED)
    assert (found.cost, found.tree_cost, found.lower_bound, found.optimal) == (4, 7, 4, True)
    assert str(found) == "mul\n(double mul)"
    assert json.loads(found.to_json())["choices"] == found.choices == {"p": "product", "d": "reuse"}
    tree = eqopt.extract(SHARED, extractor="tree")
    assert (tree.cost, tree.lower_bound, tree.optimal) == (6.5, 3.5, False)


@pytest.mark.parametrize(
    ("cost", "expected"),
    [({"double": 4}, 6.5), ({"double": math.inf}, 6.5), (lambda node: -node.cost, -6.5)],
)
def test_the_users_costs_decide(cost, expected):
    found = eqopt.extract(SHARED, cost)
    assert (found.cost, found.choices["d"]) == (expected, "scratch")
    assert eqopt.extract(SHARED).cost_under(cost) > expected


def test_json_is_read_with_its_ids(tmp_path):
    path = tmp_path / "g.json"
    path.write_bytes(b"\xef\xbb\xbf" + SHARED.to_json().replace("\n", "\r\n").encode())
    assert Graph.read(path) == SHARED
    assert eqopt.extract(Graph.read(path, "d")).choices == {"d": "scratch"}


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: Graph.from_json("{", name="g.json"), "g.json: EOF"),
        (lambda: Graph([Node("a", "f", "A", ("B",))], "A"), "node `a` has the child `B`"),
        (lambda: Graph([Node("a", "f", "A")] * 2, "A"), "defined twice"),
        (lambda: Graph([Node("a", "f", "A")], []), "no root"),
        (lambda: eqopt.extract(Graph([Node("a", "f", "A", ("A",))], "A")), "root `A` has no"),
        (lambda: eqopt.extract(SHARED, {"mul": math.nan}), "node `product` costs nan"),
        (lambda: eqopt.extract(SHARED, lambda node: None), "node `product` costs None"),
        (lambda: eqopt.extract(SHARED, extractor="best"), "no extractor `best`"),
        (lambda: eqopt.extract(SHARED, time_limit=-1), "no time limit"),
        (lambda: eqopt.check(SHARED, {"p": "product"}), "no node for class `d`"),
        (lambda: eqopt.compare({"g": SHARED}, ["tree", "tree"]), "two extractors"),
    ],
)
def test_a_fault_is_named(job, message):
    with pytest.raises(ValueError, match=message):
        job()


def test_graphs_and_results_pickle():
    graph = hard()
    found, compared = eqopt.extract(graph, steps=10**6), eqopt.compare({"g": SHARED})
    copies = pickle.loads(pickle.dumps((graph, found, compared)))
    assert copies == (graph, found, compared) and str(copies[1]) == str(found)
    assert eqopt.extract(copies[0], steps=10**6, threads=2).choices == found.choices


def test_other_threads_run_during_a_search_and_ctrl_c_ends_it():
    graph = hard()
    # A shell's background job ignores the signal, and the search would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer can fire only if the search has released the interpreter.
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        eqopt.extract(graph, steps=10**15)


def test_functions_and_programs_are_checked_and_contained():
    def first(graph):
        print("chatter")
        return {name: nodes[0].id for name, nodes in graph.classes.items()}

    def by_op(graph):
        return eqopt.extract(graph, {"twice": 100})

    def raises(graph):
        raise KeyError("oops")

    def dies(graph):
        os.abort()

    def hangs(graph):
        time.sleep(600)

    def wrong(graph):
        return {"p": "product", "d": "product"}

    answer = json.dumps({"choices": {"p": "product", "d": "reuse"}, "lower_bound": 4})
    program = eqopt.Program("program", [sys.executable, "-c", f"print({answer!r})"])
    extractors = [first, by_op, raises, dies, hangs, wrong, lambda graph: 7, program, "search"]
    compared = eqopt.compare({"g": SHARED}, extractors, time_limit=3)
    assert [(row.status, row.dag_cost) for row in compared.rows] == [
        ("ok", 6.5),
        ("ok", 4),
        ("crashed", None),
        ("crashed", None),
        ("timeout", None),
        ("wrong", None),
        ("wrong", None),
        ("ok", 4),
        ("ok", 4),
    ]
    assert "KeyError: 'oops'" in compared.rows[2].error and compared.rows[7].optimal
    assert len((compared + compared).rows) == 18 and "5 errors" in compared.to_html()


def test_a_function_in_a_file_is_a_program(tmp_path):
    (tmp_path / "mine.py").write_text("def choose(graph): return {'p': graph.nodes[0].id}")
    command = [sys.executable, "-m", "eqopt", f"{tmp_path}/mine.py:choose"]
    output = subprocess.check_output(command, input=SHARED.to_json(), text=True)
    assert json.loads(output)["choices"] == {"p": "product"}


def test_the_example_spreads_a_comparison_over_a_cluster(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.json").write_text(SHARED.to_json())
    command = [sys.executable, ROOT / "python/examples/cluster.py", tmp_path]
    rows = [line.split()[:3] for line in subprocess.check_output(command, text=True).splitlines()]
    assert ["a.json", "search", "4"] in rows and ["b.json", "fewest_nodes", "6.500"] in rows
