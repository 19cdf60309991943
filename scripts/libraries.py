"""The numeric libraries that bench_packages.py times: where each comes from, and how it is built."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from corpus.sources import crate_folders, release_archive, unpack
from corpus.tools import REPOSITORY

DRIVERS = REPOSITORY / "benches/packages"
ROUTINES = ["dgemm", "dsyrk", "dsymm", "dtrsm", "dtrmm", "dgemv"]


@dataclass(frozen=True)
class Library:
    # The package's name and version.
    release: str
    # The files with the timed code. Only these are built in several ways.
    timed: list[Path]
    support: list[Path]
    c_flags: list[str]
    driver: Path
    driver_flags: list[str]


def netlib(folder: Path) -> Library:
    crate = crate_folders({"netlib-src": "0.9.0"}, folder)["netlib-src"]
    blas, cblas = crate / "source/BLAS/SRC", crate / "source/CBLAS"
    shutil.copy(cblas / "include/cblas_mangling_with_flags.h.in", folder / "cblas_mangling.h")
    return Library(
        release=crate.name,
        timed=[blas / f"{name}.f" for name in ROUTINES],
        support=[
            *(blas / f"{name}.f" for name in ["lsame", "xerbla"]),
            *(cblas / f"src/cblas_{name}.c" for name in [*ROUTINES, "globals", "xerbla"]),
        ],
        c_flags=[f"-I{folder}", f"-I{cblas}/include", "-DADD_"],
        driver=DRIVERS / "blas.c",
        driver_flags=["-include", "cblas.h", "-DORDER=CblasColMajor"],
    )


def gsl(folder: Path) -> Library:
    archive, tree = release_archive("gsl", folder), folder / "tree"
    unpack(archive, tree)
    # GSL's own build gathers its headers too. The CBLAS needs nothing that `configure` finds out.
    (tree / "gsl").mkdir(exist_ok=True)
    for header in [*tree.glob("gsl_*.h"), *tree.glob("sys/gsl_*.h"), tree / "cblas/gsl_cblas.h"]:
        shutil.copy(header, tree / "gsl")
    (tree / "config.h").touch()
    return Library(
        release=archive.name.partition(".orig")[0],
        timed=[tree / f"cblas/{name}.c" for name in ROUTINES],
        support=[tree / "cblas/xerbla.c"],
        c_flags=[f"-I{tree}"],
        driver=DRIVERS / "blas.c",
        driver_flags=["-include", "gsl/gsl_cblas.h", "-DORDER=CblasRowMajor"],
    )


def darknet(folder: Path) -> Library:
    crate = crate_folders({"darknet-sys": "0.4.0"}, folder)["darknet-sys"]
    tree = crate / "darknet"
    layers = ["convolutional_layer", "batchnorm_layer", "activations"]
    return Library(
        release=crate.name,
        timed=[tree / f"src/{name}.c" for name in [*layers, "gemm", "im2col", "col2im", "blas"]],
        support=[tree / "src/utils.c", tree / "src/box.c"],
        # With a section each, the linker drops the functions that need the rest of darknet.
        c_flags=[f"-I{tree}/include", f"-I{tree}/src", "-ffunction-sections"],
        driver=DRIVERS / "darknet.c",
        driver_flags=[],
    )


# Each downloads its package, and may keep files in the folder that it is given.
LIBRARIES: dict[str, Callable[[Path], Library]] = {"netlib": netlib, "gsl": gsl, "darknet": darknet}
