"""Counts the x86-64 instructions that llc-22 makes of each scalar operation, beside its price.

A count is the mean over the operation's samples. It leaves out the store and the return that every
sample has, and copies between registers, which depend on the code around. The status is 1 if a price
under `--cost size` is further than TOLERANCE from its count.
"""

import argparse
import re
import statistics
import sys
from dataclasses import dataclass

from corpus.tools import Failure, run

TOLERANCE = 0.5
INTEGERS = ("i32", "i64")
DIVISIONS = ("udiv", "sdiv", "urem", "srem")
DIVISORS = (3, 10, 1000)


@dataclass(frozen=True)
class Sample:
    """Instructions between `;` that compute `%r` from `%a`, `%b`, `%c` and the pointer `%p`."""

    body: str
    operands: str
    result: str
    # What of the body is not the operation in question, by the keys of its prices.
    less: tuple[str, ...] = ()
    loads: int = 0


def on(
    types: tuple[str, ...], *bodies: str, result: str = "T", less: tuple[str, ...] = ()
) -> list[Sample]:
    """Each body at each type, which it calls T."""
    return [
        Sample(body.replace("T", ty), ty, result.replace("T", ty), less, body.count("load"))
        for ty in types
        for body in bodies
    ]


def call(name: str, *operands: str, result: str = "T") -> str:
    typed = (operand if " " in operand else f"T {operand}" for operand in operands)
    return f"%r = call {result} @llvm.{name}({', '.join(typed)})"


def samples() -> dict[str, list[Sample]]:
    """By key of the cost file, each after those that it subtracts."""
    test = "%t = icmp ult T %a, %b; "
    table = {"icmp": on(INTEGERS, "%r = icmp ult T %a, %b", result="i1")}
    for op in ("add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", *DIVISIONS):
        table[op] = on(INTEGERS, f"%r = {op} T %a, %b")
    for op in DIVISIONS:
        table[f"{op}-by-constant"] = on(INTEGERS, *(f"%r = {op} T %a, {c}" for c in DIVISORS))
    for op in ("umin", "umax", "smin", "smax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"):
        table[op] = on(INTEGERS, call(op, "%a", "%b"))
    for op in ("ctpop", "bswap", "bitreverse"):
        table[op] = on(("i32",), call(op, "%a"))
    for op in ("abs", "ctlz", "cttz"):
        table[op] = on(INTEGERS, call(op, "%a", "i1 true"), call(op, "%a", "i1 false"))
    for op in ("fshl", "fshr"):
        table[op] = on(INTEGERS, call(op, "%a", "%b", "%c"))
    for op in ("ucmp", "scmp"):
        table[op] = on(INTEGERS, call(op, "%a", "%b", result="i8"), result="i8")
    table["select"] = on(INTEGERS, test + "%r = select i1 %t, T %b, T %c", less=("icmp",))
    table["trunc"] = on(("i64",), "%r = trunc T %a to i32", result="i32")
    for op in ("zext", "sext"):
        bodies = [f"%r = {op} T %a to i64", f"%l = load T, ptr %p; %r = {op} T %l to i64"]
        table[op] = on(("i8", "i16"), *bodies, result="i64")
    element = "%e = getelementptr i32, ptr %p, T {}; %r = load i32, ptr %e"
    table["getelementptr-by-constant"] = on(("i64",), element.format(5), result="i32")
    table["getelementptr"] = on(("i64",), "%r = getelementptr i32, ptr %p, T %a", result="ptr")

    # Surcharges.
    bodies = [f"%r = getelementptr [{size} x i8], ptr %p, T %a" for size in (16, 24, 56)]
    table["odd-scale"] = on(("i64",), *bodies, result="ptr", less=("getelementptr",))
    table["wide-constant"] = on(("i64",), "%r = xor T %a, 81985529216486895", less=("xor",))
    table["constant-in-register"] = [
        *on(INTEGERS, "%r = shl T 5, %a", less=("shl",)),
        *on(INTEGERS, "%r = sub T 5, %a", less=("sub",)),
        *on(INTEGERS, call("umin", "%a", "5"), less=("umin",)),
        *on(INTEGERS, test + "%r = select i1 %t, T 5, T %c", less=("icmp", "select")),
    ]
    bodies = [f"%t = icmp eq T %a, %b; %r = {op} i1 %t to T" for op in ("zext", "sext")]
    table["extend-bit"] = on(INTEGERS, *bodies, less=("icmp",))
    body = "%t = trunc T %a to i1; %r = select i1 %t, T %b, T %c"
    table["trunc-to-bit"] = on(INTEGERS, body, less=("select",))

    floats = ("float", "double")
    for op in ("fadd", "fsub", "fmul", "fdiv"):
        table[op] = on(floats, f"%r = {op} T %a, %b")
    table["fneg"] = on(floats, "%r = fneg T %a")
    table["fcmp"] = on(floats, "%r = fcmp ogt T %a, %b", "%r = fcmp oeq T %a, %b", result="i1")
    for op, count in (("fabs", 1), ("sqrt", 1), ("copysign", 2), ("fmuladd", 3)):
        table[op] = on(floats, call(op, *("%a", "%b", "%c")[:count]))
    for op in ("fptosi", "fptoui"):
        table[op] = on(floats, f"%r = {op} T %a to i32", result="i32")
    for op in ("sitofp", "uitofp"):
        table[op] = on(("i32",), f"%r = {op} T %a to double", result="double")
    return table


def instructions(sample: Sample) -> int:
    values = ", ".join(f"{sample.operands} %{name}" for name in "abc")
    body = sample.body.replace(";", "\n")
    function = f"define void @f({values}, ptr %p, ptr %out) {{\n{body}\n"
    function += f"store {sample.result} %r, ptr %out\nret void\n}}\n"
    assembly = run("llc-22", "-O2", "-mtriple=x86_64-linux-gnu", stdin=function.encode()).decode()
    lines = re.findall(r"^\t[a-z].*", assembly, re.MULTILINE)
    copies = [line for line in lines if re.match(r"\tmov([lq]|ap[sd])\t%\w+, %\w+", line)]
    return len(lines) - len(copies) - sample.loads - 2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eqopt", default="target/release/eqopt", help="the binary to check")
    costs = run(parser.parse_args().eqopt, "costs", "--cost", "size", "--mcpu", "x86-64")
    lines = costs.decode().split("[scalar]")[1].split("[")[0]
    prices = {key: float(price) for key, price in re.findall(r"(\S+) = (\S+)", lines)}
    counts: dict[str, float] = {}
    wrong = []
    print(f"{'':26}{'llc':>6}{'price':>7}")
    for key, cases in samples().items():
        each = (instructions(case) - sum(counts[part] for part in case.less) for case in cases)
        counts[key] = statistics.mean(each)
        price = prices[key if key in prices else key.removesuffix("-by-constant")]
        print(f"{key:26}{counts[key]:6.1f}{price:7.2f}")
        if abs(price - counts[key]) > TOLERANCE:
            wrong.append(key)
    print(f"off by more than {TOLERANCE}: {', '.join(wrong)}" if wrong else "all prices agree")
    return 1 if wrong else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(str(failure))
