"""Whole systems and programs from outside, fetched once and kept in build/."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
BUILD = REPOSITORY / "build"


def sh(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command}:\n{result.stdout[-3000:]}\n{result.stderr[-3000:]}"
    return result.stdout


def system(suite, architecture, packages, *options):
    """A foreign architecture's packages are only unpacked."""
    if os.geteuid() != 0 or not shutil.which("mmdebstrap"):
        pytest.skip("needs root, and the program mmdebstrap")
    digest = hashlib.sha256(repr((packages, options)).encode()).hexdigest()[:6]
    root = BUILD / f"{suite}-{architecture}-{digest}"
    if not root.exists():
        part = root.with_suffix(".part")
        shutil.rmtree(part, ignore_errors=True)
        BUILD.mkdir(exist_ok=True)
        variant = "apt" if architecture == "amd64" else "extract"
        choices = [f"--variant={variant}", f"--architectures={architecture}", f"--include={packages}", *options]
        sh("mmdebstrap", "--skip=check/qemu", *choices, suite, part)
        part.rename(root)
    return root


def copy_checkout(destination):
    names = sh("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=REPOSITORY).split("\0")
    for name in names:
        if (REPOSITORY / name).is_file():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, destination / name)


def conda(name, *packages):
    """The bin folder of an environment from conda-forge."""
    if not (BUILD / name / "bin").exists():
        if not shutil.which("micromamba"):
            pytest.skip("needs the program micromamba")
        sh("micromamba", "create", "--yes", "--prefix", BUILD / name, "--channel", "conda-forge", *packages)
    return BUILD / name / "bin"
