"""Compile the kernels and the bundled table. The rest of the package is in pyproject.toml."""

import os
import subprocess
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

KERNELS = sorted(Path("segmenter").glob("*/*_kernel.py"))
# Cython's code for memoryviews goes into this one module, and not into every kernel.
SHARED_UTILITY_MODULE = "segmenter.native._cython"
IS_SANITIZED = os.environ.get("HMMSEG_SANITIZE") == "1"
SANITIZER_FLAGS = (
    ["-fsanitize=address", "-fno-omit-frame-pointer", "-O1", "-g1"] if IS_SANITIZED else []
)
# Without fused multiply-adds, training gives the same model on every processor.
FLAGS = ["-O3", "-g0", "-ffp-contract=off"]
# Inline each recursion where its state count is constant, and keep those copies scalar:
# partly vectorized, they stall on store-to-load forwarding.
UNROLL_FLAGS = ["-finline-limit=5000", "-fno-tree-slp-vectorize", "-funroll-loops"]
# Leaving out the kernels' symbols makes the wheel smaller.
STRIP_FLAGS = ["-s"] if sys.platform == "linux" else []
EXTRA_FLAGS = {
    # These loop over the few characters of a word, where preparing for SIMD only costs time.
    "objects_kernel": ["-fno-tree-vectorize", "-finline-limit=1000"],
    "writers_kernel": ["-fno-tree-vectorize"],
    "search_kernel": ["-fno-tree-vectorize"],
    "index_terms_kernel": ["-fno-tree-vectorize"],
    # Without this, GCC unrolls the loops over eight states or sixteen transitions into
    # scalar code, at a quarter of SIMD's speed.
    "table_kernel": ["--param=max-completely-peel-times=4"],
    "viterbi_kernel": ["--param=max-completely-peel-times=4"],
    "inference_kernel": UNROLL_FLAGS,
}
PREBUILD_SCRIPT = "from segmenter.prebuild import build_prebuilt_table; build_prebuilt_table()"
# In a checkout, models/ may not yet be installed as segmenter.bundled. A table that is up to date
# is kept, so that rebuilding one kernel is fast.
IN_PLACE_PREBUILD_SCRIPT = f"""import models
sys.modules["segmenter.bundled"] = models
from segmenter.model import prebuilt
if not prebuilt.is_usable():
    {PREBUILD_SCRIPT}"""


def make_extension(name: str, sources: list[str]) -> Extension:
    """Describe the extension module `name`, with its compiler and linker flags."""
    flags = FLAGS + EXTRA_FLAGS.get(name.rpartition(".")[2], []) + SANITIZER_FLAGS
    flags = [] if sys.platform == "win32" else flags
    return Extension(
        name, sources, extra_compile_args=flags, extra_link_args=SANITIZER_FLAGS or STRIP_FLAGS
    )


class BuildKernelsAndTable(build_ext):
    """Run segmenter/prebuild.py with the kernels that have just been compiled."""

    command_name = "build_ext"  # editable installs look up `parallel` under this name

    def run(self) -> None:
        super().run()
        script = IN_PLACE_PREBUILD_SCRIPT if self.inplace else PREBUILD_SCRIPT
        command = [sys.executable, "-B", "-c", f"import sys; sys.path.insert(0, '')\n{script}"]
        # Kernels for another processor cannot run here, and the package works without the table.
        if subprocess.call(command, cwd="." if self.inplace else self.build_lib):
            self.warn("the bundled table was not built, so it will be compiled on first use")


# Cython's worker processes import this file again where they are spawned, as on Windows.
if __name__ == "__main__":
    kernels = [
        make_extension(".".join(path.with_suffix("").parts), [path.as_posix()]) for path in KERNELS
    ]
    setup(
        packages=[*find_packages(include=["segmenter*"]), "segmenter.bundled"],
        ext_modules=cythonize(
            [*kernels, make_extension(SHARED_UTILITY_MODULE, [])],
            build_dir="build/cython",
            quiet=True,
            nthreads=os.cpu_count(),
            shared_utility_qualified_name=SHARED_UTILITY_MODULE,
            compiler_directives={
                "language_level": 3,
                "boundscheck": False,
                "initializedcheck": False,
                "wraparound": False,
                "cdivision": True,
                "auto_pickle": False,
                "infer_types": True,
                "freethreading_compatible": True,
            },
        ),
        cmdclass={"build_ext": BuildKernelsAndTable},
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
