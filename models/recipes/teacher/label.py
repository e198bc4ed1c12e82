"""Label the open text: `python -m models.recipes.teacher.label DATA CHECKPOINT [SOURCE...]`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from .. import sources
from ..labels import BIO_LABELS, LABEL_DIRECTORY, Labels, compute_checksum
from .examples import AISHELL_ENTITIES, TREEBANK, TREEBANK_TAGS, UNIVERSAL_ENTITIES
from .mixture import QUOTAS, OverlapScreen, select_sentences
from .network import DEVICE, Teacher, batch_by_length

# The weight of each entity head in the mixture that is decoded.
ENTITY_HEAD_WEIGHTS = {AISHELL_ENTITIES: 0.6, UNIVERSAL_ENTITIES: 0.4}
_BATCH_TOKEN_COUNT = 50_000 if DEVICE.type == "cuda" else 1500
# Indexed by (previous label, label): I-X may only follow B-X or I-X.
_TRANSITION_SCORES = np.array(
    [
        [-np.inf if label[0] == "I" and label[1:] != previous[1:] else 0 for label in BIO_LABELS]
        for previous in BIO_LABELS
    ],
    np.float32,
)


class Prediction(NamedTuple):
    """The labels of one sentence. The fields are those of `Labels` with the same names."""

    word_ends: NDArray[np.bool_]
    tag_ids: NDArray[np.uint8]
    entity_label_ids: NDArray[np.uint8]


def predict_labels(teacher: Teacher, sentences: Sequence[str]) -> list[Prediction]:
    """Segment and tag `sentences` by the Penn Chinese Treebank's standard, and find entities.

    Cantonese uses the same head, which segments it more accurately than the HKCanCor head does.
    """
    texts = ["".join(sentence.split()) for sentence in sentences]
    predictions = {}
    for batch in tqdm(batch_by_length(texts, _BATCH_TOKEN_COUNT), "labelling", mininterval=10):
        with torch.inference_mode():
            outputs = teacher([texts[index] for index in batch])
            mixture = torch.stack(
                [weight * outputs[head] for head, weight in ENTITY_HEAD_WEIGHTS.items()]
            ).sum(0)
        lengths = np.array([len(texts[index]) for index in batch])
        entity_label_ids = decode_bio(mixture.log().cpu().numpy(), lengths)
        boundaries = _find_boundaries(outputs[TREEBANK].cpu().numpy(), teacher.heads[TREEBANK])
        tag_probabilities = outputs[TREEBANK_TAGS].cpu().numpy()
        for row, (index, length) in enumerate(zip(batch, lengths, strict=True)):
            word_ends = np.append(boundaries[row, : length - 1], True)
            # Whitespace is always a word boundary.
            word_ends[np.cumsum([len(run) for run in sentences[index].split()]) - 1] = True
            word_starts = np.append(0, np.flatnonzero(word_ends[:-1]) + 1)
            # A word's tag has the highest probability summed over its characters.
            tag_ids = np.add.reduceat(tag_probabilities[row, :length], word_starts).argmax(1)
            predictions[index] = Prediction(
                word_ends, tag_ids.astype(np.uint8), entity_label_ids[row, :length]
            )
    return [predictions[index] for index in range(len(texts))]


def decode_bio(emissions: NDArray[np.float32], lengths: NDArray[np.intp]) -> NDArray[np.uint8]:
    """Return the best valid BIO sequence of each text, as indices into `BIO_LABELS`.

    `emissions` holds log probabilities, of shape (texts, max length, labels). The result has shape
    (texts, max length); its values beyond a text's entry in `lengths` are padding.
    """
    text_count, max_length, _ = emissions.shape
    backpointers = np.zeros(emissions.shape, np.uint8)
    scores = emissions[:, 0] + _TRANSITION_SCORES[0]  # a text starts as if after the label O
    for position in range(1, max_length):
        candidates = scores[:, :, None] + _TRANSITION_SCORES
        is_active = (position < lengths)[:, None]
        backpointers[:, position] = np.where(
            is_active, candidates.argmax(1), range(len(BIO_LABELS))
        )
        scores = np.where(is_active, candidates.max(1) + emissions[:, position], scores)
    label_ids = np.zeros((text_count, max_length), np.uint8)
    label_ids[:, -1] = scores.argmax(1)
    rows = np.arange(text_count)
    for position in range(max_length - 1, 0, -1):
        label_ids[:, position - 1] = backpointers[rows, position, label_ids[:, position]]
    return label_ids


def _find_boundaries(probabilities: NDArray[np.float32], bmes: list[str]) -> NDArray[np.bool_]:
    """Classify each gap by the mean of P(a word ends before it) and P(one begins after it)."""
    begin, end, single = (probabilities[..., bmes.index(label)] for label in "BES")
    return ((end + single)[:, :-1] + (begin + single)[:, 1:]) / 2 >= 0.5


def label_sentences(
    teacher: Teacher, sentences: Sequence[str], is_selected: NDArray[np.bool_]
) -> Labels:
    """Label `sentences`, which the mask `is_selected` selected from a source's sentences."""
    columns = zip(*predict_labels(teacher, sentences), strict=True)
    word_ends, tag_ids, entity_label_ids = map(np.concatenate, columns)
    return Labels(
        checksum=compute_checksum(sentences),
        is_selected=is_selected,
        word_ends=word_ends,
        tag_ids=tag_ids,
        tag_set=np.array(teacher.heads[TREEBANK_TAGS]),
        entity_label_ids=entity_label_ids,
    )


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("checkpoint", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("source_names", nargs=-1, type=click.Choice(list(QUOTAS)), metavar="[SOURCE]...")
def main(data: Path, checkpoint: Path, source_names: Sequence[str]) -> None:
    teacher = Teacher.load(checkpoint)
    screen = OverlapScreen(data, teacher.fold)
    for source in source_names or QUOTAS:
        sentences = sources.read_raw_sentences(data, source)
        indices = select_sentences(sentences, QUOTAS[source], screen)
        is_selected = np.isin(np.arange(len(sentences)), indices)
        labels = label_sentences(teacher, [sentences[index] for index in indices], is_selected)
        labels.save(LABEL_DIRECTORY / f"{source}.npz")


if __name__ == "__main__":
    main()
