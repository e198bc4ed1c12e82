"""Run the examples of Markdown pages in the working directory: `python tests/examples.py PAGE...`.

`console` and `pycon` blocks must print what they show, where `...` matches any output. `python`
blocks must run, and a block marked `file=NAME` is saved under that name. `bash` blocks are skipped:
they build the package, which .ci/run checks, or they need the data directory.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
# These pages need third-party libraries, so tests/hosts runs their examples.
HOST_PAGES = [ROOT / "docs/integrations.md", ROOT / "docs/spark.md"]


def extract_code_blocks(page):
    """Return the language, file name and text of each fenced block."""
    return re.findall(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run_console_block(block):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "SPARK_LOCAL_IP": "127.0.0.1"}
    for example in re.split(r"^\$ ", block, flags=re.M)[1:]:
        command, _, expected = example.partition("\n")
        result = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", command], capture_output=True, env=environment
        )
        assert result.returncode == 0, f"{command}\n{result.stderr.decode()}"
        actual = result.stdout.decode().rstrip()
        pattern = ".*".join(map(re.escape, expected.rstrip().split("...")))
        assert re.fullmatch(pattern, actual, re.S), f"{command}\nprinted:\n{actual}"


def run_examples(page):
    namespace = {}
    for language, file_name, block in extract_code_blocks(page):
        if file_name:
            Path(file_name).write_text(block, "utf-8")
        elif language == "python":
            exec(block, namespace)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, namespace, page.name, None, None)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert not runner.run(test, clear_globs=False).failed
            namespace = test.globs
        elif language == "console":
            run_console_block(block)
        else:
            assert language == "bash", f"{page.name}: unknown block language {language!r}"


if __name__ == "__main__":
    sys.path.insert(0, "")  # as in an interactive session, the working directory comes first
    for name in sys.argv[1:]:
        run_examples(Path(name))
        print(f"ok: {name}")
