"""Makes a suite of e-graphs from the corpus, graded by how hard they are to extract from."""

import argparse
import csv
import json
import shutil
import sys
import tempfile
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path

from corpus.modules import Corpus
from corpus.tools import REPOSITORY, Failure, run

PROJECTS = ("zlib", "bzip2", "lz4", "zstd", "lua", "tree-sitter", "regex-syntax", "sqlite")
RULES = f"scalar,{REPOSITORY / 'benches/suite.rules'}"
GRADES = {
    "easy": "greedy is within 1% of the optimum, which search proves",
    "medium": "greedy is further off, and search proves the optimum",
    "hard": "search proves it only with the longer budget",
    "open": "it stays unproved",
}
LEAST_NODES = 100
MISS = 1.01


@dataclass(frozen=True)
class Graph:
    file: str
    nodes: int
    greedy: float
    best: float
    lower_bound: float

    def is_solved(self) -> bool:
        return self.lower_bound == self.best

    def defeats_greedy(self) -> bool:
        return self.greedy >= MISS * self.best > 0


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--eqopt", type=Path, default=REPOSITORY / "target/release/eqopt")
    add("--corpus", type=Path, default=REPOSITORY / "target/corpus", help="where it is kept")
    add("--output", type=Path, default=REPOSITORY / "target/suite", help="a folder for the suite")
    add("--projects", nargs="+", default=PROJECTS, metavar="NAME")
    add("--max-nodes", type=int, default=4000, metavar="N", help="of a graph (default: 4000)")
    add("--steps", type=int, default=10**8, metavar="N", help="the longer budget (default: 10^8)")
    add("--per-grade", type=int, default=30, metavar="N", help="graphs to keep (default: 30)")
    return parser.parse_args()


def measure(eqopt: Path, paths: list[Path], *budget: str) -> list[Graph]:
    if not paths:
        return []
    command = ["--extractors", "greedy,search", "--format", "json", *budget]
    rows = json.loads(run(eqopt, "compare", *paths, *command))
    return [
        Graph(own["graph"], own["nodes"], greedy["dag_cost"], own["dag_cost"], own["lower_bound"])
        for greedy, own in zip(rows[::2], rows[1::2], strict=True)
    ]


def spread(graphs: list[Graph], count: int) -> list[Graph]:
    """Up to `count` of them, evenly over their sizes."""
    graphs = sorted(graphs, key=lambda graph: (graph.nodes, graph.file))
    count = min(count, len(graphs))
    return [graphs[index * len(graphs) // count] for index in range(count)]


def graded(arguments: argparse.Namespace, scratch: Path) -> dict[str, list[Graph]]:
    corpus, eqopt = Corpus(arguments.corpus.resolve()), arguments.eqopt.resolve()
    for project in arguments.projects:
        growth = ["--rules", RULES, "--max-nodes", str(arguments.max_nodes)]
        run(eqopt, "export", corpus.module(f"{project}.O2.bc"), *growth, "-o", scratch / project)
    graphs = [graph for graph in measure(eqopt, [scratch]) if graph.nodes >= LEAST_NODES]
    solved = [graph for graph in graphs if graph.is_solved()]
    rest = spread([graph for graph in graphs if not graph.is_solved()], 3 * arguments.per_grade)
    again = measure(eqopt, [Path(graph.file) for graph in rest], "--steps", str(arguments.steps))
    groups = [
        [graph for graph in solved if not graph.defeats_greedy()],
        [graph for graph in solved if graph.defeats_greedy()],
        [graph for graph in again if graph.is_solved()],
        [graph for graph in again if not graph.is_solved()],
    ]
    return {
        grade: spread(group, arguments.per_grade)
        for grade, group in zip(GRADES, groups, strict=True)
    }


def write(suite: dict[str, list[Graph]], folder: Path) -> None:
    index = folder / "index.csv"
    folder.mkdir(parents=True, exist_ok=True)
    if index.exists():
        # Only what an earlier run wrote may go.
        for row in csv.DictReader(index.read_text().splitlines()):
            (folder / row["file"]).unlink(missing_ok=True)
    with index.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(field.name for field in fields(Graph))
        for grade, graphs in suite.items():
            (folder / grade).mkdir(exist_ok=True)
            for graph in graphs:
                source = Path(graph.file)
                name = f"{grade}/{source.parent.name}.{source.name}"
                shutil.copy(source, folder / name)
                writer.writerow(astuple(replace(graph, file=name)))


def main() -> int:
    arguments = parse_arguments()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            suite = graded(arguments, Path(scratch))
            write(suite, arguments.output)
    except Failure as failure:
        print(failure, file=sys.stderr)
        return 1
    print(f"{'grade':8}{'graphs':>7}{'greedy is 1% off':>18}")
    for grade, graphs in suite.items():
        missed = sum(graph.defeats_greedy() for graph in graphs)
        print(f"{grade:8}{len(graphs):7}{missed:18}  {GRADES[grade]}")
    print(f"The suite is in {arguments.output}, with the costs and bounds in index.csv.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
