"""Runs eqopt on programs from Csmith and llvm-stress, and keeps those on which it fails."""

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from corpus.checks import verdicts
from corpus.tools import REPOSITORY, Failure, require_same_text, run

# Small programs find as much for each second spent.
CSMITH_OPTIONS = ["--max-funcs", "5", "--max-array-len-per-dim", "5"]
# Nearly all of Csmith's programs end in milliseconds, or else never.
ORIGINAL_SECONDS = "1"
OPTIMIZED_SECONDS = "60"
# So that campaigns with different seeds share no program.
PROGRAMS_PER_SEED = 1_000_000
SETTINGS = [[], ["--cost", "size"], ["--extractor", "tree"], ["--mcpu", "gfx90a"]]
# The solver takes far longer than all else.
VERIFIED_ONE_IN = 49

# Takes eqopt, a seed and a scratch folder. Returns whether the seed gave a usable program.
Trial = Callable[[Path, int, Path], bool]


def csmith(eqopt: Path, seed: int, folder: Path) -> bool:
    """Raw and -O2 IR must print the same checksum after eqopt."""
    source, raw, optimized = folder / "program.c", folder / "raw.bc", folder / "O2.bc"
    # Csmith leaves a file in the folder where it runs.
    source.write_bytes(run("env", "-C", folder, "csmith", "--seed", str(seed), *CSMITH_OPTIONS))
    flags = ["-w", "-O2", "-Xclang", "-disable-llvm-passes", "-g" if seed % 3 == 0 else "-g0"]
    run("clang-22", *flags, "-I/usr/include/csmith", "-c", "-emit-llvm", source, "-o", raw)
    try:
        expected = execute(raw, ORIGINAL_SECONDS)
    except Failure:
        return False
    run("opt-22", "-O2", raw, "-o", optimized)
    for module, options in [(raw, ["--prepare"]), (optimized, [])]:
        output = module.with_suffix(".eqopt.bc")
        report = module.with_suffix(".json")
        checks = ["--verify", "--report", str(report)] if seed % VERIFIED_ONE_IN == 0 else []
        run(eqopt, module, *options, *SETTINGS[seed % len(SETTINGS)], *checks, "-o", output)
        if checks and verdicts(report)["refuted"]:
            raise Failure(f"--verify refutes a change of {module.name}")
        require_same_text(expected, execute(output, OPTIMIZED_SECONDS))
    return True


def execute(module: Path, seconds: str) -> bytes:
    return run("timeout", seconds, "lli-22", "-O0", module)


def stress(eqopt: Path, seed: int, folder: Path) -> bool:
    """These modules cannot be run, so they need only go through and verify."""
    module = folder / "stress.ll"
    run("llvm-stress-22", "-size", "400", "-seed", str(seed), "-o", module)
    output = run(eqopt, module, *SETTINGS[seed % len(SETTINGS)])
    run("opt-22", "-passes=verify", "-disable-output", stdin=output)
    return True


TRIALS: dict[str, Trial] = {"csmith": csmith, "stress": stress}


def attempt(arguments: argparse.Namespace, seed: int) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            usable = TRIALS[arguments.generator](arguments.eqopt.resolve(), seed, Path(scratch))
        except Failure as failure:
            kept = arguments.keep / f"{arguments.generator}-{seed}"
            shutil.copytree(scratch, kept, dirs_exist_ok=True)
            print(f"seed {seed}, kept in {kept}: {failure}", flush=True)
            return "failed"
    return "passed" if usable else "unusable"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generator", choices=TRIALS)
    parser.add_argument("--count", type=int, default=100, help="usable programs (default: 100)")
    parser.add_argument("--seed", type=int, default=1, help="chooses the programs (default: 1)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--eqopt", type=Path, default=REPOSITORY / "target/release/eqopt")
    parser.add_argument("--keep", type=Path, default=REPOSITORY / "target/fuzz-failures")
    arguments = parser.parse_args()

    outcomes: Counter[str] = Counter()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        while wanted := arguments.count - outcomes["passed"] - outcomes["failed"]:
            first = arguments.seed * PROGRAMS_PER_SEED + outcomes.total()
            seeds = range(first, first + min(wanted, 100))
            outcomes.update(pool.map(lambda seed: attempt(arguments, seed), seeds))
            print(
                f"{arguments.generator}: {outcomes['passed']} passed, {outcomes['failed']} failed,"
                f" {outcomes['unusable']} did not end even without eqopt",
                flush=True,
            )
            if outcomes["unusable"] > 20 + outcomes["passed"]:
                print("too few programs run at all; does lli-22 work?", file=sys.stderr)
                return 1
    return 1 if outcomes["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
