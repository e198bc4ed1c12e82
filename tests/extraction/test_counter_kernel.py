import io

import pytest
from helpers import any_text
from hypothesis import given
from hypothesis import strategies as st

import segmenter
from segmenter import InputError, Segmenter
from segmenter.files.dictionary_entry import normalize_word


def count_term(term, text, instance=segmenter):
    return instance.count([text], terms=[term])[term]


@pytest.mark.parametrize("granularity", ["coarse", "fine"])
@pytest.mark.parametrize(
    ("term", "text", "expected"),
    [
        ("社会主义", "坚持中国特色社会主义", 1),
        ("小微企业", "支持中小微企业，服务小微企业", 2),
        ("台中", "他站在舞台中间，平台中也有", 0),
        ("台中", "我住在台中，台中市不大", 2),
        ("反腐", "反腐败斗争，反腐倡廉", 2),
        ("反恐", "反恐怖主义", 1),
        ("反腐", "违反腐败条例", 0),
        ("大地", "大地震", 0),
        ("民生", "改善人民生活", 0),
        ("中国", "帮助发展中国家", 0),
        ("中国人", "中国人民站起来了", 0),
        ("国家安全部", "国家安全部门", 0),
        ("人工智能", "人工智能化", 1),
        ("税", "税，增值税和税收", 3),
        ("数字经济", "發展數字經濟", 1),
        ("數字經濟", "发展数字经济", 1),
        ("5G", "５Ｇ网络，5G，15G，3.5G，5GB", 2),
        ("AI", "AI芯片，DETAIL，ai", 1),
        ("GDP", "GDP100万亿", 1),
        ("PD-1", "PD-1抑制剂，PD-12", 1),
        ("big data", "big data，big\N{IDEOGRAPHIC SPACE}data，big database", 2),
        ("👩", "👩，👩\N{ZERO WIDTH JOINER}💻", 1),
        ("𰻞", "𰻞𰻞面", 2),
    ],
)
def test_term_count_excludes_spurious_matches(term, text, expected, granularity):
    assert count_term(term, text, Segmenter(granularity=granularity)) == expected


def test_long_term_may_start_at_last_character_of_word():
    instance = Segmenter(patterns=["中小", "微"])
    assert instance.cut("中小微企业") == ["中小", "微", "企业"]
    assert instance.count(["中小微企业"], terms=["小微企业", "小微"]) == {"小微企业": 1, "小微": 0}


def test_term_counts_keep_order_and_include_nested_and_absent_terms():
    terms = ["区块链", "社会主义", "中国特色社会主义", "社會主義", "社会主义"]
    counts = segmenter.count(["中国特色社会主义", "社会主义"], terms=terms)
    assert list(counts.items()) == [*zip(terms, [0, 2, 1, 2], strict=False)]
    assert segmenter.count([], terms=["房间"]).items() == {("房间", 0)}
    assert not segmenter.count(["房间"], terms=[])


def test_term_does_not_span_texts():
    assert segmenter.count(["社会", "主义"], terms=["社会主义", "社会\n主义"]).total() == 0


def test_term_may_be_stop_word():
    assert count_term("我们", "我们的房间", Segmenter(stop_words="bundled")) == 1


def test_terms_accept_file_lines():
    lines = io.StringIO("\ufeff房间\r\n\n早餐\n")
    assert segmenter.count(["房间"], terms=lines).items() == {("房间", 1), ("早餐", 0)}


def test_terms_parse_open_file_as_term_list():
    lines = io.StringIO("# comment\n云计算 5 n\n房间,3\nAI,ML\n")
    assert list(segmenter.count(["房间"], terms=lines)) == ["云计算", "房间", "AI", "ML"]


def test_term_counts_are_merged_across_threads():
    terms = [f"产品{number}" for number in range(6000)]
    assert segmenter.count([f"{term}很好" for term in terms] * 3, 2, terms=terms) == dict.fromkeys(
        terms, 3
    )


@given(st.lists(any_text, max_size=5))
def test_term_count_is_at_least_word_count(bundled, texts):
    word_counts = {
        word: count
        for word, count in bundled.count(texts).items()
        if word == normalize_word(word).strip()
    }
    term_counts = bundled.count(texts, terms=word_counts)
    assert all(term_counts[word] >= count for word, count in word_counts.items())


def test_terms_reject_single_string():
    with pytest.raises(TypeError, match="collection, got str"):
        segmenter.count(["房间"], terms="terms.txt")


def test_terms_reject_non_string_item():
    with pytest.raises(TypeError, match="only strings"):
        segmenter.count(["房间"], terms=[float("nan")])


def test_terms_reject_overlong_term():
    with pytest.raises(InputError, match="<= 256 characters, got 257"):
        segmenter.count(["房间"], terms=["长" * 257])


def test_terms_cannot_be_combined_with_tags():
    with pytest.raises(InputError, match="terms or tags"):
        segmenter.count(["房间"], terms=["房间"], tags=["n"])
