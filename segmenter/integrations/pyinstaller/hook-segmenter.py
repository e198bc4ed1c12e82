"""Declare what static analysis misses: data files, lazy imports, and the kernels' imports."""

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

# A program that uses an adapter imports it by name.
_EXCLUDED_PACKAGES = ("segmenter.integrations", "segmenter.jieba")

datas = collect_data_files("segmenter")
hiddenimports = collect_submodules(
    "segmenter", lambda name: not name.startswith(_EXCLUDED_PACKAGES)
)
# These optional dependencies are bundled only if the program, or another library, imports them.
excludedimports = ["docx", "pyarrow", "pypdfium2", "pysubs2", "selectolax"]
