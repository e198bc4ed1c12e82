"""The PyInstaller hook, which is registered through an entry point."""

from pathlib import Path


def hook_dirs() -> list[str]:
    """Return the directories that PyInstaller searches for hooks."""
    return [str(Path(__file__).parent)]
