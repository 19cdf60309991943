"""Downloads the source code that packages carry. Nothing of a package is built or run for that."""

import json
import platform
import shutil
from pathlib import Path

from corpus.tools import run

MANIFEST = """\
[package]
name = "sources"
edition = "2021"
[lib]
path = "none.rs"
[workspace]
[dependencies]
"""


def crate_folders(versions: dict[str, str], folder: Path) -> dict[str, Path]:
    """Where cargo has put each crate, at exactly its version. Keeps a manifest in `folder`."""
    dependencies = [
        f'{name} = {{ version = "={version}", default-features = false }}\n'
        for name, version in versions.items()
    ]
    manifest = folder / "Cargo.toml"
    folder.mkdir(parents=True, exist_ok=True)
    manifest.write_text(MANIFEST + "".join(dependencies))
    metadata = run("cargo", "metadata", "--format-version=1", "--manifest-path", manifest)
    return {
        package["name"]: Path(package["manifest_path"]).parent
        for package in json.loads(metadata)["packages"]
        if versions.get(package["name"]) == package["version"].partition("+")[0]
    }


def release_archive(package: str, folder: Path) -> Path:
    """The upstream release in the system's source package, which is kept in `folder`."""
    pattern = f"{package}_*.orig.tar.*z*"
    if not any(folder.glob(pattern)):
        (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
        suites = run("apt-get", "indextargets", "--format", "deb-src $(REPO_URI) $(RELEASE) main")
        # The release itself, since the files of its updates come and go.
        codename = platform.freedesktop_os_release()["VERSION_CODENAME"]
        lines = [line for line in suites.decode().splitlines() if line.split()[2] == codename]
        (folder / "sources.list").write_text("\n".join(sorted(set(lines))) + "\n")
        settings = {"Etc::SourceList": folder / "sources.list", "Etc::SourceParts": "-"}
        settings |= {"State::Lists": folder / "lists", "Cache": folder}
        apt = ["apt-get", *(f"-oDir::{key}={value}" for key, value in settings.items())]
        run(*apt, "update")
        run("env", "-C", folder, *apt, "source", "--download-only", package)
    return min(folder.glob(pattern))


def unpack(archive: Path, folder: Path) -> None:
    """Replaces `folder` with the archive's top folder."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    run("tar", "-xf", archive, "-C", folder, "--strip-components=1")
