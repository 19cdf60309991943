"""Builds a corpus of real LLVM modules and checks eqopt on it."""

import argparse
import os
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

# The benchmarks beside this folder import it as a package, so its modules do the same.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from corpus import builds, checks, machine_code, workloads
from corpus.modules import NAMES, Corpus
from corpus.tools import REPOSITORY, Failure

STEPS: dict[str, checks.Step] = {
    "build": checks.build,
    "verify": checks.verify,
    "proved": checks.proved,
    "unchanged": checks.unchanged,
    "threads": checks.threads,
    "cost": checks.cost,
    "gains": checks.gains,
    "code": machine_code.code,
    "workloads": workloads.same_results,
    "compare": workloads.compare,
    "plugin": builds.plugin,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 scripts/corpus",
        description=__doc__,
        epilog="steps:\n" + "\n".join(f"  {name:10} {s.__doc__}" for name, s in STEPS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "steps", nargs="+", choices=["all", *STEPS], metavar="STEP", help="see below, or `all`"
    )
    parser.add_argument(
        "--only",
        default="*",
        metavar="GLOB",
        help="the modules to use, such as 'zlib.*' or '*.prepared.bc'",
    )
    parser.add_argument(
        "--folder",
        type=Path,
        default=os.environ.get("EQOPT_CORPUS", REPOSITORY / "target/corpus"),
        help="where the corpus is kept (default: $EQOPT_CORPUS, or target/corpus)",
    )
    parser.add_argument(
        "--eqopt",
        type=Path,
        default=REPOSITORY / "target/release/eqopt",
        help="the binary to check (default: target/release/eqopt)",
    )
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    names = [name for name in NAMES if fnmatch(name, arguments.only)]
    steps = list(STEPS) if "all" in arguments.steps else arguments.steps
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Corpus(arguments.folder.resolve())
        trial = checks.Trial(corpus, arguments.eqopt.resolve(), Path(scratch))
        for step in steps:
            print(f"== {step}", flush=True)
            try:
                STEPS[step](trial, names)
            except Failure as failure:
                print(f"FAILED: {failure}", flush=True)
                failed.append(step)
    print(f"failed: {', '.join(failed)}" if failed else "all passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
