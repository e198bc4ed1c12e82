"""Raise a helpful `ImportError` in a checkout whose kernels have not been compiled."""

from pathlib import Path

from segmenter.native import constants_kernel

# The source of this kernel declares its constants; only the compiled module defines them.
if not hasattr(constants_kernel, "FORCED_BOUNDARY"):
    raise ImportError(
        f"the hmmseg checkout in {Path(__file__).parent.parent} is not compiled. Run "
        "`pip install -e .` there, or start Python in another directory to use an installed copy."
    )
