"""Conversion of teacher-labelled text to a corpus with the model's words and jieba's tags."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise
from random import Random

from segmenter import Segmenter

from ..labels import LabelledText
from ..sources import WordLists
from .addresses import retag_address_numbers
from .conversion import NO_NAME, TeacherToken, convert_tag
from .lexicon import TaggedSentence, TagLexicon

# Users tag whole paragraphs, and also phrases without final punctuation.
_CONCATENATE_PROBABILITY = 0.5
_DROP_PUNCTUATION_PROBABILITY = 0.15
# A word with one name type in more than this fraction of its occurrences gets it in all of them.
_MAJORITY_FRACTION = 0.5
_MIN_NAME_LENGTHS = {"PER": 2, "LOC": 3, "ORG": 3}  # for names not tagged as proper nouns


def build_tagged_sentences(
    text: LabelledText, segmenters: Sequence[Segmenter], word_lists: WordLists, lexicon: TagLexicon
) -> list[TaggedSentence]:
    """Convert `text`, from one source, using a random one of `segmenters` for each sentence."""
    random = Random(0)
    aligned_sentences = list(_iter_aligned_sentences(text, segmenters, random))
    name_types = _find_majority_name_types(Counter(chain.from_iterable(aligned_sentences)))

    @functools.cache
    def tag_token(token: TeacherToken) -> tuple[str, str]:
        word = word_lists.fold_text(token.word)
        if token.word in name_types:
            return word, convert_tag(TeacherToken(word, ("NR",), name_types[token.word]), lexicon)
        return word, convert_tag(token._replace(word=word), lexicon)

    sentences: list[TaggedSentence] = [[]]
    for tokens in aligned_sentences:
        sentence = retag_address_numbers(list(map(tag_token, tokens)))
        sentences[-1] += _retag_measure_words(sentence, lexicon)
        # One value decides both, so a sentence without punctuation is never concatenated.
        random_value = random.random()
        if random_value < _DROP_PUNCTUATION_PROBABILITY and tokens[-1].word in "。？！":
            sentences[-1].pop()
        if random_value < 1 - _CONCATENATE_PROBABILITY:
            sentences.append([])
    return sentences


def _retag_measure_words(sentence: TaggedSentence, lexicon: TagLexicon) -> TaggedSentence:
    """Retag a noun after a numeral as q if `lexicon` prefers q. Modify and return `sentence`.

    The teacher tags 家 as a noun in 共有三百家, where no other noun follows the numeral.
    """
    for index, ((_, previous_tag), (word, tag)) in enumerate(pairwise(sentence), start=1):
        if (previous_tag, tag) == ("m", "n"):
            counts = lexicon.tag_counts.get(word)
            if counts and counts["q"] > counts["n"]:
                sentence[index] = (word, "q")
    return sentence


def _iter_aligned_sentences(
    text: LabelledText, segmenters: Sequence[Segmenter], random: Random
) -> Iterator[list[TeacherToken]]:
    """Yield the tokens of each sentence of `text`, merging words that a segmenter merges."""
    all_tags, all_name_types = iter(text.tags.tolist()), iter(text.name_types.tolist())
    intern_token = functools.cache(TeacherToken)  # sharing equal tokens saves most of the memory
    for words in text.sentences:
        model_words = random.choice(segmenters).cut("".join(words))
        tags = tuple(islice(all_tags, len(words)))
        # The final sentinel is also read at index -1, before the first word.
        name_types = [*islice(all_name_types, len(words)), NO_NAME]
        tokens = []
        for start, end in _iter_merged_ranges(words, model_words):
            word, name_type = "".join(words[start:end]), name_types[end - 1]
            is_complete = name_types[start - 1] != name_types[start] == name_type != name_types[end]
            tokens.append(intern_token(word, tags[start:end], name_type, is_complete))
        yield tokens


def _iter_merged_ranges(
    teacher_words: list[str], model_words: list[str]
) -> Iterator[tuple[int, int]]:
    """Yield consecutive (start, end) index ranges that cover `teacher_words`.

    A range has one word, or several that together equal one of `model_words`.
    """
    teacher_offsets = accumulate(map(len, teacher_words), initial=0)
    index_by_offset = {offset: index for index, offset in enumerate(teacher_offsets)}
    model_offsets = accumulate(map(len, model_words), initial=0)
    end_by_start = {
        index_by_offset[start_offset]: index_by_offset[end_offset]
        for start_offset, end_offset in pairwise(model_offsets)
        if start_offset in index_by_offset and end_offset in index_by_offset
    }
    start = 0
    while start < len(teacher_words):
        end = end_by_start.get(start, start + 1)
        yield start, end
        start = end


def _find_majority_name_types(token_counts: Counter[TeacherToken]) -> dict[str, str]:
    """Map each word to the name type that it has in most of `token_counts`, if there is one.

    In fiction, the teacher often misses some occurrences of a name, or tags them as verbs.
    """
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for token, count in token_counts.items():
        if len(token.word) > 1:
            is_long_enough = len(token.word) >= _MIN_NAME_LENGTHS.get(token.name_type, 0)
            is_name = token.tags == ("NR",) or (token.is_complete_name and is_long_enough)
            votes[token.word][token.name_type if is_name else NO_NAME] += count
    name_types = {}
    for word, counts in votes.items():
        [(name_type, count)] = counts.most_common(1)
        if name_type != NO_NAME and count > _MAJORITY_FRACTION * counts.total():
            name_types[word] = name_type
    return name_types
