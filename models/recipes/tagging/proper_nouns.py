"""The names of people, places and organizations that the open word lists agree on.

Each list alone is noisy: HanLP's person names and jieba's tags were both produced automatically.
"""

from collections import Counter
from typing import NamedTuple

from ..organizations import collect_organizations
from ..sources import WordLists

PLACE_SUFFIXES = (
    *"省市县区镇乡村州郡城庄山峰岭江河湖海湾岛港洋峡路街桥寺宫园",
    *("高原", "平原", "盆地", "沙漠", "流域", "广场", "机场"),
)
ORGANIZATION_SUFFIXES = (*"部委局厅署院行社会队军党校", "组织", "大学", "公司")
_MIN_TRANSLITERATION_CHAR_COUNT = 30  # in HanLP's foreign names


class ProperNouns(NamedTuple):
    """Folded names, by type."""

    known_people: set[str]
    foreign_people: set[str]
    places: set[str]
    organizations: set[str]
    likely_organizations: set[str]


def collect_proper_nouns(word_lists: WordLists) -> ProperNouns:
    """Collect names from `word_lists`. A name from a noisy list needs a second source."""
    jieba_organizations = word_lists.read_counts("jieba-pos", tags=["nt"])
    return ProperNouns(
        known_people=_collect_known_people(word_lists),
        foreign_people=_collect_foreign_people(word_lists),
        places=_collect_places(word_lists),
        organizations=collect_organizations(word_lists),
        likely_organizations={
            name for name in jieba_organizations if name.endswith(ORGANIZATION_SUFFIXES)
        },
    )


def _collect_known_people(word_lists: WordLists) -> set[str]:
    """Return historical figures, and HanLP's person names of three or more characters."""
    hanlp_names = word_lists.read_counts("hanlp-persons")
    automatic_names = {*hanlp_names, *word_lists.read_counts("jieba-pos", tags=["nr", "nrfg"])}
    confirmed_names = automatic_names & {*word_lists.read_counts("names-historical")}
    full_names = {name for name in hanlp_names if len(name) > 2}
    return {*word_lists.read_counts("thuocl-lishimingren"), *confirmed_names, *full_names}


def _collect_foreign_people(word_lists: WordLists) -> set[str]:
    """Return HanLP's foreign names, and jieba's names made only of transliteration characters."""
    names = {*word_lists.read_counts("hanlp-foreign-names")}
    char_counts = Counter("".join(names))
    common_chars = {
        char for char, count in char_counts.items() if count >= _MIN_TRANSLITERATION_CHAR_COUNT
    }
    names.update(
        filter(common_chars.issuperset, word_lists.read_counts("jieba-pos", tags=["nr", "nrt"]))
    )
    return names


def _collect_places(word_lists: WordLists) -> set[str]:
    """Return administrative divisions, and jieba's places that THUOCL or Wikipedia confirms."""
    gazetteer, titles = (
        word_lists.read_counts("thuocl-diming"),
        word_lists.read_counts("titles-wikipedia"),
    )
    places = {*word_lists.read_counts("divisions")}
    for name in word_lists.read_counts("jieba-pos", tags=["ns"]):
        if name in gazetteer or (name in titles and name.endswith(PLACE_SUFFIXES)):
            places.add(name)
    return places
