"""Names of well-known companies and institutions, each of which is one coarse word.

No open list contains only organizations: the brand lists include films and mountains, and jieba's
tags are automatic. A name is therefore accepted if its last word is a type of organization (银行),
its first word identifies which one, and the word lists show that it is in use.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import regex

from .sources import WordLists

_COMPANIES_PATH = Path(__file__).with_name("companies.txt")

_TYPE_SUFFIXES = """大学 学院 中学 研究院 研究所 科学院 工程院 社科院 设计院 医院 法院 检察院 议院
国会 议会 银行 公司 集团 交易所 委员会 常委会 理事会 基金会 联合会 促进会 研究会 协会 学会 商会 工会
总会 奥委会 安理会 组织 联盟 出版社 通讯社 报社 电视台 电台 乐团 剧团 舞团 剧院 俱乐部 大使馆 办公厅
办公室 中央 政协 人大 军区 海关 足协 作协 科协 文联 妇联 女排 男排 女篮 男篮 女足 男足
委 署 党 局 厅 部 队"""
# These indicate an organization only in a name from a brand list: 奇瑞汽车, but not 电动汽车.
_INDUSTRY_SUFFIXES = """银行 公司 集团 证券 保险 人寿 基金 信托 控股 股份 实业 科技 电子 电器 电气
电力 能源 石化 化工 钢铁 重工 汽车 航空 物流 快递 速递 地产 置业 药业 制药 医药 乳业 酒业 矿业 传媒
影业"""
# Like a place name, each of these can be the first word of an organization's name.
_SCOPE_PREFIXES = "国家 全国 中央 中华 中共 国务院 最高 国际 世界 联合国 欧盟 解放军"
# A government agency needs no identifying first word: 公安局, 人民法院.
_AGENCY_PATTERN = regex.compile(r"\p{Han}{2,}(局|部|委|署|联|协|法院|检察院)")
_INSTITUTION_PATTERN = regex.compile(rf"\p{{Han}}{{2,12}}({'|'.join(_TYPE_SUFFIXES.split())})")
_COMPANY_PATTERN = regex.compile(rf"(\p{{Han}}{{2,8}})({'|'.join(_INDUSTRY_SUFFIXES.split())})")
# Nearly every university and bank that has a Wikipedia article is in common use.
_NOTABLE_PATTERN = regex.compile(r"\p{Han}{2,6}(大学|银行)")
# Phrases that end in a type suffix but are not names: 中国西部, 台湾当局, 美国公司.
_FALSE_POSITIVE_PATTERN = regex.compile(
    r".*([东南西北中干]部|[部军舰]队|[餐大舞乐]厅|[当格时]局|常委)|.国(公司|大学)"
)

# The agencies of every province, and of every large city.
_PROVINCE_AGENCIES = (
    "委 政府 人民政府 政协 人大常委会 纪委 高级人民法院 人民检察院 公安厅 教育厅 财政厅"
)
_CITY_AGENCIES = "委 政府 人民政府 中级人民法院 人民检察院 公安局 教育局"
_PROVINCE_PATTERN = regex.compile(r"\p{Han}{2,3}省")
_CITY_PATTERN = regex.compile(r"\p{Han}{2,4}市")
# A city prefix is redundant if the name is more than this many times as frequent without it.
_REDUNDANT_PREFIX_RATIO = 30
_MIN_LARGE_CITY_COUNT = 30  # in jieba's dictionary

# HanLP's tags; j marks an abbreviation.
_ORGANIZATION_TAGS = ("nt", "ntc", "ntcb", "nto", "ntu")
_PROPER_NOUN_TAGS = ("ns", "nsf", "nr", "nrf", "j", *_ORGANIZATION_TAGS)
_GENERIC_NOUN_TAGS = ("nis", "nit", "n")
_FREQUENCY_LISTS = ("jieba", "wordfreq", "jionlp", "hanlp-core", "thuocl-law", "thuocl-caijing")


def collect_organizations(word_lists: WordLists) -> set[str]:
    """Return the folded names of companies, institutions and government agencies."""
    candidates = {*_iter_companies(word_lists), *_iter_institutions(word_lists)}
    names = {name for name in candidates if not _has_redundant_city(name, candidates, word_lists)}
    return {*names, *_iter_agencies(word_lists), *_iter_local_agencies(word_lists)}


def _has_redundant_city(name: str, names: set[str], word_lists: WordLists) -> bool:
    """Return whether `name` is a city plus a much more frequent member of `names`: 北京清华大学."""
    city, remainder = name[:2], name[2:]
    counts = word_lists.read_counts("jieba")
    return (
        city + "市" in word_lists.read_counts("divisions")
        and remainder in names
        and counts[remainder] > _REDUNDANT_PREFIX_RATIO * max(counts[name], 1)
    )


def _iter_companies(word_lists: WordLists) -> Iterator[str]:
    """Yield companies.txt's names, and brands with an industry suffix and a Wikipedia article."""
    for line in _COMPANIES_PATH.read_text("utf-8").splitlines():
        if not line.startswith("#"):
            yield from word_lists.fold_text(line).split()
    titles = word_lists.read_counts("titles-wikipedia")
    generic_nouns = word_lists.read_counts("hanlp-core", tags=_GENERIC_NOUN_TAGS)
    for name in {
        *word_lists.read_counts("companies-brands"),
        *word_lists.read_counts("brands-osm"),
    }:
        if name in titles and name not in generic_nouns and _COMPANY_PATTERN.fullmatch(name):
            yield name


def _iter_institutions(word_lists: WordLists) -> Iterator[str]:
    """Yield names with a proper-noun prefix and a type suffix (浙江大学), then HanLP's names."""
    titles = word_lists.read_counts("titles-wikipedia")
    jieba_names = word_lists.read_counts("jieba-pos", tags=["nt"])
    prefixes = {
        *word_lists.read_counts("hanlp-core", tags=_PROPER_NOUN_TAGS),
        *_SCOPE_PREFIXES.split(),
    }
    prefixes.update(word_lists.read_counts("divisions"))
    attested = word_lists.read_dictionary_words().union(
        *map(word_lists.read_counts, _FREQUENCY_LISTS)
    )
    candidates = {
        name for name in attested if name in titles or name in jieba_names or name[-1] == "队"
    }
    candidates.update(filter(_NOTABLE_PATTERN.fullmatch, titles))
    for name in filter(_INSTITUTION_PATTERN.fullmatch, candidates):
        has_proper_prefix = any(name[:end] in prefixes for end in range(2, len(name)))
        if has_proper_prefix and not _FALSE_POSITIVE_PATTERN.fullmatch(name):
            yield name
    hanlp_names = word_lists.read_counts("hanlp-core", tags=_ORGANIZATION_TAGS)
    # HanLP's two-character names are as often common words: 光明, 蓝海.
    yield from (name for name in hanlp_names if len(name) > 2)


def _iter_agencies(word_lists: WordLists) -> Iterator[str]:
    """Iterate over the government agencies that both HanLP and jieba tag as organizations."""
    hanlp_names = word_lists.read_counts("hanlp-core", tags=["nis", "j"])
    jieba_names = word_lists.read_counts("jieba-pos", tags=["nt", "j"])
    return filter(_AGENCY_PATTERN.fullmatch, hanlp_names.keys() & jieba_names)


def _iter_local_agencies(word_lists: WordLists) -> Iterator[str]:
    """Yield the governments, courts and police departments of provinces and large cities."""
    divisions, counts = word_lists.read_counts("divisions"), word_lists.read_counts("jieba")
    provinces = filter(_PROVINCE_PATTERN.fullmatch, divisions)
    cities = filter(_CITY_PATTERN.fullmatch, divisions)
    large_cities = (city for city in cities if counts[city] >= _MIN_LARGE_CITY_COUNT)
    yield from map("".join, product(provinces, _PROVINCE_AGENCIES.split()))
    yield from map("".join, product(large_cities, _CITY_AGENCIES.split()))
