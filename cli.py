#!/usr/bin/env python3
"""Run hmmseg from a checkout: `python3 cli.py cut input.txt`. This file is not installed.

The first run builds the package into .venv, as does any run after a kernel has changed.
"""

from __future__ import annotations  # so that an old Python reaches the version check

import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
COMMAND = PYTHON.with_name("hmmseg.exe" if os.name == "nt" else "hmmseg")

PYTHON_VERSION = sysconfig.get_python_version()
COMPILER, HEADERS, VENV_MODULE = "a C compiler", "Python's headers", "Python's venv module"
VISUAL_STUDIO = (
    "Microsoft.VisualStudio.2022.BuildTools --override "
    '"--passive --wait --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended"'
)
# The install command and each tool's package name, by `sys.platform` or a Linux distribution's ID.
INSTALLERS = {
    "win32": ("winget install", {COMPILER: VISUAL_STUDIO}),
    "darwin": ("xcode-select", {COMPILER: "--install"}),
    "debian": (
        "sudo apt install",
        {
            COMPILER: "gcc libc6-dev",
            HEADERS: f"python{PYTHON_VERSION}-dev",
            VENV_MODULE: f"python{PYTHON_VERSION}-venv",
        },
    ),
    "fedora": ("sudo dnf install", {COMPILER: "gcc", HEADERS: f"python{PYTHON_VERSION}-devel"}),
    "suse": (
        "sudo zypper install",
        {COMPILER: "gcc", HEADERS: f"python{PYTHON_VERSION.replace('.', '')}-devel"},
    ),
    "alpine": ("apk add", {COMPILER: "gcc musl-dev", HEADERS: "python3-dev"}),
    "arch": ("sudo pacman -S", {COMPILER: "gcc"}),
}


def is_built() -> bool:
    """Return whether the package is installed in .venv, with every kernel up to date."""
    build_times = []
    for source in ROOT.glob("segmenter/*/*_kernel.py"):
        extension = source.with_name(source.stem + sysconfig.get_config_var("EXT_SUFFIX"))
        if not extension.exists() or extension.stat().st_mtime < source.stat().st_mtime:
            return False
        build_times.append(extension.stat().st_mtime)
    shared_inputs = [ROOT / "pyproject.toml", ROOT / "setup.py", *ROOT.glob("segmenter/*/*.pxd")]
    last_edit_time = max(path.stat().st_mtime for path in shared_inputs)
    return COMMAND.exists() and last_edit_time <= max(build_times)


def has_compiler() -> bool:
    """Return whether the C compiler that setuptools would use is installed."""
    if sys.platform == "win32":
        if shutil.which("cl"):
            return True
        # Visual Studio's own locator prints each installation that has a compiler.
        programs = Path(os.environ.get("PROGRAMFILES(X86)", ""))
        command = [str(programs / "Microsoft Visual Studio/Installer/vswhere.exe")]
        command += ["-prerelease", "-products", "*", "-property", "installationPath"]
        command += ["-requiresAny", "-requires"]
        command += [f"Microsoft.VisualStudio.Component.VC.Tools.{c}" for c in ("x86.x64", "ARM64")]
    else:
        # It must be run, since macOS has a stub in its place until it is installed.
        compiler = os.environ.get("CC") or sysconfig.get_config_var("CC")
        command = [*shlex.split(compiler), "--version"]
    try:
        return bool(subprocess.check_output(command, stderr=subprocess.DEVNULL).strip())
    except (OSError, subprocess.CalledProcessError):
        return False


def find_missing_tools() -> list[str]:
    """Return the build prerequisites that are not installed."""
    is_present = {
        COMPILER: has_compiler(),
        HEADERS: Path(sysconfig.get_path("include"), "Python.h").exists(),
        VENV_MODULE: PYTHON.exists() or importlib.util.find_spec("ensurepip"),
    }
    return [tool for tool, found in is_present.items() if not found]


def format_install_advice(missing: list[str]) -> str:
    """Return instructions for installing the `missing` tools on this platform."""
    try:
        linux = platform.freedesktop_os_release()
    except OSError:
        linux = {}
    for name in (sys.platform, linux.get("ID", ""), *linux.get("ID_LIKE", "").split()):
        installer, packages = INSTALLERS.get(name, ("", {}))
        if all(tool in packages for tool in missing):
            command = " ".join([installer, *(packages[tool] for tool in missing)])
            return f"Run this, then try again:\n  {command}"
    return "Install that with your package manager or Python's installer, then try again."


def main() -> int:
    """Build the package if necessary, then run `hmmseg` with the same arguments."""
    if not is_built():
        if sys.version_info < (3, 11):  # noqa: UP036, since any Python may be given this file
            sys.exit(f"hmmseg needs Python 3.11 or later, and this is {PYTHON_VERSION}.")
        if missing := find_missing_tools():
            sys.exit(
                f"Building hmmseg needs {' and '.join(missing)}. {format_install_advice(missing)}"
            )
        print("Building hmmseg into .venv; this takes a minute or two, once.", file=sys.stderr)
        if not PYTHON.exists():
            # With symbolic links, as `python -m venv` makes it, or running that later would warn.
            venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
        install = [str(PYTHON), "-m", "pip", "install", "--quiet", "--editable", str(ROOT)]
        if exit_status := subprocess.call(install, stdin=subprocess.DEVNULL, stdout=sys.stderr):
            return exit_status
    command = [str(PYTHON), "-m", "segmenter", *sys.argv[1:]]
    if os.name != "nt":
        os.execv(PYTHON, command)
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main())
