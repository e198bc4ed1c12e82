"""Data augmentation: phrases made by editing one position of a teacher-labelled sentence.

They cover what is rare in that text and cannot be put in a word list: the structure of names,
addresses and numerals, rare words in context, and adjacent words whose touching characters form
another word. Their labels are generated. A phrase is a list of words.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from random import Random

import numpy as np
import regex
from numpy.typing import NDArray

from .addresses import AddressGenerator
from .labels import LabelledText
from .names import NameGenerator
from .sources import WordLists

_DIGITS = "一二三四五六七八九"
# In a template, 一 stands for any digit, 二 for any digit except one, and 9 for an Arabic numeral.
_ORDINAL_TEMPLATES = ["十一", "二十", "二十一", "二十一", "一百二十一", "一百零一"]
_CARDINAL_TEMPLATES = [
    *_ORDINAL_TEMPLATES,
    *["一千一百", "一千一百二十", "一万一千", "二十一万", "二十一亿", "百分之二十一", "二分之一"],
    *["一点一一", "一点一亿", "二十一点一一万", "一点一一亿", "百分之一点一"],
    *["9万", "9亿", "9.9万", "9.9亿", "9余", "9多", "9,500"],
]
_PLACEHOLDER_VALUES = {"一": _DIGITS, "二": _DIGITS[1:], "9": ["7", "42", "350"]}
_SHORT_NUMERAL_PATTERN = regex.compile(f"第?([{_DIGITS[1:]}十两]+|[0-9]{{1,3}})|第一")
_HAN_PATTERN = regex.compile(r"\p{Han}+")

# The HanLP tags that correspond to each treebank tag.
_HANLP_TAGS = {"NN": ["n", "nf", "ng"], "VV": ["v", "vi"], "VA": ["a"]}
_SAMPLING_EXPONENT = 0.3  # counts are raised to this power, to oversample rare words
# This many of the most frequent one-character words can cause a longer word to be split.
_FREQUENT_CHAR_COUNT = 150
_CONTEXT_SAMPLE_SIZE = 8  # contexts sampled for each word, of which the most ambiguous is used

_MAX_PHRASES_PER_OVERLAP = 12  # keeps frequent bigrams such as 不|是 from displacing rare ones
_MAX_SPLICE_ROUNDS = 30  # passes over the text; ends the search if a small text has too few splices
_CODE_POINT_COUNT = 0x110000

_STANDALONE_NAME_FRACTION = 0.1
_CONTEXT_WORD_COUNT = 3  # on each side of the edit
_SENTENCE_SEPARATOR = "\n"

BoolArray = NDArray[np.bool_]


class PhraseGenerator:
    """A generator of training phrases from `text`. Its output is determined by `seed`."""

    def __init__(self, text: LabelledText, word_lists: WordLists, seed: int) -> None:
        self._word_lists = word_lists
        self._seed = seed
        self._random = Random(seed)
        # Parallel lists over the whole text, with a separator before and after every sentence.
        self._words = [_SENTENCE_SEPARATOR]
        self._tags = [_SENTENCE_SEPARATOR]
        self._name_types = [_SENTENCE_SEPARATOR]
        tags, name_types = iter(text.tags.tolist()), iter(text.name_types.tolist())
        for sentence in text.sentences:
            self._words += [*sentence, _SENTENCE_SEPARATOR]
            self._tags += [*islice(tags, len(sentence)), _SENTENCE_SEPARATOR]
            self._name_types += [*islice(name_types, len(sentence)), _SENTENCE_SEPARATOR]
        folded_forms = {word: word_lists.fold_text(word) for word in set(self._words)}
        self._folded_words = [folded_forms[word] for word in self._words]

    def generate_names(self, count: int) -> list[list[str]]:
        """Generate `count` phrases with person names, most replacing another name, 他 or 她."""
        name_generator = NameGenerator(self._word_lists, self._seed)
        indices = [
            index
            for index, word in enumerate(self._words)
            if word in ("他", "她") or self._is_complete_name(index, "PER")
        ]
        # Rosters and forms have full names without context, which sentences seldom do.
        standalone_count = int(_STANDALONE_NAME_FRACTION * count)
        phrases = [
            [name_generator.generate_full_name(), self._random.choice("，：、（")]
            for _ in range(standalone_count)
        ]
        for index in self._random.choices(indices, k=count - standalone_count):
            phrases.append(self._replace_word(index, name_generator.generate_mention()))
        return phrases

    def generate_addresses(self, count: int) -> list[list[str]]:
        """Generate `count` addresses: half without context, and half replacing a place name."""
        address_generator = AddressGenerator(self._word_lists, self._seed)
        indices = [
            index for index in range(len(self._words)) if self._is_complete_name(index, "LOC")
        ]
        phrases = [address_generator.generate_address() for _ in range(count // 2)]
        for index in self._random.choices(indices, k=count - len(phrases)):
            phrases.append(self._replace_word(index, address_generator.generate_address()))
        return phrases

    def generate_noun_verb_pairs(self, count: int) -> list[list[str]]:
        """Generate up to `count` phrases with a new one-character noun and verb, in either order.

        Two adjacent rare characters are usually one word, but not in 磨|刀 or 锈|擦|不|掉.
        """
        tags, dictionary = self._tags, self._word_lists.read_dictionary_words()
        indices = [
            index
            for index in range(len(tags) - 1)
            if {tags[index], tags[index + 1]} == {"NN", "VV"}
            and len(self._words[index]) == len(self._words[index + 1]) == 1
        ]
        samples_by_tag = {
            tag: iter(self._sample_words(self._get_dictionary_counts(tag, length=1), count))
            for tag in ("NN", "VV")
        }
        phrases = []
        for index in self._random.choices(indices, k=count):
            pair = [next(samples_by_tag[tag]) for tag in tags[index : index + 2]]
            if "".join(pair) not in dictionary:
                phrases.append(
                    [*self._get_left_context(index), *pair, *self._get_right_context(index + 2)]
                )
        return phrases

    def generate_ambiguous_words(self, tag: str, count: int) -> list[list[str]]:
        """Generate `count` phrases with a two-character word that is easily split: 温和|一些.

        The word contains a frequent one-character word, and replaces a word tagged `tag` in a
        context where that character often stands alone.
        """
        words = self._folded_words
        char_counts = Counter(word for word in words if len(word) == 1)
        frequent_chars = {char for char, _ in char_counts.most_common(_FREQUENT_CHAR_COUNT)}
        candidate_counts = {
            word: word_count
            for word, word_count in self._get_dictionary_counts(tag, length=2).items()
            if not frequent_chars.isdisjoint(word)
        }
        bigram_counts = Counter(
            bigram for bigram in pairwise(words) if not frequent_chars.isdisjoint(bigram)
        )
        indices = [
            index for index, word in enumerate(words) if self._tags[index] == tag and len(word) == 2
        ]

        def select_ambiguous_index(word: str) -> int:
            def count_split_bigrams(index: int) -> int:
                left_count = bigram_counts[words[index - 1], word[0]]
                return left_count + bigram_counts[word[1], words[index + 1]]

            sampled_indices = self._random.choices(indices, k=_CONTEXT_SAMPLE_SIZE)
            return max(sampled_indices, key=count_split_bigrams)

        return [
            self._replace_word(select_ambiguous_index(word), [word])
            for word in self._sample_words(candidate_counts, count)
        ]

    def generate_numerals(self, count: int) -> list[list[str]]:
        """Generate `count` phrases with a long numeral (第二十七, 3.5亿) replacing a short one."""
        choice = self._random.choice
        short_numerals = set(filter(_SHORT_NUMERAL_PATTERN.fullmatch, set(self._words)))
        indices = [index for index, word in enumerate(self._words) if word in short_numerals]
        phrases = []
        for index in self._random.choices(indices, k=count):
            if self._words[index].startswith("第"):
                template = "第" + choice(_ORDINAL_TEMPLATES)
            else:
                template = choice(_CARDINAL_TEMPLATES)
            numeral = "".join(choice(_PLACEHOLDER_VALUES.get(char, char)) for char in template)
            phrases.append(self._replace_word(index, [numeral]))
        return phrases

    def generate_overlaps(self, count: int) -> list[list[str]]:
        """Generate up to `count` phrases in which a dictionary word straddles a boundary.

        For example, 前任 straddles the boundary in 此前|任.
        """
        phrases: list[list[str]] = []
        bigram_counts: Counter[int] = Counter()
        for left, right, bigram_key in self._iter_splices(lambda in_dictionary, _: in_dictionary):
            if len(phrases) == count:
                break
            bigram_counts[bigram_key] += 1
            if bigram_counts[bigram_key] <= _MAX_PHRASES_PER_OVERLAP:
                phrases.append(self._get_left_context(left) + self._get_right_context(right))
        return phrases

    def generate_adverb_overlaps(self, adverbs: set[str]) -> list[list[str]]:
        """Generate phrases in which a dictionary word straddles the start of one of `adverbs`.

        Each adverb replaces another adverb. Random sampling would produce few of these overlaps.
        """
        dictionary = self._word_lists.read_dictionary_words()
        indices_by_previous_char = defaultdict(list)
        for index, tag in enumerate(self._tags):
            if tag == "AD":
                indices_by_previous_char[self._folded_words[index - 1][-1]].append(index)
        max_sample_size = _MAX_PHRASES_PER_OVERLAP // 2
        return [
            self._replace_word(index, [adverb])
            for adverb in sorted(adverbs)
            for previous_char, indices in indices_by_previous_char.items()
            if previous_char + adverb[0] in dictionary
            for index in self._random.sample(indices, min(len(indices), max_sample_size))
        ]

    def generate_single_char_pairs(self, count: int) -> list[list[str]]:
        """Generate up to `count` phrases with two one-character words that form no dictionary word.

        Speech has many one-character words, and most of their pairs occur in no corpus.
        """
        splices = self._iter_splices(lambda in_dictionary, are_words: are_words & ~in_dictionary)
        return [
            self._get_left_context(left) + self._get_right_context(right)
            for left, right, _ in islice(splices, count)
        ]

    def _iter_splices(
        self, predicate: Callable[[BoolArray, BoolArray], BoolArray]
    ) -> Iterator[tuple[int, int, int]]:
        """Yield random points at which one sentence's start can be joined to another's end.

        Each is `(left, right, bigram_key)`: the words before index `left` are followed by those
        from index `right`, and `bigram_key` identifies the two characters that become adjacent.
        The boundaries at `left` and `right` have the same pair of tags.

        `predicate(in_dictionary, are_words)` selects splices by whether the bigram is a dictionary
        word and whether both its characters are words. It may accept very few, so the search is
        vectorized.
        """
        words = self._folded_words
        first_chars = np.array([ord(word[0]) for word in words])
        last_chars = np.array([ord(word[-1]) for word in words])
        is_single_char = np.array([len(word) == 1 for word in words])
        han_words = set(filter(_HAN_PATTERN.fullmatch, set(words)))
        is_han = np.array([word in han_words for word in words])
        bigrams = [word for word in self._word_lists.read_dictionary_words() if len(word) == 2]
        dictionary_keys = np.array(
            [ord(bigram[0]) * _CODE_POINT_COUNT + ord(bigram[1]) for bigram in bigrams]
        )

        boundaries = np.flatnonzero(is_han[:-1] & is_han[1:]) + 1
        id_by_tag = {tag: tag_id for tag_id, tag in enumerate(sorted(set(self._tags)))}
        tag_ids = np.array([id_by_tag[tag] for tag in self._tags])
        tag_pairs = tag_ids[boundaries - 1] * len(id_by_tag) + tag_ids[boundaries]
        # Sorting makes the boundaries with the same tag pair a contiguous group.
        order = np.argsort(tag_pairs, kind="stable")
        boundaries, tag_pairs = boundaries[order], tag_pairs[order]
        group_starts = np.searchsorted(tag_pairs, tag_pairs, "left")
        group_ends = np.searchsorted(tag_pairs, tag_pairs, "right")

        random = np.random.default_rng(self._random.getrandbits(32))
        for _ in range(_MAX_SPLICE_ROUNDS):
            shuffled = random.permutation(len(boundaries))
            lefts = boundaries[shuffled]
            rights = boundaries[random.integers(group_starts[shuffled], group_ends[shuffled])]
            keys = last_chars[lefts - 1] * _CODE_POINT_COUNT + first_chars[rights]
            are_words = is_single_char[lefts - 1] & is_single_char[rights]
            mask = predicate(np.isin(keys, dictionary_keys), are_words)
            yield from zip(
                lefts[mask].tolist(), rights[mask].tolist(), keys[mask].tolist(), strict=True
            )

    def _get_dictionary_counts(self, tag: str, length: int) -> dict[str, int]:
        """Return HanLP's counts of the dictionary words of `length` that can have `tag`."""
        counts = self._word_lists.read_counts("hanlp-core", tags=_HANLP_TAGS[tag])
        dictionary = self._word_lists.read_dictionary_words()
        return {
            word: count
            for word, count in counts.items()
            if len(word) == length and word in dictionary
        }

    def _sample_words(self, counts: dict[str, int], sample_size: int) -> list[str]:
        """Sample `sample_size` keys of `counts` with replacement, oversampling rare ones."""
        weights = [count**_SAMPLING_EXPONENT for count in counts.values()]
        return self._random.choices(list(counts), weights, k=sample_size)

    def _is_complete_name(self, index: int, name_type: str) -> bool:
        """Return whether word `index` is an entire multi-character name of `name_type`."""
        if self._name_types[index] != name_type or len(self._words[index]) == 1:
            return False
        return name_type not in (self._name_types[index - 1], self._name_types[index + 1])

    def _replace_word(self, index: int, replacement: list[str]) -> list[str]:
        """Return a new phrase: `replacement` in the context of word `index`."""
        return [*self._get_left_context(index), *replacement, *self._get_right_context(index + 1)]

    def _get_left_context(self, end: int) -> list[str]:
        """Return up to `_CONTEXT_WORD_COUNT` words before index `end`, within one sentence."""
        start = end
        while start > end - _CONTEXT_WORD_COUNT and self._words[start - 1] != _SENTENCE_SEPARATOR:
            start -= 1
        return self._words[start:end]

    def _get_right_context(self, start: int) -> list[str]:
        """Return up to `_CONTEXT_WORD_COUNT` words from index `start`, within one sentence."""
        end = start
        while end < start + _CONTEXT_WORD_COUNT and self._words[end] != _SENTENCE_SEPARATOR:
            end += 1
        return self._words[start:end]
