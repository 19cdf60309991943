"""Counts the functions of benches/misses that eqopt brings to their best known form."""

import argparse
import re
from pathlib import Path

from corpus.tools import REPOSITORY, run

FOLDER = REPOSITORY / "benches/misses"


def lengths(module: bytes) -> dict[str, int]:
    """The instructions of each function, without its terminators."""
    text = run("opt-22", "-S", stdin=module).decode()
    bodies = re.findall(r"(?ms)^define [^@]*@(\w+)\(.*?\{\n(.*?)^\}", text)
    return {name: len(re.findall(r"(?m)^  (?!ret |br )[%a-z]", body)) for name, body in bodies}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eqopt", type=Path, default=REPOSITORY / "target/release/eqopt")
    eqopt = parser.parse_args().eqopt
    source = run("opt-22", "-O3", FOLDER / "source.ll")
    before, best = lengths(source), lengths((FOLDER / "best.ll").read_bytes())
    after = lengths(run(eqopt, "-", "--cost", "size", stdin=source))
    print(f"{'function':48}{'-O3':>6}{'eqopt':>6}{'best':>6}")
    for name in (name for name in best if after[name] > best[name]):
        print(f"{name:48}{before[name]:6}{after[name]:6}{best[name]:6}")
    print(f"{'all':48}" + "".join(f"{sum(own.values()):6}" for own in (before, after, best)))
    print(f"{sum(after[name] <= best[name] for name in best)} of {len(best)} reach their best form")


if __name__ == "__main__":
    main()
