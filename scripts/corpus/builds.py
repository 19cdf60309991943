"""Builds Lua and zlib by their own build files, with and without the pass plugin."""

import filecmp
import os
import resource
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from corpus.checks import Trial
from corpus.sources import release_archive, unpack
from corpus.tools import PROGRAMS, Failure, require_same_text, run
from corpus.workloads import ARGUMENTS, TIME_LIMIT

BUILDS = 3
# The most by which the plugin may multiply the CPU time of a build.
MOST_GROWTH = 1.15


@dataclass(frozen=True)
class Project:
    package: str
    # A shell command. Only $CC differs between the builds.
    build: str
    headers: str
    library: str


PROJECTS = {
    "lua": Project("lua5.4", 'make -C src liblua.a CC="$CC -std=gnu99"', "src", "src/liblua.a"),
    "zlib": Project("zlib", "./configure --static && make libz.a", ".", "libz.a"),
}


def plugin(trial: Trial, names: list[str]) -> None:
    """Lua and zlib, built with the plugin, give the same results and take little longer"""
    flag = f"-fpass-plugin={trial.eqopt.with_name('libeqopt_plugin.so')}"
    for name in sorted(PROJECTS.keys() & {name.split(".")[0] for name in names}):
        project, times = PROJECTS[name], []
        # The crates lack the build files.
        archive = release_archive(project.package, trial.corpus.folder / "releases")
        # The two builds of a pair take turns on one core, so a change in load falls on both alike.
        with ProcessPoolExecutor(2) as pool:
            for number in range(BUILDS):
                compilers = ["clang-22", f"clang-22 {flag}"]
                folders = [
                    trial.scratch / f"{name}-{kind}-{number}" for kind in ["plain", "plugin"]
                ]
                times.append(list(pool.map(partial(build, archive, project), compilers, folders)))
        plain, first, again = (
            trial.scratch / f"{name}-{build}" for build in ["plain-0", "plugin-0", "plugin-1"]
        )
        growth = median(ours / theirs for theirs, ours in times)
        seconds = median(theirs for theirs, _ in times)
        print(f"{name}: {seconds:.1f} s of CPU time, and {growth:.3f} times that")
        library = project.library
        if filecmp.cmp(plain / library, first / library, shallow=False):
            raise Failure(f"the plugin changed nothing in {name}")
        if not filecmp.cmp(first / library, again / library, shallow=False):
            raise Failure(f"two builds of {name} differ")
        require_same_text(workload(name, plain), workload(name, first))
        if growth > MOST_GROWTH:
            raise Failure(f"{name} takes over {MOST_GROWTH} times as long to build with the plugin")


def build(archive: Path, project: Project, compiler: str, folder: Path) -> float:
    """Builds in a fresh `folder`, on the first core, and returns the CPU time."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    unpack(archive, folder)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run("env", "-C", folder, f"CC={compiler}", "sh", "-c", project.build)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime) - (before.ru_utime + before.ru_stime)


def workload(name: str, folder: Path) -> bytes:
    project, program = PROJECTS[name], folder / "workload"
    inputs = [PROGRAMS / f"{name}.c", folder / project.library]
    run("clang-22", "-I", folder / project.headers, *inputs, "-lm", "-o", program)
    return run("timeout", TIME_LIMIT, program, *ARGUMENTS[name])
