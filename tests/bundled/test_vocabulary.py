"""Vocabulary and compound selection, on a minimal set of sources."""

from dataclasses import replace

import numpy as np
import pytest

from models.recipes.jieba_words import select_jieba_words
from models.recipes.labels import LabelledText
from models.recipes.organizations import collect_organizations
from models.recipes.sources import WordLists
from models.recipes.vocabulary import build_vocabulary, estimate_frequencies
from segmenter import Model, Segmenter, bundled

TEACHER_SENTENCES = """我/PN 吃/VV 完/VV 这/DT 碗/M 面/NN 。/PU
这/PN 对/P 他/PN 不/AD 公平/VA 。/PU
他/PN 不/AD 会/VV 去/VV 什么/DT 地方/NN 。/PU
时间/NN 是/VC 金钱/NN 。/PU
两/CD 个/M 神经/NN 网络/NN 。/PU
努力/VV 才/AD 能/VV 有/VE 才能/NN 。/PU"""
WORD_LISTS = {
    "cedict-simplified": "吃完 不会 不公平 什么地方 时间是金钱 神经网络 才能",
    "jieba": "这碗:90 这对:10 两个:900 不会:900 才能:900 三杯:3 商业银行:90",
    "jieba-idf": "这是:4.3 这碟:13.1",
    "wordfreq": "这是:5000 这碟:20 两个:7000",
    "hanlp-core": "浙江:90:ns 商业银行:90:nis",
    "jionlp": "网络:90",
    "titles-wikipedia": "浙江大学 商业银行 青禾汽车 电动汽车",
    "companies-brands": "青禾汽车",
}
EMPTY_LISTS = """cedict-traditional hsk30-pos divisions jieba-pos titles-wiktionary brands-osm
medical-diagnoses thuocl-chengyu thuocl-it thuocl-medical thuocl-caijing thuocl-law thuocl-food
thuocl-car"""


@pytest.fixture(scope="module")
def word_lists(tmp_path_factory):
    data_directory = tmp_path_factory.mktemp("data_directory")
    (data_directory / "open/words").mkdir(parents=True)
    for name, entries in (dict.fromkeys(EMPTY_LISTS.split(), "") | WORD_LISTS).items():
        rows = (entry if ":" in entry else f"{entry}:1" for entry in entries.split())
        (data_directory / f"open/words/{name}.tsv").write_text(
            "\n".join(rows).replace(":", "\t"), "utf-8"
        )
    return WordLists(data_directory, {})


@pytest.fixture(scope="module")
def text():
    lines = [
        [token.split("/") for token in line.split()] for line in TEACHER_SENTENCES.splitlines() * 5
    ]
    tags = np.array([tag for line in lines for _, tag in line])
    return LabelledText(
        [[word for word, _ in line] for line in lines], np.full(len(tags), "O"), tags
    )


@pytest.fixture(scope="module")
def model(word_lists, text):
    model = Model.load("bundled")
    return replace(model, vocabulary=build_vocabulary(model, word_lists, text))


@pytest.mark.parametrize(
    "expected",
    [
        "我|吃完|这碗|面",
        "这|对|他|不|公平",
        "他|不会|去|什么|地方",
        "时间|是|金钱",
        "两|个|神经网络",
        "努力|才|能|成功",
        "浙江大学",
    ],
)
def test_build_vocabulary_selects_compounds_by_class(model, expected):
    assert Segmenter(model).cut(expected.replace("|", "")) == expected.split("|")


def test_collect_organizations_excludes_generic_nouns(word_lists):
    names = collect_organizations(word_lists)
    assert {"浙江大学", "青禾汽车"} <= names
    assert not {"商业银行", "电动汽车"} & names


def test_estimate_frequencies_falls_back_from_wordfreq_to_other_lists(word_lists):
    counts = estimate_frequencies(["两个", "不会", "这碗", "吃完"], word_lists)
    assert counts["两个"] == 7000
    assert counts["不会"] == pytest.approx(10 * counts["这碗"])
    assert counts["这碗"] > counts["吃完"] > 1


def test_select_jieba_words_returns_common_pairs_that_model_splits(model, word_lists, text):
    assert select_jieba_words(model, word_lists, text).keys() == {"两个", "这是"}


def test_bundled_jieba_words_are_pairs_with_positive_counts():
    counts = dict(map(str.split, bundled.JIEBA_WORDS_PATH.read_text("utf-8").splitlines()))
    assert {"二人", "两个", "却说", "不敢"} <= counts.keys()
    assert all(len(word) == 2 and int(count) > 0 for word, count in counts.items())
