"""The adapter's keyword extractors."""

import pytest

import segmenter.jieba as jieba
from segmenter.jieba import analyse, posseg
from segmenter.jieba.posseg import pair

REVIEW = "酒店的早餐很丰富，前台服务员非常热情，就是房间的隔音太差了。"
SHORT_REVIEW = "酒店房间很大，我喜欢北京"
for_each_extractor = pytest.mark.parametrize(
    "extract", [analyse.extract_tags, analyse.textrank], ids=["tfidf", "textrank"]
)


@for_each_extractor
def test_with_weight_returns_ranked_tuples(extract):
    weighted_keywords = extract(REVIEW, topK=None, withWeight=True)
    assert [word for word, _ in weighted_keywords[:3]] == extract(REVIEW, 3)
    assert (type(weighted_keywords[0]), weighted_keywords[0][1]) == (tuple, 1)


@for_each_extractor
def test_allow_pos_ignores_tags_that_only_jieba_has(extract):
    assert set(extract(REVIEW, allowPOS=("a", "nrt"))) == {"丰富", "热情"}
    assert extract(REVIEW, allowPOS=["nrt"]) == []


@for_each_extractor
def test_with_flag_returns_pairs(extract):
    keywords = extract(REVIEW, allowPOS="a", withFlag=True)
    assert set(keywords) == {pair("丰富", "a"), pair("热情", "a")}


@for_each_extractor
def test_empty_text_has_no_keywords(extract):
    assert extract("") == []


def test_with_flag_tags_negated_keyword():
    keywords = analyse.extract_tags("房间不干净", allowPOS=("n", "a"), withFlag=True)
    assert set(keywords) == {pair("房间", "n"), pair("不干净", "a")}


@pytest.mark.parametrize("allow_pos", ["n,v", "nv", "n v"])
def test_allow_pos_string_is_split_into_tags(allow_pos):
    keywords = analyse.extract_tags(SHORT_REVIEW, allowPOS=allow_pos)
    assert keywords == analyse.extract_tags(SHORT_REVIEW, allowPOS=["n", "v"]) != []


def test_allow_pos_string_keeps_model_tag_whole():
    assert analyse.extract_tags(SHORT_REVIEW, allowPOS="ns") == ["北京"]


def test_allow_pos_string_keeps_user_tag_whole():
    extractor = analyse.TFIDF()
    extractor.postokenizer = posseg.POSTokenizer()
    extractor.postokenizer.add_word("青禾科技", tag="brand")
    text = "青禾科技的程序员在研究人工智能"
    assert extractor.extract_tags(text, allowPOS="brand") == ["青禾科技"]


def test_non_positive_idf_excludes_word(working_directory):
    (working_directory / "idf.txt").write_text("房间 0.0\n早餐 -0.5\n隔音 2\n", "utf-8")
    extractor = analyse.TFIDF("idf.txt")
    assert extractor.idf_freq == {"房间": 0, "早餐": -0.5, "隔音": 2}
    assert extractor.extract_tags("房间，早餐，隔音") == ["隔音"]


def test_high_idf_ranks_word_first(working_directory):
    (working_directory / "idf.txt").write_text("房间 99.0\n", "utf-8")
    assert analyse.TFIDF("idf.txt").extract_tags(REVIEW, 1) == ["房间"]


def test_stop_words_are_excluded_case_insensitively(working_directory):
    (working_directory / "stop.txt").write_text("服务员\ngpu\n", "utf-8")
    extractor = analyse.TFIDF()
    extractor.set_stop_words("stop.txt")
    extractor.stop_words.add("早餐")
    keyword_text = "".join(extractor.extract_tags(REVIEW + "GPU"))
    assert [word for word in ("前台", "服务员", "早餐", "GPU") if word in keyword_text] == ["前台"]


def test_extractor_uses_its_assigned_tokenizer():
    extractor = analyse.TFIDF()
    extractor.tokenizer = jieba.Tokenizer()
    extractor.tokenizer.add_word("太差了", tag="n")
    assert "太差了" in "".join(extractor.extract_tags(REVIEW))


@for_each_extractor
@pytest.mark.parametrize("top_k", [-1, -2, -100])
def test_negative_top_k_drops_last_keywords(extract, top_k):
    assert extract(REVIEW, topK=top_k) == extract(REVIEW, topK=None)[:top_k]
