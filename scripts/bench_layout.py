"""Runs CUDA kernels on an NVIDIA GPU with and without eqopt, checks their results and times them.

A case is a .cu file with one kernel `(in, out, n)` and a comment such as `Block 32 x 8, n = 32.`
It may also name its `4096 bytes of dynamic shared memory`. eqopt builds it twice: with the block's
shape declared, and with the shape inferred.
"""

import argparse
import hashlib
import json
import random
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import geometric_mean, median

from corpus.tools import REPOSITORY, Failure, run
from cuda_driver import REGISTERS, STATIC_SHARED_BYTES, Gpu
from timing import PLAIN, speedup

FLAGS = "-x cuda --cuda-device-only --cuda-feature=+ptx80 -nogpulib -nogpuinc -O3 -S -o-"
SHAPE = re.compile(r"Block (\d+(?: x \d+){0,2}), n = (\d+)")
DYNAMIC = re.compile(r"(\d+) bytes of dynamic shared memory")
CASE_WORDS = 1 << 16
FORMATS = {"u8": "B", "u16": "H", "u32": "I", "u64": "Q", "f32": "f", "f64": "d"}
FORMATS |= {"i8": "b", "i16": "h", "i32": "i", "i64": "q"}
# A prime, so that the rows of a matrix differ.
PATTERN_LENGTH = 65521
# The plain build takes a second turn under this name, which shows the noise.
AGAIN = "plain again"
TURN_SECONDS, MAX_REPEATS = 0.003, 200
# A smaller change counts as neither a win nor a loss, however low the noise is.
LEAST_CHANGE = 0.02


@dataclass
class Scalar:
    type: str
    value: float


@dataclass
class Buffer:
    """A pointer to `count` random numbers from `low` to `high`."""

    type: str
    count: int
    low: float
    high: float

    def size(self) -> int:
        return self.count * struct.calcsize(FORMATS[self.type])

    def pattern(self, seed: int) -> bytes:
        chance, length = random.Random(seed), min(self.count, PATTERN_LENGTH)
        if self.type.startswith("f"):
            numbers = [chance.uniform(self.low, self.high) for _ in range(length)]
        else:
            numbers = [chance.randint(int(self.low), int(self.high)) for _ in range(length)]
        return struct.pack(f"{length}{FORMATS[self.type]}", *numbers)


@dataclass
class Launch:
    """What a saved JSON file holds. Shapes have three numbers."""

    kernel: str
    # Each build's PTX file, beside the JSON file. One is named `plain`.
    builds: dict[str, str]
    block: list[int]
    grid: list[int]
    # Smaller than `grid` where blocks would race for the outputs.
    check_grid: list[int]
    dynamic_bytes: int
    arguments: list[Scalar | Buffer]


@dataclass
class Outcome:
    # Registers and static shared bytes of the plain build, and of those whose code differs.
    resources: dict[str, str] = field(default_factory=dict)
    times: dict[str, list[float]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def read_launch(file: Path) -> Launch:
    try:
        fields = json.loads(file.read_text())
        arguments = [
            (Scalar if "value" in item else Buffer)(**item) for item in fields["arguments"]
        ]
        launch = Launch(**fields | {"arguments": arguments})
    except (ValueError, KeyError, TypeError) as error:
        raise Failure(f"{file} describes no launch: {error!r}") from None
    if PLAIN not in launch.builds:
        raise Failure(f"{file} has no build named {PLAIN}")
    if any(len(shape) != 3 for shape in [launch.block, launch.grid, launch.check_grid]):
        raise Failure(f"{file} must give three numbers for each shape")
    if any(argument.type not in FORMATS for argument in launch.arguments):
        raise Failure(f"{file} may use only the types {', '.join(FORMATS)}")
    return launch


def save_case(source: Path, folder: Path, plugin: Path, arch: str, blocks: int) -> None:
    text = source.read_text()
    if not (comment := SHAPE.search(text)):
        raise Failure(f"{source} needs a comment such as `// Block 32 x 8, n = 32.`")
    shape = comment[1].split(" x ")
    inferred = [f"-fpass-plugin={plugin}"]
    declared = [*inferred, f"-mllvm=-eqopt-block-shape={'x'.join(shape)}"]
    builds = {}
    for name, flags in {PLAIN: [], "declared": declared, "inferred": inferred}.items():
        builds[name] = f"{source.stem}.{name}.ptx"
        ptx = run("clang-22", *FLAGS.split(), f"--offload-arch={arch}", *flags, source)
        (folder / builds[name]).write_bytes(ptx)
    kernels = re.findall(r"\.entry ([\w$]+)", (folder / builds[PLAIN]).read_text())
    if len(kernels) != 1:
        raise Failure(f"{source} must have one kernel, not {len(kernels)}")
    words = Buffer("u32", CASE_WORDS, 0, 2**32 - 1)
    dynamic = DYNAMIC.search(text)
    launch = Launch(
        kernel=kernels[0],
        builds=builds,
        block=[*map(int, shape), 1, 1][:3],
        grid=[blocks, 1, 1],
        # The cases ignore the block's id, so all blocks write the same outputs.
        check_grid=[1, 1, 1],
        dynamic_bytes=int(dynamic[1]) if dynamic else 0,
        arguments=[words, words, Scalar("u32", int(comment[2]))],
    )
    (folder / f"{source.stem}.json").write_text(json.dumps(asdict(launch), indent=2) + "\n")


def save(cases: list[Path], folder: Path, plugin: Path, arch: str, blocks: int) -> None:
    sources = []
    for path in cases:
        if not (found := [path] if path.is_file() else sorted(path.glob("*.cu"))):
            raise Failure(f"found no .cu file in {path}")
        sources += found
    if len({source.stem for source in sources}) < len(sources):
        raise Failure("two cases have the same name")
    if not plugin.is_file():
        raise Failure(f"{plugin} is missing: build it, or name another with --plugin")
    folder.mkdir(parents=True, exist_ok=True)
    for source in sources:
        save_case(source, folder, plugin.resolve(), arch, blocks)


def code_of(ptx: bytes) -> list[bytes]:
    return re.sub(rb"//.*", b"", ptx).split()


def measure(file: Path, runs: int) -> Outcome:
    launch, gpu, outcome = read_launch(file), Gpu(), Outcome()
    gpu.claim()
    arguments, buffers = [], []
    for position, argument in enumerate(launch.arguments):
        if isinstance(argument, Buffer):
            address = gpu.allocate(argument.size())
            buffers.append((address, argument.size(), argument.pattern(position)))
            arguments.append(struct.pack("Q", address))
        else:
            arguments.append(struct.pack(FORMATS[argument.type], argument.value))

    def refill() -> None:
        for buffer in buffers:
            gpu.fill(*buffer)

    def results(start: Callable[[], None]) -> list[bytes]:
        refill()
        start()
        gpu.wait()
        return [hashlib.sha256(gpu.read(address, size)).digest() for address, size, _ in buffers]

    texts = {name: (file.parent / ptx).read_bytes() for name, ptx in launch.builds.items()}
    changed = [name for name in texts if code_of(texts[name]) != code_of(texts[PLAIN])]
    timed, expected = {}, None
    for name in [PLAIN, *changed]:
        try:
            kernel = gpu.load(texts[name], launch.kernel, launch.dynamic_bytes)
            check, timed[name] = (
                gpu.launcher(kernel, grid, launch.block, launch.dynamic_bytes, arguments)
                for grid in [launch.check_grid, launch.grid]
            )
            found = results(check)
            if name == PLAIN and found == results(check):
                expected = found
            elif name == PLAIN:
                outcome.problems.append("not checked: two runs of the plain build differ")
            elif expected is not None and found != expected:
                outcome.problems.append(f"the results of the {name} build differ")
        except Failure as failure:
            raise Failure(f"the {name} build failed: {failure}") from None
        figures = [gpu.attribute(kernel, which) for which in [REGISTERS, STATIC_SHARED_BYTES]]
        outcome.resources[name] = "/".join(map(str, figures))
    if changed:
        timed[AGAIN] = timed[PLAIN]
        estimate = max(gpu.seconds(timed[PLAIN], 1), TURN_SECONDS / MAX_REPEATS)
        repeats = max(1, round(TURN_SECONDS / estimate))
        # The builds take turns, so that a change of clock falls on all alike.
        for name in list(timed) * (runs + 1):
            # A kernel that works in place would drift towards infinities.
            refill()
            outcome.times.setdefault(name, []).append(gpu.seconds(timed[name], repeats))
        # The first turn only warms the GPU up.
        outcome.times = {name: times[1:] for name, times in outcome.times.items()}
    return outcome


def measure_apart(file: Path, runs: int, timeout: float) -> Outcome:
    """Uses a new process, since a fault makes all later calls of the driver fail."""
    command = [sys.executable, __file__, f"--measure={file}", f"--runs={runs}"]
    try:
        result = subprocess.run(
            command, capture_output=True, text=True, timeout=timeout, check=False
        )
    except subprocess.TimeoutExpired:
        return Outcome(problems=[f"did not end in {timeout:g} s"])
    if result.returncode != 0:
        return Outcome(problems=[result.stderr.strip() or f"ended with status {result.returncode}"])
    return Outcome(**json.loads(result.stdout))


def compare(folder: Path, gpu: str, runs: int, timeout: float) -> None:
    launches = {file: read_launch(file) for file in sorted(folder.glob("*.json"))}
    if not launches:
        raise Failure(f"found no .json file in {folder}")
    names = dict.fromkeys(name for launch in launches.values() for name in launch.builds)
    # Each speedup, and the change that it must exceed to count.
    speedups: dict[str, list[tuple[float, float]]] = {name: [] for name in names if name != PLAIN}
    width = max(len(file.stem) for file in launches)
    print(f"{gpu}, medians of {runs} turns. After each figure: registers/static shared bytes.")
    print(" " * width, *(f"{name:>22}" for name in [PLAIN, *speedups]), f"{'noise':>7}")
    failed = 0
    for file, launch in launches.items():
        outcome = measure_apart(file, runs, timeout)
        times, resources = outcome.times, outcome.resources
        noise = abs(speedup(times, AGAIN) - 1) if times else 0
        plain = f"{median(times[PLAIN]) * 1e6:.1f} us" if times else "not timed"
        cells = [f"{plain} {resources[PLAIN]:>9}" if resources else "-"]
        for name, found in speedups.items():
            if name in times:
                cells.append(f"{speedup(times, name):.2f}x {resources[name]:>9}")
                if not outcome.problems:
                    found.append((speedup(times, name), max(noise, LEAST_CHANGE)))
            else:
                cells.append("same code" if resources and name in launch.builds else "-")
        print(f"{file.stem:{width}}", *(f"{cell:>22}" for cell in cells), end=" ")
        print(f"{noise:7.1%}" if times else "", *outcome.problems, sep="\n  ", flush=True)
        failed += bool(outcome.problems)
    print()
    for name, found in speedups.items():
        if ratios := [ratio for ratio, _ in found]:
            faster = sum(ratio > 1 + margin for ratio, margin in found)
            slower = sum(ratio < 1 - margin for ratio, margin in found)
            print(
                f"{name}: {len(found)} changed and checked, {faster} faster, {slower} slower;"
                f" {min(ratios):.2f}x to {max(ratios):.2f}x,"
                f" geometric mean {geometric_mean(ratios):.2f}x"
            )
    if failed:
        raise Failure(f"{failed} of {len(launches)} kernels failed")
    print("All results are identical.")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add, step = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("cases", nargs="*", type=Path, help=".cu files, or folders of them")
    add("--plugin", type=Path, default=REPOSITORY / "target/release/libeqopt_plugin.so")
    add("--arch", default="sm_90", help="the oldest GPU that the PTX is to run on")
    add("--blocks", type=positive, default=65536, help="in a timed launch of a case")
    add("--runs", type=positive, default=21, help="timed turns of each build")
    add("--timeout", type=positive, default=60, help="seconds for all builds of one kernel")
    step("--save", type=Path, metavar="FOLDER", help="only compile, which needs no GPU")
    step("--load", type=Path, metavar="FOLDER", help="only run what was saved; needs no clang")
    step("--measure", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.load and options.cases:
        parser.error("--load takes no cases")
    cases = options.cases or [REPOSITORY / "tests/files/layout/Inputs"]
    try:
        if options.measure:
            print(json.dumps(asdict(measure(options.measure, options.runs))))
        elif options.save:
            save(cases, options.save, options.plugin, options.arch, options.blocks)
        else:
            try:
                gpu = Gpu().name()
            except Failure as failure:
                raise Failure(f"{failure}, so nothing was run or timed") from None
            with tempfile.TemporaryDirectory() as scratch:
                if not options.load:
                    save(cases, Path(scratch), options.plugin, options.arch, options.blocks)
                compare(options.load or Path(scratch), gpu, options.runs, options.timeout)
    except (Failure, OSError) as failure:
        raise SystemExit(failure) from None


if __name__ == "__main__":
    main()
