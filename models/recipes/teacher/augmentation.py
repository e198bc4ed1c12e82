"""Data augmentation for the entity heads: clause concatenation and mention replacement.

AISHELL-NER consists of transcribed clauses without punctuation, and neither entity corpus has
many full company names or lists of people. The suffix lists in this module are model-written.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from random import Random

from .. import sources
from ..labels import OUTSIDE
from .examples import Segment

_MAX_CLAUSE_COUNT = 5  # per concatenated sentence
_ENUMERATION_COMMA_PROBABILITY = 0.6  # between adjacent entities of the same type
_NAME_LIST_PROBABILITY = 0.25  # that a person is replaced by a list of people
_MAX_NAME_LIST_LENGTH = 6
_NAME_SEPARATORS = ("、", "、", "、", "，", "")
_DEPARTMENT_PROBABILITY = 0.15  # that a generated organisation ends with a department
_MIN_TITLE_LENGTH = 5  # shorter Wikipedia titles with an organisation suffix are often nouns
_MIN_GIVEN_NAME_CHARACTER_COUNT = 100
_MAX_BRAND_LENGTH = 4

# Whitespace-separated lists. A repeated entry is sampled more often.
_ORGANISATION_SUFFIXES = """公司 集团 银行 大学 学院 中学 医院 协会 学会 基金会 委员会 研究所 研究院
管理局 公安局 法院 出版社 电视台 事务所 俱乐部 足球队 人民政府"""
_COMPANY_SUFFIXES = """有限公司 有限公司 股份有限公司 股份有限公司 有限责任公司 集团有限公司
（集团）有限公司 集团 公司 总公司 厂"""
_INDUSTRIES = """科技 实业 投资 电子 化工 机械 制药 食品 建设 置业 能源 物流 传媒 纺织 电器 证券
矿业 电力 汽车 环保 通信 软件 钢铁 建材 商贸 生物 信息技术 投资管理 房地产开发 进出口 新材料
资产管理 医疗器械 精密仪器 工程咨询 文化发展"""
_DEPARTMENTS = "财务部 办公室 研究所 技术中心 销售部 第一分公司 董事会 党委 人事处"


def concatenate_clauses(
    clauses: Sequence[list[Segment]], random: Random
) -> Iterator[list[Segment]]:
    """Join runs of consecutive `clauses` into punctuated sentences."""
    start = 0
    while start < len(clauses):
        end = start + random.randint(1, _MAX_CLAUSE_COUNT)
        sentence: list[Segment] = []
        for clause in clauses[start:end]:
            for segment in clause:
                if (
                    sentence
                    and sentence[-1].entity_type == segment.entity_type != OUTSIDE
                    and len(segment.text) > 1
                    and random.random() < _ENUMERATION_COMMA_PROBABILITY
                ):
                    sentence.append(Segment("、"))
                sentence.append(segment)
            sentence.append(Segment("，"))
        yield [*sentence[:-1], Segment("。")]
        start = end


class MentionGenerator:
    """Generates names of people and organisations from the open word lists."""

    def __init__(self, data: Path, random: Random) -> None:
        self._random = random
        people = sources.read_rows(data, "hanlp-persons")
        self._listed_people = [row[0] for row in people if len(row[0]) > 1]
        self._japanese_people = [row[0] for row in people if row[2] == "nrj"]
        self._surnames = [row[0] for row in sources.read_rows(data, "surnames")]
        characters = {
            row[0]: int(row[1])
            for row in sources.read_rows(data, "given-name-characters")
            if int(row[1]) >= _MIN_GIVEN_NAME_CHARACTER_COUNT
        }
        self._given_name_characters = list(characters)
        # The square root increases the probability of rare characters.
        self._cumulative_weights = list(accumulate(count**0.5 for count in characters.values()))
        suffixes = tuple(_ORGANISATION_SUFFIXES.split())
        self._listed_organisations = [
            row[0]
            for row in sources.read_rows(data, "titles-wikipedia")
            if len(row[0]) >= _MIN_TITLE_LENGTH and row[0].endswith(suffixes)
        ]
        self._brands = [
            row[0]
            for row in sources.read_rows(data, "companies-brands")
            if len(row[0]) <= _MAX_BRAND_LENGTH
        ]
        self._regions = [
            row[0] for row in sources.read_rows(data, "divisions") if row[0].endswith(("省", "市"))
        ]

    def replace_mentions(self, sentence: Sequence[Segment]) -> list[Segment]:
        """Return `sentence` with each person and organisation replaced by a generated one."""
        segments = []
        for segment in sentence:
            if segment.entity_type == "ORG":
                segments.append(Segment(self._generate_organisation(), "ORG"))
            elif segment.entity_type == "PER" and len(segment.text) > 1:
                segments += self._generate_people()
            else:
                segments.append(segment)
        return segments

    def _generate_people(self) -> list[Segment]:
        random = self._random
        segments = [Segment(self._generate_person(), "PER")]
        if random.random() < _NAME_LIST_PROBABILITY:
            separator = random.choice(_NAME_SEPARATORS)
            for _ in range(random.randrange(1, _MAX_NAME_LIST_LENGTH)):
                segments += [Segment(separator), Segment(self._generate_person(), "PER")]
        return segments

    def _generate_person(self) -> str:
        random = self._random
        given_name = random.choices(
            self._given_name_characters,
            cum_weights=self._cumulative_weights,
            k=random.choice((1, 2, 2)),
        )
        candidates = (
            random.choice(self._listed_people),
            random.choice(self._surnames) + "".join(given_name),
            random.choice(self._japanese_people),
        )
        return random.choices(candidates, weights=(6, 3, 1))[0]

    def _generate_organisation(self) -> str:
        random = self._random
        region = random.choice(self._regions)
        company_parts = (
            random.choice(("", region, region[:-1])),
            random.choice(self._brands),
            random.choice(_INDUSTRIES.split()),
            random.choice(_COMPANY_SUFFIXES.split()),
        )
        name = random.choice(("".join(company_parts), random.choice(self._listed_organisations)))
        if random.random() < _DEPARTMENT_PROBABILITY:
            name += random.choice(_DEPARTMENTS.split())
        return name
