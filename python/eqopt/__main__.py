"""Makes a Python function a program that `eqopt compare --external` can run."""

import argparse
import json
import os
import pickle
import runpy
import sys
import time
from pathlib import Path

from eqopt._comparison import Function
from eqopt._extraction import Extraction
from eqopt._graph import Graph


def unpickled(path: str) -> Function:
    with open(path, "rb") as file:
        sys.path[:] = pickle.load(file)
        function: Function = pickle.load(file)
    return function


def defined(source: str) -> Function:
    path, _, name = source.rpartition(":")
    sys.path.insert(0, str(Path(path).parent))
    functions: dict[str, Function] = runpy.run_path(path) if path else {}
    if name not in functions:
        sys.exit(f"`{source}` is not FILE:FUNCTION, for a function that the file defines")
    return functions[name]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eqopt", description=__doc__)
    parser.add_argument("source", metavar="FILE:FUNCTION")
    parser.add_argument("--pickled", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    # Whatever the function prints must not get into the answer.
    with os.fdopen(os.dup(sys.stdout.fileno()), "w") as output:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        sys.stdout = sys.stderr
        function = (unpickled if arguments.pickled else defined)(arguments.source)
        graph = Graph.from_json(sys.stdin.buffer.read())
        # Reading the graph into Python is not the extractor's time.
        _ = graph.classes
        start = time.perf_counter()
        result = function(graph)
        answer: dict[str, object] = {"seconds": time.perf_counter() - start}
        # An extraction's bound is left out, since it may be for other costs.
        answer["choices"] = result.choices if isinstance(result, Extraction) else result
        json.dump(answer, output, default=dict)


if __name__ == "__main__":
    main()
