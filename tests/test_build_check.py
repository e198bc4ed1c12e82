import shutil
import subprocess
import sys

from helpers import ROOT


def test_importing_uncompiled_checkout_names_install_command(working_directory):
    extensions = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    # The default, copy2, calls a function that Wine 8 lacks.
    shutil.copytree(ROOT / "segmenter", "segmenter", ignore=extensions, copy_function=shutil.copy)
    result = subprocess.run([sys.executable, "-c", "import segmenter"], capture_output=True)
    last_line = result.stderr.decode().splitlines()[-1]
    assert last_line.startswith("ImportError")
    assert "pip install -e ." in last_line
