"""The error messages of cli.py when it cannot build the package."""

import importlib.util
import sys

import pytest
from helpers import ROOT


@pytest.fixture
def launcher(monkeypatch):
    spec = importlib.util.spec_from_file_location("launcher", ROOT / "cli.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    monkeypatch.setattr(module, "is_built", lambda: False)
    monkeypatch.setattr(module.venv, "create", None)  # it must stop before it builds anything
    monkeypatch.setattr(module.subprocess, "call", None)
    return module


def test_main_reports_missing_compiler(launcher, monkeypatch, tmp_path):
    for variable in ("CC", "PATH", "PROGRAMFILES(X86)"):
        monkeypatch.setenv(variable, str(tmp_path / "nothing"))
    with pytest.raises(SystemExit, match="needs a C compiler"):
        launcher.main()


def test_main_reports_missing_headers(launcher, monkeypatch, tmp_path):
    monkeypatch.setattr(launcher, "has_compiler", lambda: True)
    monkeypatch.setattr(launcher.sysconfig, "get_path", lambda _: tmp_path)
    with pytest.raises(SystemExit, match="needs Python's headers"):
        launcher.main()


@pytest.mark.parametrize(
    ("system", "release", "advice"),
    [
        ("win32", None, "VisualStudio.2022.BuildTools"),
        ("darwin", None, "xcode-select"),
        ("linux", {"ID": "ubuntu", "ID_LIKE": "debian"}, "apt install gcc"),
        ("linux", {"ID": "rocky", "ID_LIKE": "rhel centos fedora"}, "dnf install gcc"),
        ("linux", {"ID": "alpine"}, "apk add gcc"),
        ("linux", {"ID": "other"}, "package manager"),
    ],
)
def test_install_advice_matches_platform(launcher, monkeypatch, system, release, advice):
    def read_os_release():
        if release is None:
            raise FileNotFoundError
        return release

    monkeypatch.setattr(launcher.platform, "freedesktop_os_release", read_os_release)
    monkeypatch.setattr(sys, "platform", system)
    assert advice in launcher.format_install_advice([launcher.COMPILER])


def test_install_advice_names_only_missing_tools(launcher, monkeypatch):
    """For a Python from pyenv, apt has no headers, and would refuse the whole command."""
    monkeypatch.setattr(launcher.platform, "freedesktop_os_release", lambda: {"ID": "debian"})
    monkeypatch.setattr(sys, "platform", "linux")
    assert launcher.format_install_advice([launcher.COMPILER]).endswith("install gcc libc6-dev")
    headers = launcher.format_install_advice([launcher.HEADERS])
    assert headers.endswith(f"apt install python3.{sys.version_info.minor}-dev")
