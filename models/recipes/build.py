"""Build the bundled model: `python -m models.recipes.build DATA`.

DATA contains the open/ directory that corpora/README.md describes. The build is deterministic.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
from tqdm import tqdm

from segmenter import Model
from segmenter.model.ngrams import BIAS, TRANSITIONS, Sparse
from segmenter.progress import Progress, hide_progress
from segmenter.text.alphabet import build_fold
from segmenter.training.counting import DEFAULT_SMOOTHING, train_by_counting
from segmenter.training.crf import CrfSettings, train_crf
from segmenter.training.pruning import estimate_ngram_frequencies, prune_model

from .. import FOLD_PATH, MODEL_PATH
from . import labels, sources
from .feature_lists import build_feature_lists
from .labels import LabelledText
from .quantization import quantize_model
from .shops import generate_product_titles
from .sources import WordLists
from .synthetic import PhraseGenerator
from .vocabulary import build_vocabulary

# Corpora in the Penn Chinese Treebank's standard. gcdt-test is held out for calibration.
GOLD_CORPORA = ["gcdt-train", "gcdt-dev", "ud-hk", "ud-cfl"]
# Corpora in other segmentation standards, grouped by standard. They still show which character
# sequences are never words.
OTHER_STANDARDS = [["hkcancor"]]
CRF_SETTINGS = CrfSettings(
    epochs=5,
    identity_rate=0.08,
    lexicon_rate=0.05,
    held_out_part_count=0,
    use_trigram_features=True,
)
HMM_ORDER = 3
HMM_WEIGHT = 0.6
# Nats added for each boundary. Out-of-domain text has more unseen bigrams than the training text,
# and the model tends to under-segment them.
BOUNDARY_BONUS = 0.2
TEMPERATURE = 2.3

# Name prefixes of the sources that are not Mandarin sentences: word lists, and Cantonese.
_NON_MANDARIN_PREFIXES = ("thuocl", "medical-diagnoses", "cantonese")
_MIN_ADVERB_COUNT = 100  # in HanLP's newspaper text
# The standard makes each of these a separate word in every context: 就|是, 一|道, 不|大.
_STANDALONE_CHARS = frozenset("是要能会有在可一不最的")


@dataclass(frozen=True)
class Sizes:
    """The number of phrases of each type to generate, and the size of the final model."""

    name_count: int = 160_000
    address_count: int = 20_000
    product_title_count: int = 30_000
    noun_verb_pair_count: int = 80_000
    ambiguous_noun_count: int = 40_000
    ambiguous_adjective_count: int = 10_000
    numeral_count: int = 8_000
    overlap_count: int = 170_000
    single_char_pair_count: int = 220_000
    max_row_count: int = 1_000_000  # bigrams and trigrams kept by pruning
    codebook_size: int = 32_768  # distinct score rows kept by quantization


class Recipe:
    """The bundled model's training data and build steps."""

    def __init__(self, data_directory: Path, label_directory: Path, sizes: Sizes) -> None:
        self._data_directory = data_directory
        self._sizes = sizes
        self.fold = build_fold(sources.read_simplification_table(data_directory))
        self._word_lists = WordLists(data_directory, self.fold)
        self._feature_lists = build_feature_lists(self._word_lists)
        texts = {
            path.stem: LabelledText.read(data_directory, path)
            for path in sorted(label_directory.glob("*.npz"))
        }
        self._teacher_sentences = [
            sentence for text in texts.values() for sentence in text.sentences
        ]
        # Generated phrases and the vocabulary are derived from Mandarin sentences only.
        self._mandarin_text = LabelledText.concatenate(
            [text for name, text in texts.items() if not name.startswith(_NON_MANDARIN_PREFIXES)]
        )

    def train(self, progress: Progress = hide_progress) -> Model:
        """Train the unpruned model: a counted HMM plus CRF weights."""
        adverbs = _find_common_adverbs(self._word_lists)
        corpus = (
            sources.read_gold_corpora(self._data_directory, *GOLD_CORPORA) + self._teacher_sentences
        )
        corpus = [self._merge_char_pairs(sentence, adverbs) for sentence in corpus]
        generator = PhraseGenerator(self._mandarin_text, self._word_lists, seed=0)
        # The HMM counts these phrases too. If it had never seen a boundary inside a bigram, its
        # score would outweigh the CRF's.
        corpus += generator.generate_overlaps(self._sizes.overlap_count)
        corpus += generator.generate_adverb_overlaps(adverbs)
        corpus += generate_product_titles(self._word_lists, self._sizes.product_title_count, seed=0)
        weights = train_crf(
            corpus + self._generate_crf_phrases(generator),
            self.fold,
            CRF_SETTINGS,
            word_lists=self._feature_lists,
            other_standards=[
                sources.read_gold_corpora(self._data_directory, *names) for names in OTHER_STANDARDS
            ],
            progress=progress,
        )
        history_entry = {
            "step": "refine",
            "labels": "the open treebanks' own, and open text model-labelled by a BERT teacher",
            "licence": "CC BY-SA 4.0; the model card, README.md, credits each source",
        }
        hmm = train_by_counting(corpus, HMM_ORDER, self.fold, DEFAULT_SMOOTHING)
        weights = _add_boundary_bonus(weights)
        return hmm.with_weights(
            weights, history_entry, hmm_weight=HMM_WEIGHT, temperature=TEMPERATURE
        )

    def finalize_model(self, model: Model) -> Model:
        """Prune and quantize `model`, and return the result with a vocabulary built for it."""
        quantized = self.build_quantized_model(
            self.build_pruned_model(model, self._sizes.max_row_count), model
        )
        vocabulary = build_vocabulary(quantized, self._word_lists, self._mandarin_text)
        return replace(quantized, vocabulary=vocabulary)

    def build_pruned_model(self, model: Model, row_count: int) -> Model:
        """Return `model` pruned to `row_count` bigrams and trigrams."""
        return prune_model(model, row_count, self._feature_lists)

    def build_quantized_model(self, pruned_model: Model, full_model: Model) -> Model:
        """Quantize `pruned_model`, weighting its n-grams by their counts in `full_model`."""
        keys = pruned_model.weights.keys
        frequencies = estimate_ngram_frequencies(keys, full_model, self._feature_lists)
        return quantize_model(pruned_model, Sparse(keys, frequencies), self._sizes.codebook_size)

    def _merge_char_pairs(self, sentence: list[str], pairs: set[str]) -> list[str]:
        """Return `sentence` with adjacent one-character words merged if they are in `pairs`."""
        words: list[str] = []
        for word in sentence:
            if (
                words
                and len(words[-1]) == 1
                and self._word_lists.fold_text(words[-1] + word) in pairs
            ):
                words[-1] += word
            else:
                words.append(word)
        return words

    def _generate_crf_phrases(self, generator: PhraseGenerator) -> list[list[str]]:
        """Generate the phrases that only the CRF trains on.

        They show word structure, but their word frequencies would distort the HMM's counts.
        """
        sizes = self._sizes
        return [
            *generator.generate_names(sizes.name_count),
            *generator.generate_addresses(sizes.address_count),
            *generator.generate_noun_verb_pairs(sizes.noun_verb_pair_count),
            *generator.generate_ambiguous_words("NN", sizes.ambiguous_noun_count),
            *generator.generate_ambiguous_words("VA", sizes.ambiguous_adjective_count),
            *generator.generate_numerals(sizes.numeral_count),
            *generator.generate_single_char_pairs(sizes.single_char_pair_count),
        ]


def _add_boundary_bonus(weights: Sparse) -> Sparse:
    """Return `weights` with `BOUNDARY_BONUS` added to every transition that adds a boundary."""
    # The bias row is added at every position. A transition's lowest bit is its newest gap.
    adds_boundary = TRANSITIONS[None] & 1
    return Sparse.sum([weights, Sparse(np.array([BIAS]), BOUNDARY_BONUS * adds_boundary)])


def _find_common_adverbs(word_lists: WordLists) -> set[str]:
    """Return common two-character adverbs, such as 从未, which the treebanks sometimes split.

    The model is trained on them as single words. Once split, they get no support from a word
    list feature, and lose to any listed word that overlaps them.
    """
    adverb_counts = word_lists.read_counts("hanlp-core", tags=["d"])
    return {
        word
        for word in word_lists.read_counts("hsk30-pos")
        if adverb_counts[word] >= _MIN_ADVERB_COUNT
        if len(word) == 2 and _STANDALONE_CHARS.isdisjoint(word)
    }


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=Path, default=MODEL_PATH, help="By default, the bundled file.")
def main(data: Path, output: Path) -> None:
    recipe = Recipe(data, labels.LABEL_DIRECTORY, Sizes())
    recipe.finalize_model(recipe.train(tqdm)).save(output)
    if output == MODEL_PATH:
        fold_json = json.dumps(recipe.fold, ensure_ascii=False, separators=(",", ":"))
        FOLD_PATH.write_text(fold_json + "\n", "utf-8")


if __name__ == "__main__":
    main()
