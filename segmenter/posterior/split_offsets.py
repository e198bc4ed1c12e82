"""Selection of the offset at which each blocked word is split."""

from collections.abc import Iterable

from segmenter.decode.decoder_kernel import Decoder
from segmenter.decode.pipeline_kernel import SegmentationPipeline
from segmenter.decode.workspace_kernel import Workspace
from segmenter.errors import InputError
from segmenter.model.loader import CompiledModel
from segmenter.native.constants_kernel import INSIDE_CLUSTER
from segmenter.posterior.posterior_kernel import Analysis


def find_split_offsets(words: Iterable[str], compiled: CompiledModel) -> list[int]:
    """Return, for each of `words` in isolation, the offset of its most probable inner boundary.

    The model scores no gaps inside an alphanumeric token. Such a word is split where the character
    class changes, as near its middle as possible: C|++.
    """
    pipeline = SegmentationPipeline(Decoder(compiled.table))

    def find_split_offset(word: str) -> int:
        def select_offset(workspace: Workspace) -> int:
            return _select_split_offset(word, Analysis(workspace, pipeline, compiled))

        return pipeline.analyse(word, select_offset)

    return [find_split_offset(word) for word in words]


def _select_split_offset(word: str, analysis: Analysis) -> int:
    """Return the best offset at which to split `word`, given its `analysis`."""
    constraints = analysis.workspace.boundary_constraints
    char_classes = analysis.workspace.char_classes
    offsets = [offset for offset in range(1, len(word)) if constraints[offset] != INSIDE_CLUSTER]
    if not offsets:
        raise InputError(
            f"blocked word {word!r} is one character, so it cannot be split; do not block it"
        )
    probabilities = analysis.compute_inner_boundary_probabilities()

    def score_offset(offset: int) -> tuple[float, bool, int]:
        changes_class = char_classes[offset - 1] != char_classes[offset]
        length_imbalance = abs(2 * offset - len(word))
        return probabilities[offset - 1], changes_class, -length_imbalance

    return max(offsets, key=score_offset)
