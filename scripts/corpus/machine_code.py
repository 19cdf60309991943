"""What eqopt leaves of the x86-64 code for modules that LLVM has finished with."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from corpus.checks import Trial, disassembly
from corpus.modules import HELD_OUT
from corpus.tools import Failure, run

# Whatever one more round of LLVM's own clean-up finds is not eqopt's gain.
CONTROL = "gvn,instcombine<no-verify-fixpoint>,early-cse"
LEAST_GAIN = 0.0015
GOALS = ("speed", "size")


def machine_instructions(module: Path) -> Counter[str]:
    """By function."""
    assembly = run("llc-22", "-O2", module, "-o", "-").decode(errors="replace")
    functions = (part.partition("\n") for part in assembly.split("# -- Begin function ")[1:])
    return Counter({name: len(re.findall(r"(?m)^\t[a-z]", body)) for name, _, body in functions})


def counts(module: Path) -> tuple[Counter[str], int]:
    """Machine instructions by function, and IR instructions."""
    return machine_instructions(module), len(re.findall(rb"(?m)^  [%a-z]", disassembly(module)))


def compare(before: Path, afters: list[Path]) -> list[Counter[str]]:
    """A row of figures for each of `afters`."""
    with ThreadPoolExecutor() as pool:
        (old, old_ir), *results = pool.map(counts, [before, *afters])
    return [
        Counter(
            machine=old.total(),
            machine_saved=old.total() - new.total(),
            ir=old_ir,
            ir_saved=old_ir - new_ir,
            shrink=len(old - new),
            grow=len(new - old),
        )
        for new, new_ir in results
    ]


def show(title: str, row: Counter[str]) -> None:
    parts = [
        f"{label} {row[key]:7} {-row[f'{key}_saved']:+6} ({-row[f'{key}_saved'] / row[key]:+.2%})"
        for label, key in (("x86-64", "machine"), ("IR", "ir"))
    ]
    print(f"{title:20}{'   '.join(parts)}   {row['shrink']} functions shrink, {row['grow']} grow")


def code(trial: Trial, names: list[str]) -> None:
    """after -O2 and one more clean-up by LLVM, no module's x86-64 code grows, and all shrink by 0.15%"""
    rows: dict[str, dict[str, Counter[str]]] = {goal: {} for goal in GOALS}

    def measure(module: Path) -> None:
        control = trial.scratch / f"control-{module.name}"
        run("opt-22", f"-passes={CONTROL}", module, "-o", control)
        outputs = [trial.optimize(control, "--cost", goal).module for goal in GOALS]
        for goal, row in zip(GOALS, compare(control, outputs), strict=True):
            rows[goal][module.name.split(".")[0]] = row

    trial.each([name for name in names if name.split(".")[1] == "O2"], measure)
    faults = []
    for goal, projects in rows.items():
        print(f"--cost {goal}")
        total = sum_of([row for project, row in projects.items() if project not in HELD_OUT])
        held_out = [row for project, row in projects.items() if project in HELD_OUT]
        for title, row in [
            *projects.items(),
            ("all but held out", total),
            ("held out", sum_of(held_out)),
        ]:
            if row:
                show(title, row)
        faults += [f"{name} grows" for name, row in projects.items() if row["machine_saved"] < 0]
        if total["machine_saved"] < LEAST_GAIN * total["machine"]:
            faults.append(f"--cost {goal} saves less than {LEAST_GAIN:.2%}")
    if faults:
        raise Failure("; ".join(faults))


def sum_of(rows: list[Counter[str]]) -> Counter[str]:
    # Unlike `+`, this keeps a negative sum.
    total: Counter[str] = Counter()
    for row in rows:
        total.update(row)
    return total
