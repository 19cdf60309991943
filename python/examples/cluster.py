"""Spreads a comparison over a Dask cluster: `python cluster.py FOLDER`.

This cluster is on the local machine. For another, give `Client` its scheduler's address.
"""

import argparse
from pathlib import Path

from dask.distributed import Client, LocalCluster

import eqopt


def fewest_nodes(graph: eqopt.Graph) -> eqopt.Extraction:
    """A rival: the term with the fewest nodes, whatever they cost."""
    return eqopt.extract(graph, lambda _: 1, extractor="tree")


def compare_one(name: str, graph: eqopt.Graph) -> eqopt.Comparison:
    return eqopt.compare({name: graph}, ["greedy", "search", fewest_nodes], time_limit=10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of JSON graphs")
    paths = sorted(parser.parse_args().folder.glob("*.json"))
    with (
        LocalCluster(host="127.0.0.1", threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        parts = [client.submit(compare_one, path.name, eqopt.Graph.read(path)) for path in paths]
        print(sum(client.gather(parts), eqopt.Comparison()))


if __name__ == "__main__":
    main()
