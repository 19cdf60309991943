"""Checks of the IR that eqopt writes. Each takes the names of the modules that it may use."""

import filecmp
import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from corpus.modules import Corpus
from corpus.tools import Failure, require_same_text, run

# With only this rule the scalar round does nothing but merge common subexpressions.
IDLE_RULE = "(refine never (xor (xor (xor ?a 12345) ?b) ?a) (xor ?b 12345))\n"
# Costs are sums of floats, which may be added in another order.
ROUNDING = 1e-9
# The modules whose changes go to the solver, and the share of those that it must prove.
SOLVED = ["zlib.prepared.bc", "lua.prepared.bc"]
LEAST_PROVED = 0.9


@dataclass(frozen=True)
class Cost:
    before: float
    after: float


@dataclass(frozen=True)
class Output:
    module: Path
    report: Path

    def scalar_costs(self) -> dict[str, Cost]:
        """Each function's cost before its first scalar round and after its last."""
        costs: dict[str, Cost] = {}
        for stage in json.loads(self.report.read_bytes())["rounds"]:
            for function in stage["functions"] if stage["family"] == "scalar" else []:
                earlier = costs.get(function["name"])
                before = earlier.before if earlier else function["cost_before"]
                costs[function["name"]] = Cost(before, function["cost_after"])
        return costs


class Trial:
    """One eqopt binary on the corpus. Its outputs go in `scratch` and are shared by the checks."""

    def __init__(self, corpus: Corpus, eqopt: Path, scratch: Path) -> None:
        self.corpus = corpus
        self.scratch = scratch
        self.eqopt = eqopt
        self._outputs: dict[tuple[Path, tuple[str, ...]], Output] = {}
        self.idle_rules = self.scratch / "idle.rules"
        self.idle_rules.write_text(IDLE_RULE)

    def optimize(self, module: Path, *options: str) -> Output:
        if (module, options) not in self._outputs:
            stem = f"{len(self._outputs)}-{module.stem}"
            output = Output(self.scratch / f"{stem}.bc", self.scratch / f"{stem}.json")
            run(self.eqopt, module, *options, "-o", output.module, "--report", output.report)
            self._outputs[module, options] = output
        return self._outputs[module, options]

    def optimized(self, module: Path, threads: int = 2) -> Path:
        """The module after the default rules."""
        return self.optimize(module, "-j", str(threads)).module

    def each(self, names: list[str], check: Callable[[Path], object]) -> None:
        """Runs `check` on each module, and reports all that fail."""
        if not names:
            raise Failure("no module is selected")
        failures = 0
        for name in names:
            try:
                check(self.corpus.module(name))
            except Failure as failure:
                print(f"{name}: {failure}", flush=True)
                failures += 1
        if failures:
            raise Failure(f"{failures} of {len(names)} modules")
        print(f"ok: {len(names)} of {len(names)} modules")


Step = Callable[[Trial, list[str]], None]


def build(trial: Trial, names: list[str]) -> None:
    """build the modules, which the other steps also do as they need them"""
    trial.each(names, lambda _: None)


def verify(trial: Trial, names: list[str]) -> None:
    """every module goes through, raw ones also with --prepare, and opt verifies the output"""

    def check(module: Path) -> None:
        outputs = [trial.optimized(module)]
        if module.name.endswith(".raw.bc"):
            outputs.append(trial.optimize(module, "--prepare").module)
        for output in outputs:
            # Without the last option, opt drops broken debug info and succeeds.
            flags = ["-passes=verify", "-disable-output", "-disable-auto-upgrade-debug-info"]
            run("opt-22", *flags, output)

    trial.each(names, check)


def proved(trial: Trial, names: list[str]) -> None:
    """in prepared zlib and Lua, --verify refutes nothing and proves 90% of the scalar changes"""

    def check(module: Path) -> None:
        report = trial.optimize(module, "--verify").report
        scalar = verdicts(report, "scalar")
        print(f"{module.name}: {scalar['proved']} of {scalar.total()} proved", flush=True)
        if verdicts(report)["refuted"] or scalar["proved"] < LEAST_PROVED * scalar.total():
            raise Failure(f"the verdicts are {dict(verdicts(report))}")

    trial.each([name for name in names if name in SOLVED], check)


def verdicts(report: Path, family: str | None = None) -> Counter[str]:
    """What --verify found in the rounds of one family, or of all."""
    counts: Counter[str] = Counter()
    for stage in json.loads(report.read_bytes())["rounds"]:
        if family in (None, stage["family"]):
            counts.update(stage.get("verification", {}))
    return counts


def unchanged(trial: Trial, names: list[str]) -> None:
    """with --rules none, the disassembly stays the same"""

    def check(module: Path) -> None:
        output = trial.optimize(module, "--rules", "none").module
        require_same_text(disassembly(module), disassembly(output))

    trial.each(names, check)


def disassembly(module: Path) -> bytes:
    text = run("llvm-dis-22", stdin=module.read_bytes())
    # These comments follow the order of use lists, which bitcode need not keep.
    text = re.sub(rb"; preds = .*", b"", text)
    # A ThinLTO summary is an index beside the module. Like opt, eqopt does not write one.
    return re.sub(rb"(?m)^\^\d+ = .*\n", b"", text).rstrip()


def threads(trial: Trial, names: list[str]) -> None:
    """one thread and two write the same bytes"""

    def check(module: Path) -> None:
        if not filecmp.cmp(trial.optimized(module, 1), trial.optimized(module, 2), shallow=False):
            raise Failure("the outputs of -j 1 and -j 2 differ")

    trial.each(names, check)


def cost(trial: Trial, names: list[str]) -> None:
    """no function's cost rises under the scalar rules, as reported or when read back"""

    def check(module: Path) -> None:
        output = trial.optimize(module, "--rules", "scalar")
        read_back = trial.optimize(output.module, "--rules", str(trial.idle_rules)).scalar_costs()
        dearer = []
        for name, reported in output.scalar_costs().items():
            after = max(reported.after, read_back.get(name, Cost(0, 0)).before)
            if is_cheaper(reported.before, after):
                dearer.append(f"{name} ({reported.before} to {after})")
        if dearer:
            raise Failure(f"{len(dearer)} functions got dearer, such as {', '.join(dearer[:5])}")

    trial.each(names, check)


def gains(trial: Trial, names: list[str]) -> None:
    """print how many functions the scalar rules make cheaper than merging subexpressions does"""

    def measure(module: Path) -> None:
        merged = trial.optimize(module, "--rules", str(trial.idle_rules)).scalar_costs()
        rewritten = trial.optimize(module, "--rules", "scalar").scalar_costs()
        cheaper = sum(
            is_cheaper(cost.after, merged[name].after if name in merged else cost.before)
            for name, cost in rewritten.items()
        )
        total = disassembly(module).count(b"\ndefine ")
        print(f"{module.name}: {cheaper} of {total} functions ({cheaper / total:.1%})")

    trial.each([name for name in names if name.split(".")[1] == "prepared"], measure)


def is_cheaper(cost: float, than: float) -> bool:
    return cost < than * (1 - ROUNDING)
