"""Builds the corpus: real modules, from crates and Debian packages.

A module is named PROJECT[.g].FORM.bc, where `g` means debug info and FORM is one of
  raw       the front end's output at -O2, before any LLVM pass
  prepared  raw after the few passes that put it in SSA form
  O2        raw after opt -O2
  shipped   a library that is packaged as bitcode
  stress    random IR from llvm-stress, with the seed as PROJECT
"""

import shutil
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from corpus.sources import crate_folders
from corpus.tools import PROGRAMS, Failure, refresh, run

# Exact versions, so that figures can be compared over time.
CRATES = {
    "bzip2-sys": "0.1.13",
    "libsqlite3-sys": "0.41.0",
    "libz-sys": "1.1.33",
    "lua-src": "551.1.1",
    "lz4-sys": "1.11.1",
    "regex-syntax": "0.8.12",
    "tree-sitter": "0.27.3",
    "zstd-sys": "2.2.1",
}


@dataclass(frozen=True)
class CProject:
    crate: str
    folder: str
    sources: tuple[str, ...] = ("*.c",)
    flags: tuple[str, ...] = ()


C_PROJECTS = {
    "sqlite": CProject("libsqlite3-sys", "sqlite3", ("sqlite3.c",)),
    "lua": CProject("lua-src", "lua-5.4.9", flags=("-DLUA_USE_POSIX",)),
    "zlib": CProject("libz-sys", "src/zlib", flags=("-DHAVE_UNISTD_H",)),
    "zstd": CProject(
        "zstd-sys",
        "zstd/lib",
        ("common/*.c", "decompress/*.c", "compress/huf_compress.c", "compress/fse_compress.c"),
        ("-DZSTD_DISABLE_ASM",),
    ),
}
# No rule was written for these or discovered in them. They are only built at -O2.
HELD_OUT = {
    "bzip2": CProject("bzip2-sys", "bzip2-1.0.8", ("b[lz][ol]*.c", "*compress.c", "huffman.c")),
    "lz4": CProject("lz4-sys", "liblz4/lib"),
    "tree-sitter": CProject("tree-sitter", "src", ("lib.c",), ("-I", "{folder}/../include")),
}
CXX_SOURCE = PROGRAMS / "tokens.cpp"
RUST_CRATE = "regex-syntax"

# Each library's Debian package and file name.
SHIPPED = {
    "libclc-amdgcn": ("libclc-22", "amdgcn-amd-amdhsa.bc"),
    "libclc-nvptx": ("libclc-22", "nvptx64--.bc"),
    "rocm-ockl": ("rocm-device-libs", "ockl.bc"),
    "rocm-ocml": ("rocm-device-libs", "ocml.bc"),
    "rocm-opencl": ("rocm-device-libs", "opencl.bc"),
}

PASSES = {"prepared": "function(sroa,early-cse,simplifycfg)", "O2": "default<O2>"}
RAW_FLAGS = ("-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", "-w")
STRESS_SEEDS = range(1, 41)
STRESS_INSTRUCTIONS = 500

NAMES = [
    *(
        f"{project}{debug}.{form}.bc"
        for debug in ("", ".g")
        for form in ("raw", *PASSES)
        for project in (*C_PROJECTS, "cxx", RUST_CRATE)
    ),
    *(f"{project}.O2.bc" for project in HELD_OUT),
    *(f"{library}.shipped.bc" for library in SHIPPED),
    *(f"{seed}.stress.bc" for seed in STRESS_SEEDS),
]


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def module(self, name: str) -> Path:
        """The module called `name`, built first if it is missing or out of date."""
        project, *debug, form, _ = name.split(".")
        target = self.folder / name
        if form == "raw":
            inputs = [CXX_SOURCE] if project == "cxx" else []
            flags = ["-g"] if debug else []
            return refresh(target, inputs, lambda out: self._compile(project, flags, out))
        if form == "shipped":
            return refresh(target, [], lambda out: shutil.copy(packaged(*SHIPPED[project]), out))
        if form == "stress":
            return refresh(target, [], lambda out: stress(project, out))
        raw = self.module(".".join([project, *debug, "raw.bc"]))
        passes = f"-passes={PASSES[form]}"
        return refresh(target, [raw], lambda out: run("opt-22", passes, raw, "-o", out))

    def source_folder(self, project: str) -> Path:
        recipe = (C_PROJECTS | HELD_OUT)[project]
        return self._crates[recipe.crate] / recipe.folder

    @cached_property
    def _crates(self) -> dict[str, Path]:
        return crate_folders(CRATES, self.folder / "sources")

    def _compile(self, project: str, flags: list[str], out: Path) -> None:
        if project == "cxx":
            run("clang++-22", "-std=c++20", *RAW_FLAGS, *flags, CXX_SOURCE, "-o", out)
        elif project == RUST_CRATE:
            self._compile_rust(flags, out)
        else:
            self._compile_c(project, flags, out)

    def _compile_c(self, project: str, flags: list[str], out: Path) -> None:
        recipe = (C_PROJECTS | HELD_OUT)[project]
        folder = self.source_folder(project)
        flags = [*(flag.format(folder=folder) for flag in recipe.flags), *flags]
        sources = sorted(path for pattern in recipe.sources for path in folder.glob(pattern))
        with tempfile.TemporaryDirectory() as scratch:
            units = [Path(scratch, source.stem + ".bc") for source in sources]
            for source, unit in zip(sources, units, strict=True):
                run("clang-22", *RAW_FLAGS, *flags, source, "-o", unit)
            run("llvm-link-22", *units, "-o", out)

    def _compile_rust(self, flags: list[str], out: Path) -> None:
        run(
            "rustc",
            self._crates[RUST_CRATE] / "src/lib.rs",
            "--crate-name=regex_syntax",
            "--crate-type=lib",
            "--edition=2021",
            '--cfg=feature="std"',
            "--cap-lints=allow",
            "-Copt-level=2",
            "-Cno-prepopulate-passes",
            "-Ccodegen-units=1",
            f"--emit=llvm-bc={out}",
            f"--out-dir={out.parent}",
            *flags,
        )


def packaged(package: str, name: str) -> Path:
    """Where `package` installed the file `name`, which differs between releases."""
    for line in run("dpkg-query", "--listfiles", package).decode().splitlines():
        if Path(line).name == name:
            return Path(line)
    raise Failure(f"the package {package} has no {name}")


def stress(seed: str, out: Path) -> None:
    text = run("llvm-stress-22", f"-seed={seed}", f"-size={STRESS_INSTRUCTIONS}")
    run("llvm-as-22", "-o", out, stdin=text)
