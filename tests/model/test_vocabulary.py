"""The learned words of a model, and a model without a vocabulary."""

import json
import pickle
from dataclasses import replace

import pytest

from segmenter import Model, ModelError, Segmenter
from segmenter.model.loader import load_model_0_1_0
from segmenter.model.vocabulary import LearnedWord

LEARNED_WORDS = {
    "PD-1抑制剂": LearnedWord(),
    "我喜": LearnedWord(10**9, "nr"),
    "喜欢咖啡": LearnedWord(is_compound=True),
}


@pytest.fixture(scope="module")
def adapted_model(model):
    return replace(model, own_words=LEARNED_WORDS)


def test_learned_words_round_trip_through_file(adapted_model, working_directory):
    adapted_model.save("adapted.json")
    assert Model.load("adapted.json").own_words == LEARNED_WORDS


def test_learned_words_are_kept_whole_from_every_source(adapted_model, working_directory):
    adapted_model.save("adapted.json")
    from_memory = Segmenter(adapted_model)
    from_file = Segmenter("adapted.json")
    from_cache = Segmenter("adapted.json")
    from_pickle = pickle.loads(pickle.dumps(from_memory))
    for segmenter in (from_memory, from_file, from_cache, from_pickle):
        assert segmenter.cut("PD-1抑制剂，我喜欢") == ["PD-1抑制剂", "，", "我喜", "欢"]
        assert segmenter.options["user_words"] == []


def test_learned_compound_is_merged_only_at_coarse_granularity(adapted_model):
    assert Segmenter(adapted_model).cut("喜欢咖啡") == ["喜欢咖啡"]
    assert Segmenter(adapted_model, granularity="fine").cut("喜欢咖啡") == ["喜欢", "咖啡"]


def test_blocked_word_overrides_learned_word(adapted_model):
    assert "我喜" not in Segmenter(adapted_model, blocked_words=["我喜"]).cut("我喜欢")


def test_user_tag_overrides_learned_tag(adapted_model):
    assert Segmenter(adapted_model).keywords("我喜", tags=["nr"])[0].word == "我喜"
    assert Segmenter(adapted_model, user_words={"我喜": "ns"}).keywords("我喜", tags=["nr"]) == []


def test_format_3_is_written_only_with_learned_words(model, adapted_model):
    assert json.loads(model.to_bytes(compress=False))["version"] == 2
    assert json.loads(adapted_model.to_bytes(compress=False))["version"] == 3


def test_empty_learned_word_is_rejected(model):
    with pytest.raises(ModelError, match="damaged"):
        Model.from_bytes(replace(model, own_words={"": LearnedWord()}).to_bytes())


def test_search_and_full_modes_work_without_vocabulary():
    segmenter = Segmenter(load_model_0_1_0())
    assert {"电视", "电视台", "程序", "程序员"} <= set(segmenter.cut_for_search("电视台的程序员"))
    assert {"研究", "研究生", "生命"} <= set(segmenter.cut_all("研究生命"))
    assert "究生" not in segmenter.cut_all("研究生命")
