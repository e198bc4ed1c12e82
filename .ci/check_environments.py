"""Run the tests with the oldest dependencies, without a GIL, or under AddressSanitizer.

Usage: `check_environments.py oldest|free-threading|sanitizer`
"""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TEST_TOOLS = ["hypothesis", "openpyxl", "pytest", "pytest-xdist"]
KERNEL_PACKAGES = "api decode extraction hmm model native output posterior tagging text training"
KERNEL_TESTS = [f"tests/{name}" for name in KERNEL_PACKAGES.split()]
CORE_TESTS = [
    *KERNEL_TESTS,
    *(f"tests/{name}" for name in ("cli", "evaluation", "files", "jieba", "stored")),
]
# The other host libraries require far newer dependencies than hmmseg does.
HOST_TESTS = [f"tests/hosts/test_{name}.py" for name in ("spacy", "spark", "stored_pipelines")]


def pin_oldest_requirements() -> list[str]:
    """Return the runtime requirements, each pinned to its minimum version."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    requirements = project["dependencies"] + extras["arrow"] + extras["pandas"]
    requirements += extras["documents"] + extras["spacy"] + extras["spark"]
    return [
        re.sub(r"^([^;]*)>=", r"\1==", line)
        for line in requirements
        if not line.startswith("hmmseg")
    ]


def run_tests(python: Path, packages: list[str], tests: list[str], directory: Path) -> None:
    """Build a new clone for `python`, install `packages`, and run `tests` there."""
    clone = directory / "clone"
    subprocess.run(["git", "clone", "-q", ROOT, clone], check=True)
    install = [python, "-m", "pip", "install", "-q", "-e", clone, *packages]
    subprocess.run(install, check=True)
    subprocess.run(
        [python, "-m", "pytest", "-q", "-n", "auto", "--dist", "loadfile", *tests],
        check=True,
        cwd=clone,
    )


def check_oldest_dependencies(directory: Path) -> None:
    """Run the tests with the minimum version of each dependency."""
    subprocess.run([sys.executable, "-m", "venv", directory / "env"], check=True)
    tests = [*CORE_TESTS, *HOST_TESTS, "tests/integrations"]
    run_tests(
        directory / "env/bin/python", [*pin_oldest_requirements(), *TEST_TOOLS], tests, directory
    )


def check_free_threading(directory: Path) -> None:
    """Run the tests on conda-forge's free-threaded Python."""
    create = ["micromamba", "create", "-q", "-y", "-p", directory / "env", "-c", "conda-forge"]
    subprocess.run([*create, "python-freethreading=3.14", "pip"], check=True)
    run_tests(directory / "env/bin/python", TEST_TOOLS, CORE_TESTS, directory)


def check_sanitizer(directory: Path) -> None:
    """Run the kernels' tests under AddressSanitizer, which also checks raw pointers."""
    clone = directory / "clone"
    subprocess.run(["git", "clone", "-q", ROOT, clone], check=True)
    # The clone is not installed, so link its data to where the package expects it.
    (clone / "segmenter/bundled").symlink_to("../models")
    build = [sys.executable, "setup.py", "-q", "build_ext", "--inplace"]
    # These kernels cannot run within the build, so the tests also cover a package with no table.
    subprocess.run(build, check=True, cwd=clone, env=os.environ | {"HMMSEG_SANITIZE": "1"})
    libraries = [
        subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    environment = os.environ | {
        "LD_PRELOAD": " ".join(libraries),
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        "PYTHONMALLOC": "malloc",  # or small arrays would share one block
        "PYTHONPATH": str(clone),
    }
    check_import_path = f"import segmenter; assert segmenter.__file__.startswith({str(clone)!r})"
    for arguments in (
        ["-c", check_import_path],
        ["-m", "pytest", "-q", "-n", "auto", "--capture=sys", *KERNEL_TESTS],
    ):
        subprocess.run([sys.executable, *arguments], check=True, cwd=clone, env=environment)


CHECKS = {
    "oldest": check_oldest_dependencies,
    "free-threading": check_free_threading,
    "sanitizer": check_sanitizer,
}
with tempfile.TemporaryDirectory() as temporary_directory:
    CHECKS[sys.argv[1]](Path(temporary_directory))
