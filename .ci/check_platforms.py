"""Run as Windows, under Wine, and as 64-bit Arm, under qemu: `check_platforms.py [windows] [arm]`.

Each platform must give the same results as this machine, and pass its tests. Run this as root on
x86-64 Debian with micromamba, by a Python that has the checkout built and the `dev` group.
"""

import difflib
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from emulators import ROOT, Arm, CheckError, Platform, Windows, run_command

PLATFORMS = {"windows": Windows, "arm": Arm}
GENERATED_C_DIRECTORY = ROOT / "build/cython"  # where setup.py has Cython write its C
RESULTS_SCRIPT = ".ci/print_results.py"
PREBUILD_CODE = "from segmenter.prebuild import build_prebuilt_table; build_prebuilt_table()"


def install_debian_packages(names: list[str]) -> None:
    """Install the packages `names` with apt, unless all are installed."""
    status = subprocess.run(["dpkg", "--status", *names], capture_output=True)
    if status.returncode:
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        run_command("apt-get", "update", "-q")
        run_command("apt-get", "install", "-qy", "--no-install-recommends", *names, env=environment)


def copy_project(project: Path) -> None:
    """Copy the checkout's files, and put the models where an installation would."""
    file_names = run_command(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    )
    for name in file_names.split("\0"):
        if (ROOT / name).is_file():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, project / name)
    shutil.copytree(project / "models", project / "segmenter/bundled")


def compile_kernels(platform: Platform) -> None:
    """Cross-compile the C files that Cython has generated into the project of `platform`."""
    for source in sorted(GENERATED_C_DIRECTORY.glob("segmenter/*/*.c")):
        module = platform.project / source.relative_to(GENERATED_C_DIRECTORY)
        # An older build may have left the C file of a deleted kernel.
        if module.with_suffix(".py").exists() or module.stem == "_cython":
            platform.compile_extension(source, module)


def check_platform(name: str, expected: list[str]) -> bool:
    """Return whether platform `name` gives the `expected` results and passes its tests.

    The report is printed in one call, since the platforms run concurrently.
    """
    # Wine's server may still be writing to its directory as that is removed.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        platform = PLATFORMS[name](Path(directory))
        try:
            copy_project(platform.project)
            platform.install()
            compile_kernels(platform)
            platform.run_python("-c", PREBUILD_CODE)
            results = platform.run_python(RESULTS_SCRIPT).splitlines()
            if results != expected:
                difference = difflib.unified_diff(expected, results, "linux", name, lineterm="")
                raise CheckError("\n".join(difference))
            tests = platform.run_python("-m", "pytest", "-q", "--tb=short", *platform.tests)
        except CheckError as error:
            print(f"{error}\nFAILED: {name}", flush=True)
            return False
    print(f"{tests}ok: {name}, with the same {len(results)} results as Linux", flush=True)
    return True


def main(names: list[str]) -> bool:
    if not set(names) <= set(PLATFORMS):
        sys.exit(__doc__)
    install_debian_packages([p for name in names for p in PLATFORMS[name].debian_packages])
    run_command(
        sys.executable, "setup.py", "--version", cwd=ROOT
    )  # Cython writes any C that is missing
    expected = run_command(sys.executable, RESULTS_SCRIPT, cwd=ROOT).splitlines()
    with ThreadPoolExecutor() as threads:
        return all(list(threads.map(lambda name: check_platform(name, expected), names)))


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1:] or list(PLATFORMS)) else 1)
