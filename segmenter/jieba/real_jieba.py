"""A warning for programs that use both this package and the real jieba.

After `import segmenter.jieba as jieba`, the statement `import jieba.posseg` loads the real jieba
and rebinds the name `jieba` to it. This package may never be called again, so an import hook issues
the warning.
"""

import sys
import warnings

# Importing the real jieba always imports this module; `importlib.util.find_spec` does not.
_REAL_JIEBA_SUBMODULE = "jieba.finalseg"


class _ImportHook:
    """A `sys.meta_path` finder that detects the real jieba, and never handles an import."""

    def find_spec(self, module_name: str, *_: object) -> None:
        """Warn if `module_name` is part of the real jieba, and defer to the other finders."""
        if module_name == _REAL_JIEBA_SUBMODULE and sys.modules["jieba"].__name__ == "jieba":
            _issue_warning()


def warn_on_import() -> None:
    """Warn immediately if the real jieba is imported, and otherwise when it gets imported."""
    if _REAL_JIEBA_SUBMODULE in sys.modules:
        _issue_warning()
    else:
        sys.meta_path.insert(0, _ImportHook())


def _issue_warning() -> None:
    warnings.warn(
        "both segmenter.jieba and the real jieba are in use, and neither knows the words added to "
        "the other; call segmenter.jieba.install() before anything imports jieba",
        stacklevel=4,  # the statement that imports the second of the two packages
    )
