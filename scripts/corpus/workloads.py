"""Builds SQLite, Lua and zlib into programs, with and without eqopt, and runs them."""

import resource
from pathlib import Path

from corpus.checks import Trial
from corpus.tools import PROGRAMS, Failure, refresh, require_same_text, run

# Each project's driver is programs/PROJECT.c, and takes these arguments.
ARGUMENTS: dict[str, list[Path]] = {
    "sqlite": [PROGRAMS / "workload.sql"],
    "lua": [PROGRAMS / "workload.lua"],
    "zlib": [],
}
TIMED_RUNS = 7
# Turns a miscompiled loop into a failure rather than a hang.
TIME_LIMIT = "600s"


def same_results(trial: Trial, names: list[str]) -> None:
    """SQLite, Lua and zlib give the same results at clang -O0, which runs eqopt's code as it is"""

    def check(module: Path) -> None:
        require_same_output(module, *build_both(trial, module, "-O0"))

    trial.each(runnable(names, ["prepared", "O2"]), check)


def compare(trial: Trial, names: list[str]) -> None:
    """they do at clang -O2 too; print the size and CPU time with eqopt over that without"""

    def check(module: Path) -> None:
        plain, optimized = build_both(trial, module, "-O2")
        require_same_output(module, plain, optimized)
        # Alternating the two spreads a change in load over both.
        pairs = [(cpu_time(module, plain), cpu_time(module, optimized)) for _ in range(TIMED_RUNS)]
        time = min(after for _, after in pairs) / min(before for before, _ in pairs)
        ratios = [after / before for before, after in pairs]
        print(
            f"{module.name}: size {size(optimized) / size(plain):.4f},"
            f" CPU time {time:.3f} (best of {TIMED_RUNS};"
            f" single pairs give {min(ratios):.3f} to {max(ratios):.3f})"
        )

    trial.each(runnable(names, ["prepared"]), check)


def runnable(names: list[str], forms: list[str]) -> list[str]:
    wanted = {f"{project}.{form}.bc" for project in ARGUMENTS for form in forms}
    return [name for name in names if name in wanted]


def project_of(module: Path) -> str:
    return module.name.split(".")[0]


def build_both(trial: Trial, module: Path, level: str) -> tuple[Path, Path]:
    """The programs built from `module` without eqopt, which is kept between runs, and with it."""
    driver = PROGRAMS / f"{project_of(module)}.c"
    headers = trial.corpus.source_folder(project_of(module))

    def link(library: Path, program: Path) -> Path:
        run("clang-22", level, "-I", headers, driver, library, "-lm", "-o", program)
        return program

    name = module.stem + level
    plain = trial.corpus.folder / "programs" / name
    refresh(plain, [module, driver], lambda program: link(module, program))
    return plain, link(trial.optimized(module), trial.scratch / name)


def output_of(module: Path, program: Path) -> bytes:
    return run("timeout", TIME_LIMIT, program, *ARGUMENTS[project_of(module)])


def require_same_output(module: Path, plain: Path, optimized: Path) -> None:
    expected, actual = output_of(module, plain), output_of(module, optimized)
    if not expected:
        raise Failure("the workload printed nothing")
    require_same_text(expected, actual)


def cpu_time(module: Path, program: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output_of(module, program)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime) - (before.ru_utime + before.ru_stime)


def size(program: Path) -> int:
    """Bytes of code and initialized data."""
    text, data, *_ = run("llvm-size-22", program).splitlines()[1].split()
    return int(text) + int(data)
