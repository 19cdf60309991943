"""Compares what is left of OpenMP globalization after LLVM alone, and after eqopt and then LLVM.

Sites are calls of the runtime's allocator. Bytes are those of all static shared variables in the module,
without padding and without the buffer that clang adds for reductions. Times are those that the
globalize round and the openmp-opt pass report for themselves on the same prepared module.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path

from corpus.tools import REPOSITORY, Failure, run

TARGETS = {"sm_90": ["--cuda-feature=+ptx80"], "gfx90a": []}
FRONT_END = "-fopenmp --offload-device-only -nogpulib -nogpuinc -O3 -Xclang -disable-llvm-passes"
SHARED_VARIABLE = re.compile(r"(?m)^(@\S+) = .*addrspace\(3\) global (.*) (?:poison|undef)\b")
# The pass's row of -time-passes, whose last column is wall time.
PASS_TIME = re.compile(r"([\d.]+) \( *[\d.]+%\) +OpenMPOptPass")
COLUMNS = ["clang", "LLVM", "eqopt", "LLVM", "eqopt", "LLVM", "eqopt"]
RUNS = 3


def sites(module: bytes) -> int:
    return len(re.findall(rb"call .*@__kmpc_alloc_shared\(", module))


def shared_bytes(module: bytes) -> int:
    """Has LLVM fold the size of a packed struct of all the variables."""
    text = module.decode()
    types = [ty for name, ty in SHARED_VARIABLE.findall(text) if "data_transfer" not in name]
    question = [
        *re.findall(r"(?m)^(?:target datalayout.*|%.* = type .*)", text),
        "define i64 @size() {",
        f"%end = getelementptr <{{ {', '.join(types)} }}>, ptr null, i32 1",
        "%size = ptrtoint ptr %end to i64",
        "ret i64 %size }",
    ]
    answer = run("opt-22", "-S", "-passes=instcombine", stdin="\n".join(question).encode())
    return int(re.findall(rb"ret i64 (\d+)", answer)[0])


def milliseconds(prepared: bytes, eqopt: Path) -> tuple[float, float]:
    """The time of one run of LLVM's pass, and of one of eqopt's round."""
    with tempfile.TemporaryDirectory() as folder:
        times, report = Path(folder, "times"), Path(folder, "report")
        timing = ["-time-passes", f"-info-output-file={times}", "-disable-output"]
        run("opt-22", "-passes=openmp-opt", *timing, stdin=prepared)
        run(eqopt, "-", "-S", "--rules", "globalize", "-j", "1", "--report", report, stdin=prepared)
        llvms = 1000 * sum(map(float, PASS_TIME.findall(times.read_text())))
        return llvms, sum(each["ms"] for each in json.loads(report.read_text())["rounds"])


def measure(source: Path, eqopt: Path, target: str) -> list[float]:
    module = source.read_bytes()
    if source.suffix != ".ll":
        flags = [*FRONT_END.split(), f"--offload-arch={target}", *TARGETS[target]]
        module = run("clang-22", *flags, "-S", "-emit-llvm", "-o-", source)
    prepared, optimized = (
        run(eqopt, "-", "-S", "--prepare", "--rules", rules, stdin=module)
        for rules in ["none", "globalize"]
    )
    ends = [run("opt-22", "-O3", "-S", stdin=start) for start in [module, optimized]]
    times = zip(*(milliseconds(prepared, eqopt) for _ in range(RUNS)), strict=True)
    return [sites(module), *map(sites, ends), *map(shared_bytes, ends), *map(min, times)]


def print_row(name: str, row: list[float]) -> None:
    counts, times = row[:-2], row[-2:]
    print(f"{name:24}", *(f"{n:7}" for n in counts), *(f"{t:7.1f}" for t in times), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="+", type=Path, help=".c, .cpp or .ll files, or folders of them")
    add("--eqopt", type=Path, default=REPOSITORY / "target/release/eqopt")
    add("--target", choices=TARGETS, default="sm_90")
    options = parser.parse_args()
    files = [file for path in options.cases for file in sorted(path.glob("*")) or [path]]
    sources = [file for file in files if file.suffix in [".c", ".cpp", ".ll"]]
    if not sources:
        raise SystemExit("found no .c, .cpp or .ll file")
    print(f"{'':24} {'sites':>23} {'shared bytes':>15} {'milliseconds':>15}")
    print(" " * 24, *(f"{name:>7}" for name in COLUMNS))
    rows = []
    try:
        for source in sources:
            rows.append(measure(source, options.eqopt, options.target))
            print_row(source.name, rows[-1])
    except (Failure, OSError) as failure:
        raise SystemExit(failure) from None
    print_row("total", [sum(column) for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
