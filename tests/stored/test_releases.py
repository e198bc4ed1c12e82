"""The pickles that each release wrote, which every later release must load.

The model files of releases 0.1.0, 0.2.0 and 0.3.0 are in tests/model/format-1, -2 and -3.
"""

import gzip
import json
import pickle
from pathlib import Path

import pytest

from segmenter import Keyword, Model, Segmenter, Tagged, Token

FIXTURE_DIRECTORY = Path(__file__).parent
RECORDED_0_1_0 = json.loads((FIXTURE_DIRECTORY / "0.1.0/cuts.json").read_text("utf-8"))


def load_pickle(release, name):
    path = FIXTURE_DIRECTORY / release / f"{name}.pickle.gz"
    return pickle.loads(gzip.decompress(path.read_bytes()))


@pytest.mark.parametrize("name", ["bundled", "bundled-with-rules", "own-model"])
def test_0_1_0_segmenter_segments_as_recorded(name):
    stored = load_pickle("0.1.0", name)
    for segmenter in (stored, pickle.loads(pickle.dumps(stored))):
        assert segmenter.cut_batch(RECORDED_0_1_0["texts"]) == RECORDED_0_1_0[name]


def test_0_1_0_model_segments_as_recorded():
    stored = load_pickle("0.1.0", "model")
    for model in (stored, Model.from_bytes(stored.to_bytes())):
        assert Segmenter(model).cut_batch(RECORDED_0_1_0["texts"]) == RECORDED_0_1_0["model"]


def test_0_1_0_hmm_keeps_log_likelihood():
    hmm = load_pickle("0.1.0", "hmm")
    assert hmm.log_likelihood([0, 1, 1]) == pytest.approx(-1.7945032298991181)


def test_0_1_0_results_keep_fields():
    tokens, [scored_token], [segmentation] = load_pickle("0.1.0", "tokens")
    assert tokens == [Token("的", 0, 1), Token("程序员", 1, 4)]
    assert (scored_token.word, segmentation.words) == ("程序员", ["程序员"])
    assert scored_token.probability == pytest.approx(segmentation.probability)


def test_0_2_0_segmenter_keeps_options_and_user_tags():
    segmenter = load_pickle("0.2.0", "segmenter")
    assert segmenter.cut("明天  买蓝银草") == ["明", "天", " ", " ", "买", "蓝银草"]
    assert segmenter.tag("买蓝银草") == [("买", "v"), ("蓝银草", "PLANT")]


def test_0_2_0_model_keeps_tagger():
    segmenter = Segmenter(load_pickle("0.2.0", "model"))
    assert segmenter.cut_joined("我喜欢咖啡", tags=True) == "我/r 喜欢/v 咖啡/n"


def test_0_2_0_results_keep_fields():
    tagged_words, [[token]], keywords, word_list = load_pickle("0.2.0", "results")
    assert (tagged_words, keywords) == ([Tagged("程序员", "n")], [Keyword("程序员", 1)])
    assert (token.end, token.tag) == (3, "n")
    assert (word_list, word_list["青禾科技"].tag) == ({"青禾科技": 5}, "nt")


def test_0_2_0_jieba_lcut_keeps_dictionary():
    lcut = load_pickle("0.2.0", "jieba-lcut")  # a bound method, as a vectorizer stores it
    assert lcut("明天买蓝银草") == ["明", "天", "买", "蓝银草"]


def test_0_3_0_segmenter_keeps_learned_words_and_user_tags():
    tagged_words = load_pickle("0.3.0", "segmenter").tag("时迁买了蓝银草")
    assert tagged_words == [("时迁", "nr"), ("买", "v"), ("蓝银草", "PLANT")]


def test_0_3_0_model_keeps_learned_compound():
    model = load_pickle("0.3.0", "model")
    assert Segmenter(model).tag("曹先生") == [("曹先生", "nr")]
    assert "曹先生" not in Segmenter(model, granularity="fine").cut("曹先生")


def test_0_3_0_discover_result_keeps_fields():
    [new_word] = load_pickle("0.3.0", "results")
    assert (new_word.word, new_word.occurrences, new_word.tag) == ("曹先生", 168, "nr")


def test_0_3_0_search_terms_keeps_words():
    search_terms = load_pickle("0.3.0", "search-terms")  # a callable, as a retriever stores it
    assert {"时迁", "蓝银草"} <= set(search_terms("時遷買了蓝银草"))
