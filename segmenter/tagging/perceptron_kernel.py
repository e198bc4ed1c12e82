"""The averaged structured perceptron, with a margin."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdlib import free
from cython.cimports.segmenter.native.text_buffer_kernel import reallocate
from cython.cimports.segmenter.tagging.tagger_kernel import Candidate, decode_tags


@cython.final
@cython.cclass
class Perceptron:
    """A weight for each feature and tag, and the corpus that trains those weights.

    The states are the tags and the padding tag.

    Attributes:
        feature_ids   (words, templates). ID 0 means no feature, and its weights stay zero.
        gold_tags     the tag ID of each word
        word_classes  for each word, its row of `allowed_tags`
        allowed_tags  (classes, states): whether a tag is a candidate for the words of a class
        margin        the score by which the gold tag must win to avoid an update
        weights       one row of transitions for each previous state, then one row per feature ID
        base_scores   (words, states): fixed scores that the weights are added to, or None
        timed_updates each weight's sum of update times `time_step`, from which its average follows
        time_step     the number of sentences trained on, plus one
    """

    feature_ids: cython.const[cython.uint][:, ::1]
    gold_tags: cython.const[cython.uchar][::1]
    word_classes: cython.const[cython.uint][::1]
    allowed_tags: cython.const[cython.uchar][:, ::1]
    margin: cython.int
    weights: cython.short[:, ::1]
    timed_updates: cython.longlong[:, ::1]
    time_step: cython.longlong
    base_scores: cython.const[cython.short][:, ::1]
    should_update_transitions: cython.bint

    def __init__(
        self, feature_ids: Any, gold_tags: Any, word_classes: Any, allowed_tags: Any, margin: int
    ) -> None:
        self.feature_ids, self.gold_tags = feature_ids, gold_tags
        self.word_classes, self.allowed_tags = word_classes, allowed_tags
        self.margin, self.time_step = margin, 1
        self.base_scores, self.should_update_transitions = None, True
        state_count = self.allowed_tags.shape[1]
        shape = (state_count + int(feature_ids.max()) + 1, state_count)
        self.weights, self.timed_updates = np.zeros(shape, np.int16), np.zeros(shape, np.int64)

    def set_base_model(
        self, transitions: Any, base_scores: Any, *, should_update_transitions: bool
    ) -> None:
        """Start from another tagger's `transitions`, and learn what to add to its `base_scores`."""
        np.asarray(self.weights)[: len(transitions)] = transitions
        self.base_scores, self.should_update_transitions = base_scores, should_update_transitions

    def run_epoch(self, sentence_bounds: cython.const[cython.longlong][:, ::1]) -> None:
        """Decode each sentence in order, and update the weights where it is mistagged.

        A row of `sentence_bounds` has the indices of the padding words before and after a sentence.
        """
        max_word_count: cython.Py_ssize_t = 1 + np.ptp(sentence_bounds, axis=1).max()
        predicted_tags: cython.uint[::1] = np.empty(max_word_count, np.uint32)
        byte_count = max_word_count * self.allowed_tags.shape[1] * cython.sizeof(Candidate)
        candidates = cython.cast(cython.pointer[Candidate], reallocate(cython.NULL, byte_count))
        with cython.nogil:
            for n in range(sentence_bounds.shape[0]):
                start = sentence_bounds[n, 0]
                word_count = sentence_bounds[n, 1] - start + 1
                self._predict_tags(start, word_count, candidates, cython.address(predicted_tags[0]))
                self._update_weights(start, word_count, cython.address(predicted_tags[0]))
                self.time_step += 1
        free(candidates)

    def compute_averaged_weights(self) -> tuple[Any, Any]:
        """Return the transitions and the feature weights, averaged over all time steps."""
        averages = np.divide(self.timed_updates, -self.time_step, dtype=np.float32)
        averages += self.weights
        state_count = self.allowed_tags.shape[1]
        return averages[:state_count], averages[state_count:]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _predict_tags(
        self,
        start: cython.Py_ssize_t,
        word_count: cython.Py_ssize_t,
        candidates: cython.pointer[Candidate],
        predicted_tags: cython.p_uint,
    ) -> cython.void:
        """Fill `predicted_tags` for `word_count` words from `start`, using `candidates` as scratch.

        Decoding is cost-augmented: `margin` is added to the score of each incorrect tag.
        """
        state_count = self.allowed_tags.shape[1]
        candidate_count: cython.Py_ssize_t = 0
        for i in range(start, start + word_count):
            for tag in range(state_count):
                is_gold: cython.bint = tag == self.gold_tags[i]
                if is_gold or self.allowed_tags[self.word_classes[i], tag]:
                    score: cython.int = 0 if is_gold else self.margin
                    if self.base_scores is not None:
                        score += self.base_scores[i, tag]
                    for t in range(self.feature_ids.shape[1]):
                        score += self.weights[state_count + self.feature_ids[i, t], tag]
                    candidates[candidate_count].tag, candidates[candidate_count].score = tag, score
                    candidate_count += 1
            # `decode_tags` reads the end of each word's candidates, and overwrites it with a tag.
            predicted_tags[i - start] = candidate_count
        transitions = cython.address(self.weights[0, 0])
        decode_tags(candidates, predicted_tags, word_count, transitions, state_count)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _update_weights(
        self, start: cython.Py_ssize_t, word_count: cython.Py_ssize_t, predicted_tags: cython.p_uint
    ) -> cython.void:
        """Add 1 to the gold path's weights and subtract 1 from those of `predicted_tags`.

        The sentence is the `word_count` words from `start`. Only differing positions are updated.
        """
        state_count = self.allowed_tags.shape[1]
        for k in range(1, word_count):
            i = start + k
            is_incorrect: cython.bint = predicted_tags[k] != self.gold_tags[i]
            if self.should_update_transitions and (
                is_incorrect or predicted_tags[k - 1] != self.gold_tags[i - 1]
            ):
                self._add_to_weight(self.gold_tags[i - 1], self.gold_tags[i], 1)
                self._add_to_weight(predicted_tags[k - 1], predicted_tags[k], -1)
            if is_incorrect:
                for t in range(self.feature_ids.shape[1]):
                    if self.feature_ids[i, t]:
                        row = state_count + self.feature_ids[i, t]
                        self._add_to_weight(row, self.gold_tags[i], 1)
                        self._add_to_weight(row, predicted_tags[k], -1)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _add_to_weight(
        self, row: cython.Py_ssize_t, tag: cython.Py_ssize_t, delta: cython.int
    ) -> cython.void:
        self.weights[row, tag] += delta
        self.timed_updates[row, tag] += delta * self.time_step
