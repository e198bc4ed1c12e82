"""Generated postal addresses. The open text has few, and nearly all of those are in Beijing.

The administrative divisions are real, but combined at random. Names of roads, buildings and
companies are generated from place names and brands. The suffix lists here are model-written.
"""

from collections import defaultdict
from collections.abc import Callable
from random import Random

import regex

from .sources import WordLists

_DIVISION_PATTERN = regex.compile(r"(\p{Han}{2,3})(省|市|区|县|镇|乡|街道)")
_LOCALITY_PATTERN = regex.compile(r"(\p{Han}{2})(?:[东西南北中]?路|街|巷|村|桥|小区|花园|大厦)")

# In the standard, a one-character suffix is part of the name, and a longer one is a separate word.
# A space marks that boundary. Repeating an entry raises its sampling weight.
_ROAD_SUFFIXES = ["路"] * 8 + ["街"] * 3 + ["巷", "弄", " 大道", " 大街", " 胡同", " 公路"]
_ROAD_SUFFIXES += [f"{section}路" for section in "东西南北中一二三"]
_ROAD_SUFFIXES += [f"{section}街" for section in "东西南北"]
_VILLAGE_SUFFIXES = ["村"] * 5
_VILLAGE_SUFFIXES += [" 社区", " 社区", " 新村", " 工业区", " 工业园", " 开发区", " 科技园"]
_BUILDING_WORDS = """小区 小区 小区 花园 花园 家园 公寓 大厦 大厦 广场 中心 大楼 新城 名苑 嘉园
花苑 雅苑 华庭 山庄 公馆 商城 市场 小学 中学 医院"""
_BUILDING_SUFFIXES = [*"苑苑园里城湾府庭坊", *(f" {word}" for word in _BUILDING_WORDS.split())]
_INDUSTRIES = "电子 科技 服饰 机械 贸易 物流 五金 食品 包装 纺织 建材 电器 汽配 家具 印刷 化工"
_COMPANY_TYPES = ["有限 公司", "有限 公司", "公司", "集团", "超市", "商行", "专卖店", "仓库"]
_DIRECTIONS = "对面 旁边 附近 门口 隔壁 后面 路口 东门 西门 南门 北门 东侧 西侧 南区 北区 旁 内"
_OMIT_SUFFIX_PROBABILITY = 0.25  # 杭州 for 杭州市
_HOUSE_NUMBER_LIMIT = 300  # exclusive


def collect_place_names(word_lists: WordLists) -> set[str]:
    """Return the stems of divisions, roads and villages, also with any one-character suffix."""
    names = set()
    for source, pattern in (("divisions", _DIVISION_PATTERN), ("thuocl-diming", _LOCALITY_PATTERN)):
        for match in filter(None, map(pattern.fullmatch, word_lists.read_counts(source))):
            full_name, stem = match[0], match[1]
            names.add(stem)
            if len(full_name) == len(stem) + 1:
                names.add(full_name)
    return names


class AddressGenerator:
    """A generator of segmented addresses. Its output is determined by `seed`."""

    def __init__(self, word_lists: WordLists, seed: int) -> None:
        self._random = Random(seed)
        by_suffix = defaultdict(list)
        for match in filter(
            None, map(_DIVISION_PATTERN.fullmatch, word_lists.read_counts("divisions"))
        ):
            stem, suffix = match.groups()
            by_suffix[suffix].append((stem, suffix))
        self._provinces = by_suffix["省"]
        self._cities = by_suffix["市"]
        self._counties = by_suffix["区"] + by_suffix["县"] + by_suffix["市"]
        self._towns = by_suffix["镇"] + by_suffix["乡"] + by_suffix["街道"]
        self._place_names = sorted(
            name for name in collect_place_names(word_lists) if len(name) == 2
        )
        self._brands = [
            name for name in word_lists.read_counts("companies-brands") if len(name) == 2
        ]

    def generate_address(self) -> list[str]:
        """Generate the words of a non-empty address, in which each component is optional."""
        choice = self._random.choice
        component_probabilities: dict[Callable[[], str], float] = {
            lambda: self._sample_division(self._provinces): 0.2,
            lambda: self._sample_division(self._cities): 0.45,
            lambda: self._sample_division(self._counties): 0.65,
            lambda: self._sample_division(self._towns): 0.6,
            lambda: self._generate_stem() + choice(_VILLAGE_SUFFIXES): 0.3,
            self._generate_road: 0.55,
            lambda: self._generate_stem() + choice(_BUILDING_SUFFIXES): 0.4,
            self._generate_company: 0.12,
            lambda: choice(_DIRECTIONS.split()): 0.08,
        }
        components = [
            generate_component()
            for generate_component, probability in component_probabilities.items()
            if self._random.random() < probability
        ]
        return " ".join(components).split() or self.generate_address()

    def _sample_division(self, divisions: list[tuple[str, str]]) -> str:
        """Sample a (stem, suffix) pair from `divisions`, and return it as space-separated words."""
        stem, suffix = self._random.choice(divisions)
        if self._random.random() < _OMIT_SUFFIX_PROBABILITY:
            return stem
        return stem + suffix if len(suffix) == 1 else f"{stem} {suffix}"

    def _generate_road(self) -> str:
        """Generate a road name and an optional house number, as space-separated words."""
        number = self._random.randrange(1, _HOUSE_NUMBER_LIMIT)
        house_number = self._random.choice(["", f"{number}号"])
        return f"{self._generate_stem()}{self._random.choice(_ROAD_SUFFIXES)} {house_number}"

    def _generate_company(self) -> str:
        """Generate a brand, an industry and a company type, as space-separated words."""
        choice = self._random.choice
        return f"{choice(self._brands)} {choice(_INDUSTRIES.split())} {choice(_COMPANY_TYPES)}"

    def _generate_stem(self) -> str:
        """Return a place name, a brand, or a blend of two names: most localities are in no list."""
        first, second = self._random.choices(self._place_names, k=2)
        return self._random.choice([first, self._random.choice(self._brands), first[0] + second[1]])
