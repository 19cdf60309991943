"""Times several builds of one program against the plain one, and checks that they agree.

A program prints a checksum on stdout and its kernel's seconds on stderr.
"""

import re
import resource
import subprocess
from pathlib import Path
from statistics import median

from corpus.tools import Failure

FLAGS = "-O3 -march=native"
POLLY = {
    "polly": ["-mllvm", "-polly"],
    "stripmine": ["-mllvm", "-polly", "-mllvm", "-polly-vectorizer=stripmine"],
}
PLAIN, BETTER_POLLY, EQOPT = "plain", "better", "eqopt"


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def execute(program: Path, arguments: list[str]) -> tuple[bytes, float]:
    """The checksum and the seconds."""
    result = subprocess.run([program, *arguments], capture_output=True, check=False)
    if result.returncode != 0:
        raise Failure(f"ended with status {result.returncode}")
    seconds = re.fullmatch(rb"\s*(\d+\.\d+)\s*", result.stderr)
    if not (result.stdout.strip() and seconds and float(seconds[1]) > 0):
        raise Failure("must print a checksum on stdout, and on stderr only its seconds, above zero")
    return result.stdout, float(seconds[1])


def all_times(builds: dict[str, Path], arguments: list[str], runs: int) -> dict[str, list[float]]:
    """The builds take turns, so that a slow spell of the machine falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in builds}
    checksums = set()
    for name in list(builds) * runs:
        try:
            checksum, seconds = execute(builds[name], arguments)
        except Failure as failure:
            raise Failure(f"the {name} build {failure}") from None
        checksums.add(checksum)
        if len(checksums) > 1:
            raise Failure(f"the checksum of the {name} build differs from the {PLAIN} one's")
        times[name].append(seconds)
    return times


def speedup(times: dict[str, list[float]], name: str) -> float:
    """The median over the turns."""
    return median(plain / own for plain, own in zip(times[PLAIN], times[name], strict=True))
