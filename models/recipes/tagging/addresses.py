"""Tags for numbers in addresses. The teacher has seen few, and tags 58号 as a day of the month."""

from collections.abc import Iterator
from random import Random

import regex

from ..sources import WordLists
from .lexicon import TaggedSentence

_ROAD_SUFFIXES = ("路", "街", "道", "巷", "弄", "胡同")
# The groups are a number and the noun that it labels, which is empty in 58号.
_NUMBERED_PATTERN = regex.compile(r"([\d零一二三四五六七八九十百]+)号?((?<=号)\p{Han}*|[楼室])")
_DAY_PATTERN = regex.compile(r"0?[1-9]|[12]\d|3[01]|二?十?[一二三四五六七八九]|[二三]?十|三十一")
_NUMBERED_NOUNS = "楼 楼 楼 院 门 线 馆 厅 桌 床 窗口 车厢 站台 航站楼 仓库 宿舍 选手 病房 柜台"
# The optional components after a house number, in order, as (probability, maximum number,
# templates). In a template, N stands for the number.
_INDOOR_COMPONENTS = [
    (0.3, 30, [[("N号楼", "n")], [("N号", "m"), ("楼", "n")], [("N", "m"), ("栋", "q")]]),
    (0.2, 6, [[("N", "m"), ("单元", "n")], [("N", "m"), ("层", "q")]]),
    (0.2, 30, [[("N楼", "n")], [("N", "m"), ("楼", "n")]]),
    (0.2, 2000, [[("N室", "n")], [("N", "m"), ("室", "n")]]),
]
_MAX_LABEL_NUMBERS = (9, 99, 99, 999, 1999)  # one is sampled as the upper bound of each N号
_NUMBERED_NOUN_PROBABILITY = 0.25


def retag_address_numbers(sentence: TaggedSentence) -> TaggedSentence:
    """Retag words such as 5号 and 6号院 unless they can be dates. Modify and return `sentence`."""
    for index, (word, tag) in enumerate(sentence):
        if tag in ("t", "ns", "nz") and (match := _NUMBERED_PATTERN.fullmatch(word)):
            number, noun = match.groups()
            is_after_road = index > 0 and sentence[index - 1][0].endswith(_ROAD_SUFFIXES)
            if noun:
                sentence[index] = (word, "n")
            elif is_after_road or not _DAY_PATTERN.fullmatch(number):
                sentence[index] = (word, "m")
    return sentence


def generate_tagged_addresses(word_lists: WordLists, seed: int) -> Iterator[TaggedSentence]:
    """Yield an infinite sequence of locations, such as 柳林镇/金钟路/58号/3号楼 and 6号/窗口."""
    random = Random(seed)
    divisions = sorted(word_lists.read_counts("divisions"))
    gazetteer = word_lists.read_counts("thuocl-diming")
    roads = sorted(name for name in gazetteer if name.endswith(_ROAD_SUFFIXES))

    def generate_number_label() -> str:
        return f"{random.randint(1, random.choice(_MAX_LABEL_NUMBERS))}号"

    def generate_numbered_noun() -> TaggedSentence:
        label = generate_number_label()
        noun = random.choice(_NUMBERED_NOUNS.split())
        return [(label + noun, "n")] if len(noun) == 1 else [(label, "m"), (noun, "n")]

    def generate_address() -> TaggedSentence:
        tokens = [(name, "ns") for name in random.choices(divisions, k=random.randint(0, 1))]
        road = random.choice(roads)
        if road.endswith(("大街", "大道", "胡同")) and len(road) > 3:
            tokens += [(road[:-2], "ns"), (road[-2:], "n")]
        else:
            tokens.append((road, "ns"))
        tokens.append((generate_number_label(), "m"))
        for probability, max_number, templates in _INDOOR_COMPONENTS:
            if random.random() < probability:
                for word, tag in random.choice(templates):
                    tokens.append((word.replace("N", str(random.randint(1, max_number))), tag))
        return tokens

    while True:
        if random.random() < _NUMBERED_NOUN_PROBABILITY:
            yield generate_numbered_noun()
        else:
            yield generate_address()
