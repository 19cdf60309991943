"""Running programs, and rebuilding a file only when it is out of date."""

import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from itertools import zip_longest
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).resolve().parent / "programs"


class Failure(Exception):
    """A command or a check failed. The message is for the user."""


def package_of(program: str) -> str | None:
    for line in (REPOSITORY / "scripts/packages.txt").read_text().splitlines():
        if not line.startswith("#") and program in line.split()[2:]:
            return line.split()[0]
    return None


def run(*command: str | Path, stdin: bytes = b"") -> bytes:
    """Runs a command that must succeed, and returns its standard output."""
    words = [str(word) for word in command]
    if not shutil.which(words[0]):
        package = package_of(words[0])
        advice = f": install the package {package}" if package else ""
        raise Failure(f"{words[0]} is missing{advice}")
    result = subprocess.run(words, input=stdin, capture_output=True, check=False)
    if result.returncode != 0:
        errors = result.stderr.decode(errors="replace")
        raise Failure(f"{shlex.join(words)}\nended with status {result.returncode}\n{errors}")
    return result.stdout


def refresh(target: Path, inputs: Sequence[Path], make: Callable[[Path], object]) -> Path:
    """Has `make` write `target` unless it is newer than `inputs`. Leaves no half-written file."""
    if not target.exists() or any(path.stat().st_mtime > target.stat().st_mtime for path in inputs):
        print(f"building {target.name}", file=sys.stderr)
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(target.name + ".partial")
        make(partial)
        partial.replace(target)
    return target


def require_same_text(before: bytes, after: bytes) -> None:
    for number, (old, new) in enumerate(zip_longest(before.split(b"\n"), after.split(b"\n")), 1):
        if old != new:
            raise Failure(f"line {number} changed from\n  {old!r}\nto\n  {new!r}")
