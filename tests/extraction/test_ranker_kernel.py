"""The factors of a keyword's weight, and the rules that exclude candidates."""

import pytest

import segmenter
from segmenter import Segmenter


class ConstantIdf(dict):
    def get(self, word, default=None):
        return 5


def compute_weight(word, text, instance=segmenter):
    """Return the weight of `word` in `text` relative to a fixed at_0 word, with equal IDFs."""
    weights = dict(instance.keywords(f"显微镜。{text}", None, idf=ConstantIdf()))
    return weights[word] / weights["显微镜"]


def extract_words(text, top=None, instance=segmenter, **options):
    return [word for word, _ in instance.keywords(text, top, **options)]


def test_weight_is_sublinear_in_frequency():
    weight_500, weight_5000 = (
        compute_weight("火车站", "火车站。" * count) for count in (500, 5000)
    )
    assert 4 < weight_5000 / weight_500 < 8


def test_weight_decays_with_first_offset():
    at_0, at_20, at_2000, at_4000 = (
        compute_weight("火车站", "。" * offset + "火车站") for offset in (0, 20, 2000, 4000)
    )
    assert at_0 > at_20 > 1.5 * at_2000
    assert at_2000 == pytest.approx(at_4000, rel=0.05)


def test_weight_grows_with_spread():
    filler = "。" * 100
    assert compute_weight("火车站", f"火车站。{filler}火车站") > 1.5 * compute_weight(
        "火车站", f"火车站。火车站{filler}"
    )


@pytest.mark.parametrize("term", ["高血压", "黑龙江", "GPU"])
def test_weight_is_higher_for_terms_and_names(term):
    assert compute_weight(term, f"这是{term}") > 1.3 * compute_weight("重要性", "这是重要性")


def test_weight_is_higher_for_user_word():
    instance = Segmenter(user_words=["重要性"])
    assert compute_weight("重要性", "这是重要性", instance) > 1.3 * compute_weight(
        "重要性", "这是重要性"
    )


def test_weight_is_higher_for_recurring_phrase():
    assert compute_weight("早餐品种", "早餐品种。早餐品种") > 1.3 * compute_weight(
        "火车站", "火车站。。火车站"
    )


def test_weight_is_higher_for_phrase_ending_in_verbal_noun():
    as_noun, as_verbal_noun = (Segmenter(user_words={"巡检": tag}) for tag in ("n", "vn"))
    text = "桥梁巡检。桥梁巡检"
    assert compute_weight("桥梁巡检", text, as_verbal_noun) > 1.2 * compute_weight(
        "桥梁巡检", text, as_noun
    )


def test_weight_is_lower_for_short_word():
    assert compute_weight("北京", "这是北京") < 0.8 * compute_weight("黑龙江", "这是黑龙江")


def compute_short_word_factor(idf, occurrence_count):
    """Return the weight ratio of a two-character to a three-character name of the same `idf`."""

    def compute_name_weight(name):
        text = "显微镜。" + f"{name}。".ljust(4, "。") * occurrence_count
        weights = dict(segmenter.keywords(text, None, idf={name: idf}))
        return weights[name] / weights["显微镜"]

    return compute_name_weight("北京") / compute_name_weight("黑龙江")


@pytest.mark.parametrize(("idf", "expected"), [(3.25, 0.25), (6.5, 0.5), (13, 1), (26, 1)])
def test_short_word_factor_grows_with_idf(idf, expected):
    assert compute_short_word_factor(idf, occurrence_count=2) == pytest.approx(expected)


def test_short_word_factor_is_capped_for_single_occurrence():
    assert compute_short_word_factor(13, occurrence_count=1) == pytest.approx(0.5)


def test_weight_is_lower_next_to_noun():
    def compute_station_weight(text):
        weights = dict(segmenter.keywords(text, None, phrases=False, idf=ConstantIdf()))
        return weights["火车站"] / weights["显微镜"]

    assert compute_station_weight("显微镜。火车站广场") < 0.9 * compute_station_weight(
        "显微镜。火车站。广场"
    )


@pytest.mark.parametrize("tag", ["v", "a", "b"])
def test_weight_is_lower_for_non_noun(tag):
    as_noun, as_other = (Segmenter(user_words={"巡检": user_tag}) for user_tag in ("n", tag))
    assert compute_weight("巡检", "巡检", as_other) < 0.8 * compute_weight("巡检", "巡检", as_noun)


def test_weight_is_lower_for_lowercase_word():
    assert compute_weight("mathbf", "mathbf") < 0.3 * compute_weight("Mathbf", "Mathbf")


def test_weight_is_lower_for_capitalized_word_than_chinese_term():
    assert compute_weight("GPU", "这是GPU") < 0.9 * compute_weight("高血压", "这是高血压")


def test_candidates_exclude_hashes():
    assert extract_words("Da39a3ee5e6b4b0d3255bfef95601890afd80709，SHA1") == ["SHA1"]


def test_phrase_has_at_most_three_words():
    assert extract_words("桥梁隧道码头。" * 3, 1) == ["桥梁隧道码头"]
    assert "桥梁隧道码头机场" not in extract_words("桥梁隧道码头机场。" * 3)


def test_phrase_idf_is_minimum_of_its_words():
    assert extract_words("早餐品种。早餐品种", 1, idf={"早餐": 10, "品种": 10}) == ["早餐品种"]
    assert extract_words("早餐品种。早餐品种", 1, idf={"早餐": 10, "品种": 1}) == ["早餐"]


@pytest.mark.parametrize(
    ("text", "fragments"),
    [
        ("结账时间前台让我们等了半个小时", "结账时间前台 时间前台"),
        ("为实现中华民族伟大复兴而奋斗。" * 5, "实现中华民族 中华民族伟大"),
        ("实施乡村振兴战略，是大事。要坚持实施乡村振兴战略。", "实施乡村 实施乡村振兴"),
        ("加快建设现代化经济体系，我们要加快建设现代化经济体系", "加快建设 建设现代化"),
    ],
)
def test_candidates_exclude_phrase_fragments(text, fragments):
    keywords = extract_words(text)
    assert keywords
    assert not set(fragments.split()) & set(keywords)


@pytest.mark.parametrize(
    ("text", "pair"),
    [
        ("java开发，开发后端，招java开发，会开发后端", "java开发 开发后端"),
        ("早餐品种。品种价格。早餐品种。品种价格", "早餐品种 品种价格"),
        ("品种价格。早餐品种。品种价格。早餐品种", "早餐品种 品种价格"),
    ],
)
def test_selection_skips_prefix_suffix_overlap(text, pair):
    assert len(set(pair.split()) & set(extract_words(text))) == 1


@pytest.mark.parametrize("granularity", ["coarse", "fine"])
@pytest.mark.parametrize(
    "festival", ["春节", "中秋节", "端午節", "泼水节", "元旦", "双十一", "雙11"]
)
def test_candidates_include_festivals(festival, granularity):
    instance = Segmenter(granularity=granularity)
    assert extract_words(f"今年的{festival}快到了", 1, instance) == [festival]


def test_festival_is_merged_from_several_spans():
    instance = Segmenter(patterns=["双"], user_words={"十一": "m"})
    assert instance.cut("双十一") == ["双", "十一"]
    assert extract_words("双十一到了", 1, instance) == ["双十一"]


def test_candidates_exclude_other_times_and_numbers():
    assert extract_words("昨天，今年，上午，三月，2008年，三百，第三节，两节") == []


@pytest.mark.parametrize("tag", [1, "t", "m", "d", "q", "x", "OWN"])
@pytest.mark.parametrize("word", ["十四五", "996", "茶", "C"])
def test_candidates_include_user_words(word, tag):
    assert word in extract_words(
        f"他们说的{word}，我也知道", instance=Segmenter(user_words={word: tag})
    )


def test_user_word_obeys_tag_filter_and_stop_words():
    instance = Segmenter(user_words={"996": "m", "的": "uj"})
    assert set(extract_words("996的公司", instance=instance)) == {"996", "公司"}
    assert extract_words("996的公司", instance=instance, tags=["n"]) == ["公司"]


def test_selection_ignores_overlap_with_single_character_word():
    assert set(extract_words("茶，茶，茶叶", instance=Segmenter(user_words=["茶"]))) == {
        "茶",
        "茶叶",
    }
