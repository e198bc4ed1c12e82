"""Install the package in a new environment and use it: `check_packages.py wheel|git`.

`wheel` builds the wheel from the sdist, which checks both. `git` installs from a git URL, and then
freezes two programs with PyInstaller.
"""

import os
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RECIPES_PREFIX = "segmenter/bundled/recipes/"
SHARED_UTILITY_MODULE = "segmenter/native/_cython.py"  # Cython generates it, so it has no source
# Only an adapter whose host library is missing may fail to import.
IMPORT_EVERY_MODULE = """import importlib, pkgutil, segmenter
hosts = {"PyInstaller", "pyarrow", "pypdfium2", "pyspark", "pandas", "spacy", "whoosh"}
for module in pkgutil.walk_packages(segmenter.__path__, "segmenter."):
    try:
        if module.name != "segmenter.__main__":
            importlib.import_module(module.name)
    except ModuleNotFoundError as error:
        assert error.name in hosts, module.name"""
PREBUILT_FILES = {
    f"segmenter/bundled/prebuilt/{name}" for name in ("jieba", "packed", "stamp", "table")
}
MAX_WHEEL_BYTES = 25_000_000
OPTIONAL_MODULES = ("docx", "pyarrow", "pypdfium2", "pysubs2", "selectolax")
# This program prints the optional modules that were bundled with it, of which there must be none.
CORE_PROGRAM = f"""import importlib.util, segmenter, segmenter.jieba as jieba
[(keyword, _)] = segmenter.keywords("程序员")
print(*jieba.posseg.cut("程序员"), keyword, segmenter.train(["我 爱"]).order)
print(segmenter.cut("电视台的"), list(filter(importlib.util.find_spec, {OPTIONAL_MODULES})))"""
OPTIONAL_PROGRAM = """import docx, pathlib, pyarrow, pypdfium2, pysubs2, segmenter
import selectolax.lexbor
print(segmenter.Segmenter().cut_arrow(pyarrow.array(["电视台的"])).to_pylist())
document = docx.Document()
document.add_paragraph("一")
document.save("a.docx")
pathlib.Path("a.html").write_text("<p>二</p>", "utf-8")
pathlib.Path("a.srt").write_text("1\\n00:00:01,000 --> 00:00:02,000\\n三\\n", "utf-8")
for name in ("a.docx", "a.html", "a.srt"):
    print("".join(segmenter.read_document(name)).strip())
print(len(pypdfium2.PdfDocument.new()))"""


def run_command(*command: object, **options: object) -> str:
    """Run `command` with these `subprocess` options, and return its standard output."""
    return subprocess.check_output(list(map(str, command)), encoding="utf-8", **options)


def check_file_list(wheel: Path) -> None:
    """Check that `wheel` has exactly the package's tracked files, its kernels and its table."""
    tracked = run_command("git", "ls-files", "segmenter", "models", cwd=ROOT).split()
    installed = {name.replace("models/", "segmenter/bundled/") for name in tracked}
    expected = PREBUILT_FILES | {
        name for name in installed if not (name.endswith(".pxd") or name.startswith(RECIPES_PREFIX))
    }
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    extensions = {name for name in names if name.endswith((".so", ".pyd"))}
    compiled_sources = {name.partition(".")[0] + ".py" for name in extensions}
    kernel_sources = {name for name in expected if name.endswith("_kernel.py")}
    assert wheel.stat().st_size <= MAX_WHEEL_BYTES, wheel.stat().st_size
    assert compiled_sources == kernel_sources | {SHARED_UTILITY_MODULE}, compiled_sources
    assert names - extensions == expected, (names - extensions) ^ expected


def check_install(source: object, directory: Path, **build_variables: str) -> None:
    """Install `source` in a new environment at `directory`, then segment and train with it."""
    venv.create(directory, with_pip=True)
    run_command(directory / "bin/pip", "install", "-q", source, env=os.environ | build_variables)
    hmmseg = directory / "bin/hmmseg"
    options = {"cwd": directory, "env": os.environ | {"HMMSEG_CACHE": str(directory / "cache")}}
    assert run_command(hmmseg, "cut", input="电视台的程序员", **options) == "电视台 的 程序员\n"
    assert not (directory / "cache").exists(), "the prebuilt table was not used"
    run_command(directory / "bin/python", "-c", IMPORT_EVERY_MODULE, **options)
    run_command(hmmseg, "train", "-", input="电视 台 的 程序 员", **options)
    output = run_command(hmmseg, "cut", "-m", "model.json", input="电视台的程序员", **options)
    assert output == "电视 台 的 程序 员\n"
    print(f"ok: {source}")


def run_frozen_program(name: str, program: str, directory: Path) -> list[str]:
    """Freeze `program` in the environment at `directory`, run it, and return its output lines."""
    (directory / f"{name}.py").write_text(program, "utf-8")
    run_command(directory / "bin/pyinstaller", "--log-level", "ERROR", f"{name}.py", cwd=directory)
    cache_directory = directory / "frozen-cache"
    environment = os.environ | {"HMMSEG_CACHE": str(cache_directory)}
    output = run_command(directory / "dist" / name / name, env=environment, cwd=directory)
    assert not any(cache_directory.glob("*-cuts-*")), "the prebuilt table was not used"
    return output.splitlines()


def check_pyinstaller(directory: Path) -> None:
    """Check that a frozen program has the installed optional modules only if it imports them."""
    run_command(directory / "bin/pip", "install", "-q", "pyinstaller", "hmmseg[arrow,documents]")
    lines = run_frozen_program("core", CORE_PROGRAM, directory)
    assert lines == ["程序员/n 程序员 3", "['电视台', '的'] []"], lines
    lines = run_frozen_program("optional", OPTIONAL_PROGRAM, directory)
    assert lines == ["[['电视台', '的']]", "一", "二", "三", "0"], lines
    print("ok: PyInstaller")


def check_wheel(directory: Path) -> None:
    """Build the sdist and its wheel in `directory`, and install the wheel without a compiler."""
    run_command("git", "clone", "-q", ROOT, directory / "clone")
    run_command(sys.executable, "-m", "build", "-o", directory, directory / "clone")
    [wheel] = directory.glob("*.whl")
    check_file_list(wheel)
    check_install(wheel, directory / "env", CC="false")


def check_git_install(directory: Path) -> None:
    """Install from this repository's git URL, and freeze programs with that installation."""
    check_install(f"git+{ROOT.as_uri()}", directory / "env")
    check_pyinstaller(directory / "env")


CHECKS = {"wheel": check_wheel, "git": check_git_install}
with tempfile.TemporaryDirectory() as temporary_directory:
    CHECKS[sys.argv[1]](Path(temporary_directory))
