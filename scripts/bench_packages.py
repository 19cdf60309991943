"""Builds numeric libraries from packages plainly, with Polly and with eqopt's plugin.

Checks that the results are identical, and prints the speed-ups and the compile times.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean, median

from corpus.tools import REPOSITORY, Failure, run
from libraries import LIBRARIES, Library
from timing import BETTER_POLLY, EQOPT, FLAGS, PLAIN, POLLY, all_times, child_seconds, speedup

CLANG, FLANG = "clang-22", "flang-22"
# By default flang leaves it to LLVM which products to fuse, so no two builds need agree.
FLANG_FLAGS = ["-ffp-contract=off"]


@dataclass
class Build:
    flags: list[str]
    program: Path
    objects: list[Path] = field(default_factory=list)
    compile_seconds: float = 0


def compiler_of(source: Path) -> str:
    return FLANG if source.suffix == ".f" else CLANG


def compile_file(library: Library, source: Path, flags: list[str], prefix: Path) -> Path:
    compiler, out = compiler_of(source), Path(f"{prefix}-{source.name}.o")
    own_flags = library.c_flags if compiler == CLANG else FLANG_FLAGS
    run(compiler, *flags, *own_flags, "-c", source, "-o", out)
    return out


def build_all(library: Library, arguments: argparse.Namespace, folder: Path) -> dict[str, Build]:
    common = arguments.flags.split()
    polly = {} if arguments.no_polly else POLLY
    ways = {PLAIN: [], **polly, EQOPT: [f"-fpass-plugin={arguments.plugin.resolve()}"]}
    builds = {name: Build(common + flags, folder / name) for name, flags in ways.items()}
    # File by file, so that a slow spell of the machine falls on all builds alike.
    for source in library.timed:
        for build in builds.values():
            start = child_seconds()
            build.objects.append(compile_file(library, source, build.flags, build.program))
            build.compile_seconds += child_seconds() - start
    shared = [
        compile_file(library, library.driver, common + library.driver_flags, folder / "driver"),
        *(compile_file(library, source, common, folder / "support") for source in library.support),
    ]
    linker = compiler_of(library.timed[0])
    for build in builds.values():
        run(
            linker,
            *common,
            *build.objects,
            *shared,
            "-Wl,--gc-sections",
            "-lm",
            "-o",
            build.program,
        )
    return builds


def print_row(
    label: str, seconds: float | None, cells: dict[str, float], columns: list[str]
) -> None:
    figures = [f"{cells[name]:.2f}" if name in cells else "" for name in columns]
    print_cells(label, "" if seconds is None else f"{seconds:.3f}", *figures)


def print_cells(label: str, *cells: str) -> None:
    print((label.ljust(24) + "".join(cell.rjust(11) for cell in cells)).rstrip(), flush=True)


def combined(rows: list[dict[str, float]]) -> dict[str, float]:
    return {name: geometric_mean(row[name] for row in rows) for name in rows[0]}


def measure(
    library: Library, arguments: argparse.Namespace, columns: list[str], folder: Path
) -> dict[str, float]:
    """Prints the library's rows, and returns its mean speed-up in each column."""
    print()
    print_cells(library.release, f"{PLAIN} s", *columns)
    builds = build_all(library, arguments, folder)
    programs = {name: build.program for name, build in builds.items()}
    rows = []
    for workload in run(programs[PLAIN]).decode().split():
        try:
            times = all_times(programs, [workload], arguments.runs)
        except Failure as failure:
            raise Failure(f"in {workload}, {failure}") from None
        speedups = {name: speedup(times, name) for name in times}
        if BETTER_POLLY in columns:
            speedups[BETTER_POLLY] = max(speedups[name] for name in POLLY)
        print_row(f"  {workload}", median(times[PLAIN]), speedups, columns)
        rows.append(speedups)
    means, plain = combined(rows), builds[PLAIN].compile_seconds
    growth = {name: build.compile_seconds / plain for name, build in builds.items()}
    print_row("  geometric mean", None, means, columns)
    print_row("  least", None, {name: min(row[name] for row in rows) for name in columns}, columns)
    print_row("  compile time", plain, growth, columns)
    return means


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("libraries", nargs="*", help=f"any of {', '.join(LIBRARIES)} (default: all)")
    add("--plugin", type=Path, default=REPOSITORY / "target/release/libeqopt_plugin.so")
    add("--runs", type=int, default=5, metavar="N", help="the median of N turns (default: 5)")
    add("--flags", default=FLAGS, help=f"for all builds, as in --flags=-O2 (default: {FLAGS})")
    add("--no-polly", action="store_true", help="leave Polly out")
    add("--cache", type=Path, default=REPOSITORY / "target/bench-packages", help="for downloads")
    arguments = parser.parse_intermixed_args()
    for name in arguments.libraries:
        if name not in LIBRARIES:
            parser.error(f"there is no library {name}: choose from {', '.join(LIBRARIES)}")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if not arguments.plugin.is_file():
        parser.error(f"there is no plugin at {arguments.plugin}: run `make bench-packages`")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    names = arguments.libraries or list(LIBRARIES)
    columns = [EQOPT] if arguments.no_polly else [*POLLY, BETTER_POLLY, EQOPT]
    print(
        f"Speed-ups over {arguments.flags}, median of {arguments.runs}. Compile times are ratios."
    )
    means = []
    for name in names:
        try:
            library = LIBRARIES[name](arguments.cache.resolve() / name)
            with tempfile.TemporaryDirectory() as folder:
                means.append(measure(library, arguments, columns, Path(folder)))
        except Failure as failure:
            print(f"{name} FAILED: {failure}", flush=True)
    if failed := len(names) - len(means):
        print(f"{failed} of {len(names)} libraries failed", file=sys.stderr)
        return 1
    print()
    print_row("geometric mean", None, combined(means), columns)
    return 0


if __name__ == "__main__":
    sys.exit(main())
