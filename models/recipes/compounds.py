"""Rules that decide which word list entries are compounds: single words at coarse granularity.

A compound is merged wherever its fine words are adjacent. It must therefore be a word, not a
phrase that a dictionary lists, and its parts must seldom be adjacent by coincidence.
"""

from collections.abc import Collection, Iterable, Sequence

import regex

from segmenter import Model, Segmenter

from .sources import WordLists
from .usage import NOUN_TAGS, UsageStatistics

NUMERAL_PATTERN = regex.compile(r"第?[\d〇零一二三四五六七八九十百千万亿两几多半.]+")
MIN_ATTESTED_COUNT = 3  # occurrences in the teacher-labelled text

# A word with an internal boundary this probable in isolation is split in some sentences. Other
# words need no merging, and every compound slightly slows decoding.
_MIN_SPLIT_PROBABILITY = 0.15
_MAX_NGRAM_LENGTH = 3  # no n-gram covers the whole of a longer word
_MAX_EXPRESSION_LENGTH = 4  # a longer entry is either a noun or a sentence

# 不 forms a word with the copula and the modal verbs, and in a few adverbs and conjunctions.
_NEGATION_SUFFIXES = frozenset("是要会能用必可该许准行够再曾止只如管")
_DEMONSTRATIVES = frozenset("这那哪每各某此")
_VERB_COMPLEMENTS = frozenset("到见完好成出掉住开懂清透醒走起上下回来去入进死满错光")
_POTENTIAL_FORM_PATTERN = regex.compile(r"[^不][不得](.|[起出过下上][来去])")  # 睡不着, 看得出来
_ORDINAL_PATTERN = regex.compile(r"第..")
_DEGREE_ADVERBS = frozenset("很挺较极太更最")
# Entries that are correctly split in some contexts: 他说的|话, 并|不|好, 记|得|很牢.
_VALID_SPLIT_PATTERN = regex.compile("[的不最]|得$")
# These can precede any verb or noun, so a pair that starts with one (在读) must be frequent.
_FUNCTION_PREFIXES = frozenset("在到对从向给被把和还要")
# The word after one of these is a main verb, not a complement: 会死, 请到.
_PREVERBAL_WORDS = _FUNCTION_PREFIXES | frozenset("会能可敢肯请去")
# These two sets combine freely with nouns: 新品种, 到现在, 王先生.
_PHRASE_PREFIXES = _FUNCTION_PREFIXES | {"新", "好", "上", "下", "多少"}
_HONORIFICS = frozenset(["先生", "小姐", "太太", "女士"])

_VERB_TAGS = ("VV",)
_MODIFIER_TAGS = ("JJ", *NOUN_TAGS)
_FUNCTION_TAGS = {
    *("PN", "DT"),  # pronouns and determiners
    *("VC", "VE", "AD"),  # 是, 有 and adverbs
    *("P", "BA", "SB", "LB", "CC", "CS"),  # prepositions and conjunctions
    *("DEC", "DEG", "DEV", "DER", "AS", "SP", "MSP"),  # particles
}
_PHRASE_FINAL_TAGS = ("LC", "P", "AS", "SP")  # an entry that ends in one is a phrase: 下课后

# Fractions of a word's occurrences, for its dominant reading and for any plausible reading.
_MIN_DOMINANT_FRACTION = 0.7
_MIN_PLAUSIBLE_FRACTION = 0.1
# Occurrences in People's Daily, as counted by HanLP.
_MIN_NEWS_COUNT = 5
_MIN_FREQUENT_NEWS_COUNT = 500
# A two-character entry is merged if its frequency as one word in People's Daily exceeds this
# multiple of its frequency as two words in the teacher-labelled text.
_MIN_WORD_TO_SPLIT_RATIO = 0.1


def find_splittable_words(words: Iterable[str], model: Model) -> dict[str, list[str]]:
    """Map each of `words` that `model` may split in context to its fine words in isolation."""
    segmenter = Segmenter(model, granularity="fine")
    sorted_words = sorted(words)
    probabilities = segmenter.analyse("\n".join(sorted_words)).boundary_probabilities.tolist()
    parts_by_word = {}
    offset = 0
    for word, parts in zip(sorted_words, segmenter.cut_batch(sorted_words), strict=True):
        split_probability = max(probabilities[offset + 1 : offset + len(word)], default=0)
        is_uncertain = split_probability >= _MIN_SPLIT_PROBABILITY
        if is_uncertain or len(parts) > 1 or len(word) > _MAX_NGRAM_LENGTH:
            parts_by_word[word] = parts
        offset += len(word) + 1
    return parts_by_word


class CompoundClassifier:
    """A rule-based classifier of compounds, based on the word lists and usage statistics.

    In every method, `entry` is a word list entry and `parts` is its fine segmentation in isolation.
    """

    def __init__(self, word_lists: WordLists, usage: UsageStatistics) -> None:
        self._usage = usage
        self._dictionary = word_lists.read_dictionary_words()
        self._hsk_words = word_lists.read_counts("hsk30-pos")  # everyday vocabulary
        self._wikipedia_titles = word_lists.read_counts("titles-wikipedia")
        self._diagnoses = word_lists.read_counts("medical-diagnoses")
        self._jieba_words = word_lists.read_counts("jieba")
        self._news_counts = word_lists.read_counts("hanlp-core")
        # HanLP assigns nz to any string that it has no tag for, and most of those are phrases.
        self._untagged_news_counts = word_lists.read_counts("hanlp-core", tags=["nz"])
        self._news_scale = usage.word_counts.total() / self._news_counts.total()

    def is_compound(self, entry: str, parts: Sequence[str]) -> bool:
        """Return whether `entry`, segmented in isolation as `parts`, should be merged."""
        if entry[0] == "不" and len(entry) < _MAX_EXPRESSION_LENGTH:
            return self._is_lexicalized_negation(entry)
        if self.is_demonstrative_with_measure(entry) or self.is_verb_with_complement(entry):
            return True
        if len(entry) == 2:
            can_merge = self._is_split_in_error if len(parts) == 1 else self._is_lexicalized_pair
            return can_merge(entry) and not self._has_two_readings(entry)
        return self._is_term(entry, parts) or self._is_fixed_expression(entry, parts)

    def is_demonstrative_with_measure(self, entry: str) -> bool:
        """Return whether `entry` is a demonstrative plus a measure word: 这次, 每家.

        这对 is not, because its 对 is as often a preposition.
        """
        if len(entry) != 2 or entry[0] not in _DEMONSTRATIVES:
            return False
        measure_count = self._usage.count_splits(entry, second_tags=["M"])
        split_count = self._usage.count_splits(entry)
        return measure_count >= max(MIN_ATTESTED_COUNT, _MIN_DOMINANT_FRACTION * split_count)

    def is_verb_with_complement(self, entry: str) -> bool:
        """Return whether `entry` is a one-character verb plus a result or direction: 看见, 吃完."""
        if len(entry) != 2 or entry[1] not in _VERB_COMPLEMENTS or entry[0] in _PREVERBAL_WORDS:
            return False
        usage = self._usage
        verb_count = usage.count_tagged(entry, _VERB_TAGS)
        verb_count += usage.count_splits(entry, first_tags=_VERB_TAGS)
        total_count = usage.word_counts[entry] + usage.count_splits(entry)
        # If the teacher keeps the entry whole, its second character is not a main verb.
        is_attested = usage.word_counts[entry] >= MIN_ATTESTED_COUNT or entry in self._dictionary
        return (
            is_attested
            and usage.get_most_common_tag(entry[0]) in _VERB_TAGS
            and verb_count >= _MIN_DOMINANT_FRACTION * total_count
        )

    def _has_two_readings(self, entry: str) -> bool:
        """Return whether `entry` is attested as both a noun and a phrase: 才能, 才|能.

        Such an entry is not merged, so that the model can choose by context.
        """
        usage = self._usage
        modifier_noun_count = usage.count_splits(entry, _MODIFIER_TAGS, NOUN_TAGS)
        phrase_count = usage.count_splits(entry) - modifier_noun_count
        return min(usage.count_tagged(entry, NOUN_TAGS), phrase_count) >= MIN_ATTESTED_COUNT

    def _is_lexicalized_negation(self, entry: str) -> bool:
        """Return whether `entry`, which starts with 不, is a word (不要, 不锈钢) unlike 不|满意."""
        if len(entry) == 2:
            return entry[1] in _NEGATION_SUFFIXES
        noun_count = self._usage.count_tagged(entry, NOUN_TAGS)
        return entry in self._hsk_words or noun_count >= MIN_ATTESTED_COUNT

    def _is_split_in_error(self, entry: str) -> bool:
        """Return whether a two-character `entry` that is usually whole should always be: 既往."""
        if _VALID_SPLIT_PATTERN.search(entry):
            return False
        word_count = self._usage.word_counts[entry]
        split_count = self._usage.count_splits(entry)
        if not split_count:
            return word_count > 0 or self._news_counts[entry] >= _MIN_NEWS_COUNT
        min_ratio = _MIN_PLAUSIBLE_FRACTION if entry in self._hsk_words else 1
        return word_count > split_count * min_ratio

    def _is_lexicalized_pair(self, entry: str) -> bool:
        """Return whether the two fine words of `entry` are nearly always one word: 你好, 一个."""
        if entry[0] in _DEGREE_ADVERBS and self._usage.get_most_common_tag(entry[1]) == "VA":
            return entry in self._hsk_words  # 最好 is; the others are split consistently: 很|好
        split_count = self._usage.count_splits(entry)
        news_count = self._news_counts[entry]
        is_news_word = self._news_scale * news_count > _MIN_WORD_TO_SPLIT_RATIO * split_count
        if entry[0] in _FUNCTION_PREFIXES:
            is_news_word &= news_count >= _MIN_FREQUENT_NEWS_COUNT
        is_quantity = entry[0] == "一" and entry in self._dictionary  # HanLP has no count for 一个
        return entry in self._hsk_words or is_news_word or is_quantity or not split_count

    def _is_term(self, entry: str, parts: Sequence[str]) -> bool:
        """Return whether `entry` is a term, such as 高血压 or 神经网络.

        A term consists of content words, and ends in a noun or has a Wikipedia article.
        """
        if len(parts) == 1 or entry in self._diagnoses:
            return True
        first, last = parts[0], parts[-1]
        has_article = entry in self._wikipedia_titles and len(entry) >= _MAX_EXPRESSION_LENGTH
        is_verb_with_object = (  # 解决|问题
            len(first) > 1
            and len(last) > 1
            and self._usage.get_most_common_tag(first) in _VERB_TAGS
            and not self._can_have_tag(first, _MODIFIER_TAGS)
        )
        is_noun = self._can_have_tag(last, NOUN_TAGS) and not is_verb_with_object
        return (is_noun or has_article) and not self._is_phrase(parts)

    def _is_fixed_expression(self, entry: str, parts: Sequence[str]) -> bool:
        """Return whether `entry` is a short dictionary expression: 拉肚子, 睡不着, 越来越."""
        if len(entry) > _MAX_EXPRESSION_LENGTH or entry not in self._dictionary:
            return False
        if entry in self._hsk_words:
            return True
        if _POTENTIAL_FORM_PATTERN.fullmatch(entry) or _ORDINAL_PATTERN.fullmatch(entry):
            return True
        if len(parts[0]) > 1 and self._is_function_word(parts[0]):  # 非常|感谢, 一定|要
            return False
        if self._news_counts[entry] - self._untagged_news_counts[entry] >= _MIN_NEWS_COUNT:
            return True
        is_free_combination = min(map(len, parts)) > 1  # 重新|装修
        if is_free_combination or self._usage.get_most_common_tag(parts[-1]) in _PHRASE_FINAL_TAGS:
            return False
        is_idiomatic = len(entry) == _MAX_EXPRESSION_LENGTH and entry in self._jieba_words
        return is_idiomatic or not self._is_phrase(parts)

    def _is_phrase(self, parts: Sequence[str]) -> bool:
        """Return whether `parts` has a free prefix, an honorific, a numeral or a function word."""
        if parts[0] in _PHRASE_PREFIXES or parts[-1] in _HONORIFICS:
            return True
        return bool(NUMERAL_PATTERN.fullmatch(parts[0])) or any(map(self._is_function_word, parts))

    def _is_function_word(self, word: str) -> bool:
        """Return whether `word` usually has a function tag and, unlike 特别, modifies no nouns."""
        has_function_tag = self._usage.get_most_common_tag(word) in _FUNCTION_TAGS
        return has_function_tag and not self._can_have_tag(word, _MODIFIER_TAGS)

    def _can_have_tag(self, word: str, tags: Collection[str]) -> bool:
        """Return whether `word` is unseen, or has one of `tags` often enough to be plausible."""
        min_count = _MIN_PLAUSIBLE_FRACTION * self._usage.word_counts[word]
        return self._usage.count_tagged(word, tags) >= min_count
