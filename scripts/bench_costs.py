"""Checks the cost model: times forced schedules of several nests, and compares the times with their prices."""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import correlation, geometric_mean, median
from typing import Any

import tomllib

from corpus.tools import REPOSITORY, Failure, run
from timing import FLAGS, PLAIN, all_times

CLANG = "clang-22"
PICK = "the model's pick"


@dataclass
class Trial:
    cost: float
    seconds: float


def terms(templates: list[dict[str, Any]]) -> Iterator[str]:
    for template in templates:
        choices = {name: values for name, values in template.items() if name != "term"}
        for values in product(*choices.values()):
            yield template["term"].format(**dict(zip(choices, values, strict=True)))


def try_all(
    kernel: str, forced: list[str], arguments: argparse.Namespace, folder: Path
) -> dict[str, Trial]:
    source, flags = REPOSITORY / "benches/loops" / f"{kernel}.c", arguments.flags.split()
    raw, optimized, report = folder / "raw.bc", folder / "out.bc", folder / "report.json"
    programs, costs = {PLAIN: folder / PLAIN}, {}
    run(CLANG, *flags, source, "-lm", "-o", programs[PLAIN])
    run(CLANG, *flags, "-Xclang", "-disable-llvm-passes", "-c", "-emit-llvm", source, "-o", raw)
    for number, term in enumerate([PICK, *forced]):
        options = ["--prepare", "--only-function", "kernel", "--report", str(report)]
        options += [] if term == PICK else ["--schedule", f"kernel:1={term}"]
        run(arguments.eqopt, raw, *options, "-o", optimized)
        rounds = json.loads(report.read_text())["rounds"]
        loops = next(own for own in rounds if own["family"] == "loops")
        costs[term], programs[term] = loops["functions"][0]["cost_after"], folder / str(number)
        run(CLANG, *flags, optimized, "-lm", "-o", programs[term])
    times = all_times(programs, [], arguments.runs)
    return {term: Trial(cost, median(times[term])) for term, cost in costs.items()}


def ranks(values: list[float]) -> list[float]:
    """Equal values share the mean of their ranks."""
    return [sum(other < own for other in values) + (values.count(own) - 1) / 2 for own in values]


def main() -> int:
    nests = tomllib.loads((REPOSITORY / "benches/schedules.toml").read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("kernels", nargs="*", help=f"among {', '.join(nests)} (default: all)")
    add("--eqopt", default=REPOSITORY / "target/release/eqopt", metavar="PATH")
    add("--runs", type=int, default=3, metavar="N", help="the median of N turns (default: 3)")
    add("--flags", default=FLAGS, help=f"for clang, as in --flags=-O2 (default: {FLAGS})")
    add("--verbose", action="store_true", help="print the price and the time of each schedule")
    arguments = parser.parse_args()
    if unknown := set(arguments.kernels) - set(nests):
        parser.error(f"benches/schedules.toml has no {', '.join(sorted(unknown))}")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")

    print(f"{'kernel':20}{'schedules':>10}{'rank correlation':>18}{'pick / fastest':>16}")
    ratios = []
    for kernel in arguments.kernels or nests:
        try:
            with tempfile.TemporaryDirectory() as folder:
                trials = try_all(kernel, list(terms(nests[kernel])), arguments, Path(folder))
        except Failure as failure:
            print(f"{kernel}: {failure}", file=sys.stderr)
            return 1
        costs, seconds = (
            [own.cost for own in trials.values()],
            [own.seconds for own in trials.values()],
        )
        ratios.append(trials[PICK].seconds / min(seconds))
        agreement = correlation(ranks(costs), ranks(seconds))
        print(f"{kernel:20}{len(trials):10}{agreement:18.2f}{ratios[-1]:16.2f}", flush=True)
        for term, trial in (
            sorted(trials.items(), key=lambda item: item[1].seconds) if arguments.verbose else []
        ):
            print(f"    {trial.seconds:.4f} s {trial.cost:9.3g}  {term}")
    print(f"{'geometric mean':48}{geometric_mean(ratios):16.2f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
