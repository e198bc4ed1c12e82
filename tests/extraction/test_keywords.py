from itertools import permutations

import pytest
from helpers import any_text
from hypothesis import given
from hypothesis import strategies as st

import segmenter
from segmenter import InputError, Keyword, Segmenter

ABSTRACT = (
    "本文提出一种基于卷积神经网络的图像分类方法。卷积神经网络从图像中自动提取特征，"
    "再由支持向量机完成图像分类。实验表明，这种方法比传统的神经网络更准确。"
)
REVIEW = "酒店的早餐很丰富，前台服务员非常热情，就是房间的隔音太差了。"


def extract_words(*arguments, instance=segmenter, **options):
    return [word for word, _ in instance.keywords(*arguments, **options)]


def test_keywords_rank_phrases_first():
    keywords = segmenter.keywords(ABSTRACT, top=3)
    assert isinstance(keywords[0], Keyword)
    assert keywords[0].weight == 1
    assert {word for word, _ in keywords} == {"卷积神经网络", "图像分类", "支持向量机"}


def test_keywords_find_review_topics():
    assert {"早餐", "隔音", "房间", "酒店"} <= set(extract_words(REVIEW, 6))


@given(any_text | st.permutations([*ABSTRACT.split("，"), *REVIEW.split("，")]).map("".join))
def test_keywords_are_distinct_substrings_sorted_by_weight(text):
    keywords = segmenter.keywords(text, None)
    weights = [weight for _, weight in keywords]
    assert weights == sorted(weights, reverse=True)
    assert all(word in text and len(word) > 1 and 0 < weight <= 1 for word, weight in keywords)
    han_words = [word for word, _ in keywords if all("一" <= char <= "鿿" for char in word)]
    assert not any(part in whole for part, whole in permutations(han_words, 2))
    assert segmenter.keywords(text, 2) == keywords[:2]


def test_keywords_merge_scripts_and_cases():
    keywords = extract_words("神經網絡，神经网络，GPU，gpu，H5N1，H1N1")
    assert sorted(keywords) == ["GPU", "H1N1", "H5N1", "神經網絡"]


def test_keywords_do_not_overlap_inside_letter_runs():
    assert set(extract_words("AI，DETAIL")) == {"AI", "DETAIL"}


@pytest.mark.parametrize("text", ["GPU，GPUs", "GPUs，GPU", "Models，model，models"])
def test_keywords_treat_plural_as_duplicate(text):
    assert len(extract_words(text)) == 1


def test_keywords_do_not_treat_capital_s_as_plural():
    assert set(extract_words("HTTP，HTTPS")) == {"HTTP", "HTTPS"}


@pytest.mark.parametrize(
    "text",
    ["", "的的的，我们的，了", "123 2024年 。！", "the of and", "https://example.org/a a@b.cn"],
)
def test_keywords_are_empty_without_content_words(text):
    assert segmenter.keywords(text) == []


def test_keywords_span_space_only_next_to_letters():
    assert extract_words("Transformer 模型，Transformer 模型") == ["Transformer 模型"]
    assert set(extract_words("图像 分类，图像 分类")) == {"图像", "分类"}


def test_keywords_ignore_extra_whitespace():
    assert segmenter.keywords(ABSTRACT.replace("。", "。  \n\n")) == segmenter.keywords(
        ABSTRACT.replace("。", "。\n")
    )


def test_keywords_of_long_text_favor_recurring_words():
    lines = ["序言里提到了量子计算。", *[REVIEW] * 2000]
    assert "量子计算" not in extract_words(lines, 5)
    assert extract_words("\n".join(lines)) == extract_words(lines) == extract_words(iter(lines))


def test_keywords_filter_by_tags():
    assert set(extract_words(REVIEW, tags=["a"])) == {"丰富", "热情"}


def test_keywords_without_phrases_are_single_words():
    assert set(extract_words(ABSTRACT, None, phrases=False)) <= set(segmenter.cut(ABSTRACT))


def test_keywords_use_idf_mapping():
    assert extract_words(REVIEW, 1, idf={"房间": 100}) == ["房间"]
    assert "早餐" not in extract_words(REVIEW, idf={"早餐": 0, "酒店": float("nan")})
    assert "图像分类" not in extract_words(ABSTRACT, idf={"图像分类": 0})


def test_keywords_read_idf_file(working_directory):
    (working_directory / "idf.txt").write_text("房间 99.5\n", "utf-8")
    assert extract_words(REVIEW, 1, idf="idf.txt") == ["房间"]


def test_keywords_are_empty_if_top_is_zero():
    assert extract_words(REVIEW, 0) == []


def test_keywords_exclude_stop_words_and_blocked_words():
    for option in ("stop_words", "blocked_words"):
        assert "卷积神经网络" not in extract_words(
            ABSTRACT, instance=Segmenter(**{option: ["卷积神经网络"]})
        )


def test_keywords_include_user_word_with_custom_tag():
    assert extract_words("他去了又双叒", instance=Segmenter(user_words={"又双叒": "SHOP"})) == [
        "又双叒"
    ]


def test_keywords_work_with_model_without_tagger(model):
    assert extract_words("我爱程序员", instance=Segmenter(model)) == ["程序员"]


def test_keywords_reject_non_string():
    with pytest.raises(TypeError, match="must be a str"):
        segmenter.keywords(None)


def test_keywords_reject_invalid_tags():
    with pytest.raises(TypeError, match="not a str"):
        segmenter.keywords(REVIEW, tags="n")
    with pytest.raises(InputError, match="choose from a ad"):
        segmenter.keywords(REVIEW, tags=["NOUN"])


def test_keywords_reject_negative_top():
    with pytest.raises(InputError, match="top must be >= 0 or None, got -1"):
        segmenter.keywords(REVIEW, -1)


def test_bundled_stop_words_cover_both_scripts():
    instance = Segmenter(stop_words="bundled", drop_punctuation=True)
    assert instance.cut("我们的这个酒店很好，我們的這個酒店很好") == ["酒店", "好"] * 2


def test_keywords_keep_two_terms_with_same_head():
    text = "卷积神经网络和循环神经网络是两种模型。卷积神经网络处理图像，循环神经网络处理文本。"
    keywords = [word for word, _ in segmenter.keywords(text)]
    assert {"卷积神经网络", "循环神经网络"} <= set(keywords)
    assert "神经网络" not in keywords


def test_keywords_ignore_hyphens():
    assert [word for word, _ in segmenter.keywords("GPT-4和GPT4")] == ["GPT-4"]


def test_keywords_exclude_html_entities():
    keywords = {
        word for word, _ in segmenter.keywords("房间&nbsp;&nbsp;&ldquo;早餐&rdquo;&hellip;")
    }
    assert keywords == {"房间", "早餐"}


def test_keywords_include_negation():
    keywords = {
        word for word, _ in segmenter.keywords("不推荐，一点也不干净，不是很整洁，不过安静")
    }
    assert keywords == {"不推荐", "不干净", "不是很整洁", "安静"}
