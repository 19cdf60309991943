"""Compares ways to lower AMDGPU shared variables, by what llc-22 makes of each kernel.

A cell is frame bytes / occupancy / table lookups / instructions. The last two count the kernel
and the functions that its code names, directly or through tables of functions.
"""

import argparse
import random
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from corpus.tools import REPOSITORY, Failure, run

STRATEGY = "-amdgpu-lower-module-lds-strategy="
LLVM_STRATEGIES = ["hybrid", "module", "table", "kernel"]
# The shipped rules that a column keeps besides `lds-kernel-address`.
KEPT_RULES = {
    "as module": ["lds-common-address"],
    "as table": ["lds-table"],
    "as kernel": [],
    "slots": ["lds-slot"],
}
AS_HYBRID, DEFAULT = "as hybrid", "eqopt"
LANGUAGES = {
    ".cl": "-target amdgcn-amd-amdhsa -mcpu={} -cl-std=CL2.0",
    ".hip": "-x hip --cuda-device-only --offload-arch={} -nogpuinc -fuse-cuid=none",
}
SYMBOL = re.compile(r"(?ms)^\t\.type\t([\w.$]+),@\w+(.*?)(?=^\t\.type\t|^\t\.amdgpu_metadata|\Z)")
REFERENCE = re.compile(r"([\w.$]+)@(?:gotpc)?rel32@lo|\.quad\t([\w.$]+)")


@dataclass
class Figures:
    frame: int
    # Unknown where llc leaves it to the linker.
    occupancy: str
    lookups: int
    instructions: int

    def __str__(self) -> str:
        return f"{self.frame}/{self.occupancy}/{self.lookups}/{self.instructions}"


def read_kernels(assembly: str) -> dict[str, Figures]:
    bodies = dict(SYMBOL.findall(assembly))
    kernels = {}
    for kernel, body in bodies.items():
        if frame := re.search(r"\.amdhsa_group_segment_fixed_size (\d+)", body):
            reached, pending = {}, [kernel]
            while pending:
                name = pending.pop()
                if name in bodies and name not in reached:
                    reached[name] = bodies[name]
                    pending += [code or data for code, data in REFERENCE.findall(bodies[name])]
            code = "".join(reached.values())
            occupancy = re.search(r"; Occupancy: (\d+)", body)
            kernels[kernel] = Figures(
                int(frame[1]),
                occupancy[1] if occupancy else "?",
                code.count("offset.table@rel32@lo"),
                len(re.findall(r"(?m)^\t[a-z]", code)),
            )
    return kernels


def measure(source: Path, eqopt: Path, cpu: str) -> dict[str, dict[str, Figures]]:
    """Each column's kernels. A column that cannot lower the module has none."""
    module = source.read_bytes()
    if source.suffix in LANGUAGES:
        flags = LANGUAGES[source.suffix].format(cpu).split()
        module = run("clang-22", *flags, "-nogpulib", "-O2", "-S", "-emit-llvm", "-o-", source)

    def compile_with(text: bytes, *flags: str) -> dict[str, Figures]:
        try:
            return read_kernels(run("llc-22", f"-mcpu={cpu}", *flags, stdin=text).decode())
        except Failure:
            return {}

    def lower_with(*flags: str | Path) -> dict[str, Figures]:
        try:
            text = run(eqopt, "-", "-S", "--mcpu", cpu, *flags, stdin=module)
        except Failure:
            return {}
        return compile_with(text) if b"ExplicitUse" in text else {}

    files = sorted((REPOSITORY / "rules/lds").glob("*.rules"))
    rules = re.findall(r"(?m)^\(refine (\S+)", "".join(file.read_text() for file in files))
    columns = {name: compile_with(module, STRATEGY + name) for name in LLVM_STRATEGIES}
    for name, kept in KEPT_RULES.items():
        others = [rule for rule in rules if rule not in ["lds-kernel-address", *kept]]
        columns[name] = lower_with("--rules", "lds", "--without", ",".join(others))
    columns[AS_HYBRID] = lower_with("--rules", REPOSITORY / "examples/lds/hybrid.rules")
    lowered = run(eqopt, "-", "-S", "--mcpu", cpu, "--rules", "lds", stdin=module)
    return columns | {DEFAULT: compile_with(lowered)}


def compare(sources: list[Path], eqopt: Path, cpu: str) -> None:
    names = [*LLVM_STRATEGIES, AS_HYBRID, *KEPT_RULES, DEFAULT]
    print(" " * 24, *(f"{name:>16}" for name in names))
    rows = []
    for source in sources:
        columns = measure(source, eqopt, cpu)
        print(source.name)
        for kernel in dict.fromkeys(kernel for column in columns.values() for kernel in column):
            rows.append({name: columns[name][kernel] for name in names if kernel in columns[name]})
            print(f"  {kernel:22}", *(f"{rows[-1].get(name, '-')!s:>16}" for name in names))
    print(f"\nTotals over the kernels that both the column and hybrid compile, of {len(rows)}:")
    for name in names:
        pairs = [(row[name], row["hybrid"]) for row in rows if name in row and "hybrid" in row]
        totals = [
            f"{field} {sum(getattr(ours, field) for ours, _ in pairs)}"
            f" (hybrid {sum(getattr(hybrid, field) for _, hybrid in pairs)})"
            for field in ["frame", "lookups", "instructions"]
        ]
        print(f"  {name:10} {len(pairs)} kernels:", ", ".join(totals))


def large_module(kernels: int) -> str:
    """Each kernel has nine arrays, and calls three of as many functions, which have one each."""
    chance = random.Random(0)
    lines = ['target triple = "amdgcn-amd-amdhsa"']

    def exchange(name: str) -> str:
        words = chance.choice([256, 512])
        lines.append(f"@{name} = internal addrspace(3) global [{words} x i32] poison")
        return f"""
  %{name}.own = getelementptr i32, ptr addrspace(3) @{name}, i32 %t
  store i32 %t, ptr addrspace(3) %{name}.own
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %{name}.first = load i32, ptr addrspace(3) @{name}
  store volatile i32 %{name}.first, ptr addrspace(1) %out"""

    start = "(ptr addrspace(1) %out) #0 {\n  %t = call i32 @llvm.amdgcn.workitem.id.x()"
    for index in range(kernels):
        body = exchange(f"shared{index}")
        lines.append(f"define internal void @f{index}{start}{body}\n  ret void\n}}")
        body = "".join(exchange(f"own{index}.{array}") for array in range(9))
        for callee in [index, *chance.sample(range(kernels), 2)]:
            body += f"\n  call void @f{callee}(ptr addrspace(1) %out)"
        lines.append(f"define amdgpu_kernel void @k{index}{start}{body}\n  ret void\n}}")
    lines.append('attributes #0 = { noinline "amdgpu-flat-work-group-size"="256,256" }')
    return "\n".join(lines)


def time_large_module(kernels: int, eqopt: Path, cpu: str) -> None:
    print(f"\nWall time for {kernels} kernels and {10 * kernels} variables:")
    with tempfile.TemporaryDirectory() as folder:
        module, output = Path(folder, "large.ll"), Path(folder, "output")
        module.write_text(large_module(kernels))
        commands: dict[str, list[str | Path]] = {
            "eqopt": [eqopt, "--rules", "lds", "--mcpu", cpu, "-j", "1"],
            "llc-22": ["llc-22", f"-mcpu={cpu}", "-filetype=obj"],
        }
        for name, command in commands.items():
            start = time.perf_counter()
            run(*command, module, "-o", output)
            print(f"  {name:8} {time.perf_counter() - start:.1f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", type=Path, help=".hip, .cl or .ll files, or folders of them")
    add("--eqopt", type=Path, default=REPOSITORY / "target/release/eqopt")
    add("--mcpu", default="gfx90a")
    add("--kernels", type=int, default=1000, help="in the timed module; 0 leaves it out")
    options = parser.parse_args()
    files = [file for path in options.cases for file in sorted(path.glob("*")) or [path]]
    try:
        if sources := [file for file in files if file.suffix in [*LANGUAGES, ".ll"]]:
            compare(sources, options.eqopt, options.mcpu)
        elif options.cases:
            raise Failure("found no .hip, .cl or .ll file")
        if options.kernels:
            time_large_module(options.kernels, options.eqopt, options.mcpu)
    except (Failure, OSError) as failure:
        raise SystemExit(failure) from None


if __name__ == "__main__":
    main()
