"""Times loop kernels under plain clang, Polly and eqopt, and prints the speed-ups.

Each C program prints a checksum on stdout and its kernel's seconds on stderr.
Options after `--` go to eqopt.
"""

import argparse
import hashlib
import json
import re
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import geometric_mean, median

from corpus.tools import REPOSITORY, Failure, run
from timing import BETTER_POLLY, EQOPT, FLAGS, PLAIN, POLLY, all_times, child_seconds, speedup

CLANG = "clang-22"
EQOPT_OPTIONS = ["--cost", "--rules", "--without"]
ASSEMBLY_FUNCTION = re.compile(r"(?ms)^(\w[\w.]*):\n\s*\.cfi_startproc(.*?)\.cfi_endproc")
IR_FUNCTION = re.compile(r"(?ms)^define [^@]*@([\w.]+)(.*?)^}")


@dataclass
class Build:
    program: Path
    # The assembly of each timed function.
    code: dict[str, str]


@dataclass
class Result:
    plain_seconds: float
    speedups: dict[str, float]
    same_code: set[str]
    optimizer_seconds: float
    notes: list[str]


def timed_functions(bodies: dict[str, str]) -> dict[str, list[str]]:
    """The words of `kernel` and of the functions that it uses, or else of every function."""
    pending = ["kernel"] if "kernel" in bodies else list(bodies)
    timed = {}
    while pending:
        name = pending.pop()
        if name in bodies and name not in timed:
            timed[name] = re.findall(r"[\w.]+|\S", bodies[name])
            pending += timed[name]
    if not timed:
        raise Failure("found no function in the compiler's output")
    return timed


def timed_code(assembly: str) -> dict[str, str]:
    """Leaves out comments and the names of local labels, which depend on other functions."""
    bodies = dict(ASSEMBLY_FUNCTION.findall(re.sub(r"[ \t]*#.*", "", assembly)))
    code = {}
    for name, words in timed_functions(bodies).items():
        labels = dict.fromkeys(word for word in words if word.startswith(".L"))
        numbered = {label: f".L{number}" for number, label in enumerate(labels)}
        code[name] = " ".join(numbered.get(word, word) for word in words)
    return code


def loop_notes(report: Path, module: Path) -> list[str]:
    """What eqopt said of the timed loops."""
    text = run("llvm-dis-22", module, "-o", "-").decode()
    timed = timed_functions(dict(IR_FUNCTION.findall(text)))
    return [
        f"{note['function']}: {note['message']}"
        for round_ in json.loads(report.read_text())["rounds"]
        for note in round_["notes"]
        if round_["family"] == "loops" and note["function"] in timed
    ]


def build(source: Path, flags: list[str], stem: Path) -> Build:
    """Reuses the files at `stem`, if there are any."""
    assembly, program = stem.with_suffix(".s"), stem.with_suffix(".exe")
    if not program.exists():
        # Built aside and then moved, so that runs may share the cache or be interrupted.
        stem.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=stem.parent) as folder:
            new_assembly, new_program = Path(folder, "new.s"), Path(folder, "new")
            run(CLANG, *flags, "-S", source, "-o", new_assembly)
            run(CLANG, new_assembly, "-lm", "-o", new_program)
            new_assembly.replace(assembly)
            new_program.replace(program)
    return Build(program, timed_code(assembly.read_text()))


@cache
def compiler_identity(flags: str) -> bytes:
    """The predefined macros, which name the compiler's version and this CPU's features."""
    return run(CLANG, *flags.split(), "-E", "-dM", "-x", "c", "-")


def build_baselines(source: Path, arguments: argparse.Namespace) -> dict[str, Build]:
    common = arguments.flags.split()
    text = compiler_identity(arguments.flags) + run(CLANG, *common, "-E", "-P", source)
    builds = {}
    for name, flags in {PLAIN: [], **({} if arguments.no_polly else POLLY)}.items():
        digest = hashlib.sha256(text + " ".join(common + flags).encode()).hexdigest()
        builds[name] = build(source, common + flags, arguments.cache.resolve() / digest[:24])
    return builds


def measure(
    source: Path, arguments: argparse.Namespace, options: list[str], folder: Path
) -> Result:
    builds = build_baselines(source, arguments)
    raw, optimized, report = folder / "raw.bc", folder / "out.bc", folder / "report.json"
    flags = arguments.flags.split()
    run(CLANG, *flags, "-Xclang", "-disable-llvm-passes", "-c", "-emit-llvm", source, "-o", raw)
    start = child_seconds()
    run(arguments.eqopt, raw, "--prepare", *options, "-o", optimized, "--report", report)
    optimizer_seconds = child_seconds() - start
    builds[EQOPT] = build(optimized, flags, folder / "out")

    programs = {name: builds[name].program for name in builds}
    times = all_times(programs, ["tiny"] if arguments.tiny else [], arguments.runs)
    same = {name for name in builds if builds[name].code == builds[PLAIN].code}
    speedups = {name: 1.0 if name in same else speedup(times, name) for name in times}
    if not arguments.no_polly:
        speedups[BETTER_POLLY] = max(speedups[name] for name in POLLY)
    notes = loop_notes(report, raw) if arguments.verbose else []
    return Result(median(times[PLAIN]), speedups, same, optimizer_seconds, notes)


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    """The script's arguments, and the options for eqopt."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("kernels", nargs="*", type=Path, help="C files or folders (default: benches/loops)")
    add("--eqopt", default=REPOSITORY / "target/release/eqopt", metavar="PATH")
    add("--runs", type=int, default=5, metavar="N", help="the median of N pairs (default: 5)")
    add("--flags", default=FLAGS, help=f"for clang, as in --flags=-O2 (default: {FLAGS})")
    add("--no-polly", action="store_true", help="leave Polly out")
    add("--tiny", action="store_true", help="pass `tiny` to each program, for trip counts 2 to 5")
    add("--verbose", action="store_true", help="print eqopt's notes on loops")
    add("--cache", type=Path, default=REPOSITORY / "target/bench-loops", help="for the baselines")
    for option in EQOPT_OPTIONS:
        add(option, help="passed to eqopt")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    arguments, options = parser.parse_intermixed_args(words[:split]), words[split + 1 :]
    for option in EQOPT_OPTIONS:
        if value := getattr(arguments, option.removeprefix("--")):
            options += [option, value]
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    arguments.sources = []
    for path in arguments.kernels or [REPOSITORY / "benches/loops"]:
        found = [path] if path.is_file() else sorted(path.glob("*.c"))
        if not found:
            parser.error(f"{path} is neither a file nor a folder with C files")
        arguments.sources += found
    return arguments, options


def main() -> int:
    arguments, options = parse_arguments()
    columns = [EQOPT] if arguments.no_polly else [*POLLY, BETTER_POLLY, EQOPT]
    width = max(14, *(len(source.stem) for source in arguments.sources))

    def print_row(label: str, *cells: str) -> None:
        print((label.ljust(width) + "".join(cell.rjust(11) for cell in cells)).rstrip(), flush=True)

    print(f"Speed-ups over {arguments.flags}, median of {arguments.runs}; = marks the same code.")
    print_row("kernel", f"{PLAIN} s", *columns, "optimizer")
    results = []
    for source in arguments.sources:
        try:
            with tempfile.TemporaryDirectory() as folder:
                result = measure(source, arguments, options, Path(folder))
        except Failure as failure:
            print_row(source.stem, "FAILED", f"  {failure}")
            continue
        results.append(result)
        cells = [
            f"{'=' * (name in result.same_code)}{result.speedups[name]:.2f}" for name in columns
        ]
        spent = f"{result.optimizer_seconds:.2f} s"
        print_row(source.stem, f"{result.plain_seconds:.4f}", *cells, spent)
        for note in result.notes:
            print(f"    {note}")
    if failed := len(arguments.sources) - len(results):
        print(f"{failed} of {len(arguments.sources)} kernels failed", file=sys.stderr)
        return 1

    speedups = {name: [result.speedups[name] for result in results] for name in columns}
    means = {name: geometric_mean(speedups[name]) for name in columns}
    print_row("geometric mean", "", *(f"{means[name]:.2f}" for name in columns))
    print_row("least", "", *(f"{min(speedups[name]):.2f}" for name in columns))
    if not arguments.no_polly:
        ratio = means[EQOPT] / means[BETTER_POLLY]
        print(f"eqopt over Polly's better setting for each kernel: {ratio:.2f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
