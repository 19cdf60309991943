"""Times textbook products and factorizations, built with the plugin, beside OpenBLAS."""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from corpus.tools import REPOSITORY, Failure, run
from timing import EQOPT, FLAGS, PLAIN

CLANG = "clang-22"
SOURCES = REPOSITORY / "benches/blas"
PARALLEL, OPENBLAS = "parallel", "openblas"
GROUPS = {
    "products": [letter + name for letter in "sd" for name in ("ab", "abt", "atb", "aat")],
    "factorizations": [
        "solve_lower",
        "solve_upper",
        "lu_by_pivots",
        "lu_by_rows",
        "cholesky_by_rows",
        "cholesky_by_columns",
    ],
}
# The plain build is too slow for the timed sizes. This one spans several panels too.
CHECKED_SIZE = 613


def build(arguments: argparse.Namespace, folder: Path) -> Path:
    common = arguments.flags.split()
    plugin = [f"-fpass-plugin={arguments.plugin.resolve()}"]
    builds = {PLAIN: [], EQOPT: plugin, PARALLEL: [*plugin, "-mllvm=-eqopt-parallel"]}
    for name, flags in builds.items():
        naming = f"-DNAME(kernel)={name}_##kernel"
        run(CLANG, *common, *flags, naming, "-c", SOURCES / "kernels.c", "-o", folder / f"{name}.o")
    objects, driver = [folder / f"{name}.o" for name in builds], folder / "driver"
    libraries = ["-fopenmp", "-lopenblas", "-lm"]
    libraries.append("-Wl,-rpath," + run("llvm-config-22", "--libdir").decode().strip())
    run(CLANG, "-O2", SOURCES / "driver.c", *objects, *libraries, "-o", driver)
    return driver


def rates(
    driver: Path, kernel: str, size: int, runs: int, builds: list[str]
) -> dict[str, list[float]]:
    """GFLOP/s by build and turn. All builds but OpenBLAS must give the same bits."""
    rows = [
        line.split()
        for line in run(driver, kernel, str(size), str(runs), *builds).decode().splitlines()
    ]
    if len({checksum for name, _, checksum in rows if name != OPENBLAS}) > 1:
        raise Failure(f"the results of {kernel} differ at size {size}")
    return {name: [float(row[1]) for row in rows if row[0] == name] for name in builds}


def ratio(times: dict[str, list[float]], name: str, peer: str) -> float:
    return median(own / other for own, other in zip(times[name], times[peer], strict=True))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("kernels", nargs="*", help="names or groups (default: all)")
    add("--plugin", type=Path, default=REPOSITORY / "target/release/libeqopt_plugin.so")
    add("--runs", type=int, default=5, metavar="N", help="the median of N turns (default: 5)")
    add("--sizes", type=int, nargs="+", default=[1003, 1997], metavar="N")
    add("--flags", default=FLAGS, help=f"for clang, as in --flags=-O2 (default: {FLAGS})")
    add("--parallel", action="store_true", help="also time the build with threads")
    arguments = parser.parse_args()
    known = {*GROUPS, *(kernel for group in GROUPS.values() for kernel in group)}
    if unknown := set(arguments.kernels) - known:
        parser.error(f"{', '.join(sorted(unknown))}: not among {', '.join(sorted(known))}")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def report(driver: Path, group: str, kernels: list[str], arguments: argparse.Namespace) -> None:
    ours = [EQOPT, PARALLEL] if arguments.parallel else [EQOPT]
    ratios = []
    for kernel in kernels:
        rates(driver, kernel, CHECKED_SIZE, 1, [PLAIN, *ours])
        for size in arguments.sizes:
            times = rates(driver, kernel, size, arguments.runs, [OPENBLAS, *ours])
            ratios.append(
                [ratio(times, *pair) for pair in zip(ours, [OPENBLAS, EQOPT], strict=False)]
            )
            speeds = "".join(f"{median(times[name]):10.1f}" for name in (OPENBLAS, EQOPT))
            print(f"{kernel:24}{size:6}{speeds}{cells(ratios[-1])}", flush=True)
    columns = list(zip(*ratios, strict=True))
    print(f"{group + ', geometric mean':50}{cells([geometric_mean(own) for own in columns])}")
    print(f"{group + ', least':50}{cells([min(own) for own in columns])}")


def cells(values: list[float]) -> str:
    return "".join(f"{value:10.2f}" for value in values)


def main() -> int:
    arguments = parse_arguments()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print(f"GFLOP/s with {arguments.flags}, median of {arguments.runs}.")
    heads = [OPENBLAS, EQOPT, "ratio"] + ["threads"] * arguments.parallel
    print(f"{'kernel':24}{'size':>6}{''.join(head.rjust(10) for head in heads)}")
    try:
        with tempfile.TemporaryDirectory() as folder:
            driver = build(arguments, Path(folder))
            for group, members in GROUPS.items():
                wanted = set(arguments.kernels or GROUPS)
                if kernels := [own for own in members if {own, group} & wanted]:
                    report(driver, group, kernels, arguments)
    except Failure as failure:
        print(failure, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
