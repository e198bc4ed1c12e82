"""Install Python for an emulated platform, and compile and run code for it."""

import os
import runpy
import shlex
import subprocess
import sys
import tomllib
from abc import ABC, abstractmethod
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TEST_TOOLS = ["hypothesis", "openpyxl", "pyarrow", "pytest"]
TIMEOUT_SECONDS = 3600
# Without saved bytecode, each of the many processes that the tests start would take seconds more.
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}


class CheckError(Exception):
    """A step of a check has failed."""


def run_command(*command: object, encoding: str = "utf-8", **options: object) -> str:
    """Run `command` and return its standard output. On failure, raise with all its output."""
    arguments = list(map(str, command))
    # All three streams are pipes, since Python under Wine can use no other kind.
    streams = {"input": "", "capture_output": True, "encoding": encoding, "errors": "replace"}
    result = subprocess.run(arguments, timeout=TIMEOUT_SECONDS, **streams, **options)
    if result.returncode:
        raise CheckError(
            f"{result.stdout}{result.stderr}{shlex.join(arguments)}: status {result.returncode}"
        )
    return result.stdout


class Platform(ABC):
    """Another platform's Python, and a copy of the project for it, in one directory."""

    debian_packages: tuple[str, ...]
    tests: tuple[str, ...]  # arguments for pytest

    def __init__(self, directory: Path) -> None:
        self.root, self.project = directory / "root", directory / "project"
        self.directory = directory

    @abstractmethod
    def install(self) -> None:
        """Install Python and the project's dependencies."""

    @abstractmethod
    def compile_extension(self, source: Path, module: Path) -> None:
        """Compile a C file to the extension module of that name, whatever its suffix."""

    @abstractmethod
    def run_python(self, *arguments: object) -> str:
        """Run Python in the project's directory, and return what it printed."""

    def _install_wheels(
        self, target: Path, version: str, tags: list[str], *extra_packages: str
    ) -> None:
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        options = [f"--target={target}", f"--python-version={version}", "--only-binary=:all:"]
        options += [f"--platform={tag}" for tag in tags]
        requirements = [*project["dependencies"], *TEST_TOOLS, *extra_packages]
        run_command(
            sys.executable, "-m", "pip", "install", "-q", "--no-compile", *options, *requirements
        )


class Windows(Platform):
    """conda-forge's CPython for x64 under Wine, set to simplified Chinese (code page 936)."""

    debian_packages = ("gcc-mingw-w64-x86-64-win32", "locales", "wine", "wine64")
    # The tests mostly wait for Wine's server, so several run at once.
    tests = ("--numprocesses=auto", "--dist=loadfile", "tests")
    COMPILER = "x86_64-w64-mingw32-gcc"
    LOCALE = "zh_CN.UTF-8"
    # .NET, the browser, menus, the debugger; and drivers, which make each start four times slower.
    DISABLED_DLLS = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe,winedevice.exe"

    def install(self) -> None:
        create = ["micromamba", "create", "-qy", "-p", self.root, "-c", "conda-forge"]
        run_command(*create, "--platform=win-64", "python=3.12")
        packages = self.root / "Lib/site-packages"
        # pip reads the markers of requirements for this machine, and so misses colorama.
        self._install_wheels(packages, "3.12", ["win_amd64"], "colorama", "pytest-xdist")
        (packages / "project.pth").write_text(os.path.relpath(self.project, packages))
        # This optional module calls a function that Wine 8 lacks.
        (self.root / "DLLs/_wmi.pyd").unlink()
        run_command("localedef", "-i", "zh_CN", "-f", "UTF-8", self.directory / self.LOCALE)
        self._run_wine("wineboot", "--init")
        self._run_wine("winecfg", "-v", "win10")
        self._install_prng_shim()

    def _install_prng_shim(self) -> None:
        """Export ProcessPrng, which Rust extensions need and Wine 8 has under an older name."""
        exports = self.directory / "bcryptprimitives.def"
        exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        library = self.directory / "wine/drive_c/windows/system32/bcryptprimitives.dll"
        run_command(self.COMPILER, "-shared", exports, "-o", library)

    def compile_extension(self, source: Path, module: Path) -> None:
        python = [f"-I{self.root}/include", self.root / "python312.dll"]
        # Users' kernels are compiled by MSVC, so GCC's optimiser would only add minutes here.
        run_command(
            self.COMPILER, "-shared", "-O0", source, *python, "-o", module.with_suffix(".pyd")
        )

    def run_python(self, *arguments: object) -> str:
        return self._run_wine(self.root / "python.exe", *arguments)

    def _run_wine(self, *command: object) -> str:
        environment = ENVIRONMENT | {
            "LC_ALL": self.LOCALE,
            "LOCPATH": str(self.directory),
            "WINEDEBUG": "-all",
            # NumPy needs Microsoft's own C library, which comes with this Python.
            "WINEDLLOVERRIDES": f"{self.DISABLED_DLLS}=;ucrtbase=n,b",
            "WINEPATH": str(self.root / "Library/bin"),
            "WINEPREFIX": str(self.directory / "wine"),
        }
        return run_command("wine", *command, encoding="cp936", cwd=self.project, env=environment)


class Arm(Platform):
    """Debian's CPython for aarch64, under qemu."""

    debian_packages = ("gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross", "qemu-user")
    # All the tests would take too long, and what differs on Arm is the kernels' machine code.
    TEST_DIRECTORIES = ("api", "decode", "hmm", "native", "output", "posterior", "tagging", "text")
    tests = tuple(f"tests/{directory}" for directory in TEST_DIRECTORIES)

    def install(self) -> None:
        self._extract_packages("python3", "libpython3-dev", "libstdc++6")
        python = (self.root / "usr/bin/python3").resolve()
        tags = ["manylinux_2_28_aarch64", "manylinux2014_aarch64"]
        packages = self.root / "usr/lib/python3/dist-packages"
        self._install_wheels(packages, python.name.removeprefix("python"), tags)
        (packages / "project.pth").write_text(str(self.project))
        # Python sees this script as `sys.executable`, so its child processes run under qemu too.
        script = self.root / "usr/bin/python"
        script.write_text(f'#!/bin/sh\nexec qemu-aarch64 -L {self.root} -0 "$0" {python} "$@"\n')
        script.chmod(0o755)

    def _extract_packages(self, *names: str) -> None:
        """Unpack arm64 packages and all they need, leaving the system's own apt as it is."""
        state = self.directory / "apt"
        for name in ("lists/partial", "archives/partial"):
            (state / name).mkdir(parents=True)
        (state / "status").touch()
        settings = {
            "APT::Architecture": "arm64",
            "APT::Architectures": "arm64",
            "Dir::Cache": state,
            "Dir::State": state,
            "Dir::State::status": state / "status",
        }
        apt = ["apt-get", "-qy", *(f"--option={name}={value}" for name, value in settings.items())]
        run_command(*apt, "update")
        run_command(*apt, "install", "--download-only", "--no-install-recommends", *names)
        for package in state.glob("archives/*.deb"):
            run_command("dpkg", "--extract", package, self.root)

    def compile_extension(self, source: Path, module: Path) -> None:
        [headers] = self.root.glob("usr/include/python3.*")
        # With the flags of a real build, since it is the optimiser that fuses multiply-adds.
        flags = runpy.run_path(ROOT / "setup.py")["make_extension"](
            module.stem, []
        ).extra_compile_args
        flags += ["-shared", "-fPIC", f"-I{headers}", "-idirafter", headers.parent]
        run_command("aarch64-linux-gnu-gcc", *flags, source, "-o", module.with_suffix(".so"))

    def run_python(self, *arguments: object) -> str:
        return run_command(
            self.root / "usr/bin/python", *arguments, cwd=self.project, env=ENVIRONMENT
        )
