"""The word lists that the CRF uses as features.

The CRF learns weights for each list and for each pair of adjacent lists. Similar lists are
therefore merged, and the order of the lists matters.
"""

from collections import Counter

from segmenter.training.lexicon import WordList

from .addresses import collect_place_names
from .shops import load_product_words
from .sources import WordLists

_GLOSSARIES = ["thuocl-medical", "thuocl-food", "thuocl-car", "thuocl-it", "thuocl-animal"]
_GLOSSARIES += ["thuocl-caijing", "medical-drugs", "jargon", "brands-osm"]
_PERSON_LISTS = ["names-historical", "hanlp-persons", "hanlp-foreign-names", "thuocl-lishimingren"]
_MAX_TERM_LENGTH = 3  # the standard splits most longer terms


def build_feature_lists(word_lists: WordLists) -> list[WordList]:
    """Return five general word lists, followed by Cantonese words, short terms and place names."""
    terms = {word for name in _GLOSSARIES for word in word_lists.read_counts(name)}
    terms |= load_product_words()
    return [
        _filter_jieba_counts(word_lists),
        sorted(word_lists.read_dictionary_words()),
        word_lists.read_counts("wordfreq"),
        word_lists.read_counts("jionlp"),
        word_lists.read_counts("hanlp-core"),
        word_lists.count_cantonese_words(),
        sorted(word for word in terms if len(word) <= _MAX_TERM_LENGTH),
        sorted(collect_place_names(word_lists)),
    ]


def _filter_jieba_counts(word_lists: WordLists) -> Counter[str]:
    """Return jieba's word counts without entries that are a name plus the next word: 曹操便.

    jieba's dictionary was counted over automatically segmented novels, and has thousands of
    such entries. One is kept if another list confirms it.
    """
    counts = word_lists.read_counts("jieba")
    name_counts = word_lists.read_counts("jieba-pos", tags=["nr", "nrfg", "nrt"])
    person_names = {word for name in _PERSON_LISTS for word in word_lists.read_counts(name)}
    confirmed = (
        person_names
        | word_lists.read_dictionary_words()
        | word_lists.read_counts("wordfreq").keys()
    )
    suspect = {word for word in counts if len(word) > 2 and name_counts[word[:-1]] > counts[word]}
    rejected = suspect - confirmed
    return Counter({word: count for word, count in counts.items() if word not in rejected})
