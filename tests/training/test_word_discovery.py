"""Tests of `adapt` and `discover`. The stories are model-written."""

import pickle
import random
from collections import Counter

import pytest
from helpers import SENTENCE_TEMPLATES, TAGGED_SENTENCES, generate_story

from segmenter import InputError, Model, Segmenter, adapt, discover, evaluate, train

PERSON_NAMES = ["时迁", "吴用", "袭人", "小舞", "宁荣荣"]
DEGENERATE_TEXTS = [["好"], ["abc 123"], ["\ud800𫟼𫟼\0"] * 5]


@pytest.fixture(scope="module")
def story():
    return generate_story(PERSON_NAMES)


@pytest.fixture(scope="module")
def adapted_model(story):
    return adapt(story)


@pytest.fixture(scope="module")
def new_words(story):
    return discover(story)


def fill_templates(word, templates=SENTENCE_TEMPLATES):
    return [template.replace("X", word) for template in templates]


def test_adapt_tags_every_name_occurrence_as_person(story, adapted_model):
    expected = Counter({name: "\n".join(story).count(name) for name in PERSON_NAMES})
    assert Segmenter().count(story, tags=["nr"]) != expected
    assert Segmenter(adapted_model).count(story, tags=["nr"]) == expected


def test_adapted_model_survives_serialization(story):
    # A small base keeps this fast. The pickling test serializes the bundled model.
    adapted = adapt(story, train([*TAGGED_SENTENCES, "张三/nr 在/v 公园/n"], tags=True))
    reloaded = Model.from_bytes(adapted.to_bytes())
    assert reloaded.own_words["宁荣荣"].tag == "nr"
    assert reloaded.own_words == adapted.own_words
    assert Segmenter(reloaded).tag_batch(story) == Segmenter(adapted).tag_batch(story)


def test_adapted_segmenter_survives_pickling(story, adapted_model):
    segmenter = Segmenter(adapted_model)
    assert pickle.loads(pickle.dumps(segmenter)).tag_batch(story) == segmenter.tag_batch(story)


def test_learned_name_matches_traditional_script(adapted_model):
    assert ("襲人", "nr") in Segmenter(adapted_model).tag("花氣襲人知晝暖")


def test_user_word_overrides_learned_word(adapted_model):
    segmenter = Segmenter(adapted_model, user_words={"吴用": "hero"})
    assert ("吴用", "hero") in segmenter.tag("吴用笑道")


def test_blocked_word_overrides_learned_word(adapted_model):
    assert "吴用" not in Segmenter(adapted_model, blocked_words=["吴用"]).cut("吴用笑道")


def test_adapt_merges_surname_and_title_only_at_coarse_granularity():
    story = generate_story(["曹先生", "祥子", "高妈"])
    adapted = adapt(story)
    assert Segmenter(adapted).count(story, tags=["nr"])["曹先生"] == "".join(story).count("曹先生")
    assert Segmenter(adapted, granularity="fine").cut("曹先生来了")[:2] == ["曹", "先生"]


def test_adapt_merges_term_only_at_coarse_granularity():
    term = "胎面花纹块"
    templates = ["X的高度不同。", "每个X都有凹槽。", "在X上形成图案。", "相邻X之间有间隙。"]
    templates += ["该X由橡胶制成。", "增大X可以排水。", "多个X沿周向排列。", "磨损后X会变形。"]
    adapted = adapt(iter(fill_templates(term, templates)))
    assert (term, "n") in Segmenter(adapted).tag(f"检查{term}是否完好")
    assert term not in Segmenter(adapted, granularity="fine").cut(f"检查{term}是否完好")


def test_adapt_does_not_merge_adjacent_place_names():
    streets = ["文一路", "金城路", "市心路", "建设路", "育才路", "通惠路", "北干街", "山阴路"]
    lines = [f"{number}杭州市萧山区{street}{number}号" for number, street in enumerate(streets)]
    assert Segmenter(adapt(lines)).cut("杭州市萧山区") == ["杭州市", "萧山区"]


def test_adapt_learns_nothing_from_short_text(story):
    assert adapt(story[:4]).own_words == {}


def test_adapt_uses_only_tag_set_of_target_model(story):
    model = train(TAGGED_SENTENCES, tags=True)
    segmenter = Segmenter(adapt(story, model))
    assert "宁荣荣" in segmenter.cut("宁荣荣在公园")
    assert {tag for _, tag in segmenter.tag("宁荣荣在公园")} <= set(Segmenter(model).tag_set)


def test_adapt_learns_new_name_for_custom_model(model):
    texts = fill_templates("藍銀草")
    assert any("藍銀草" not in words for words in Segmenter(model).cut_batch(texts))
    adapted = adapt(texts, model)
    assert all("藍銀草" in words for words in Segmenter(adapted).cut_batch(texts))
    assert discover(texts, adapted) == []


def test_adapt_to_training_text_preserves_segmentation(sentences, model):
    adapted = adapt(list(map("".join, sentences)) * 5, model)
    assert evaluate(sentences, Segmenter(adapted)).f1 == 1


@pytest.mark.parametrize("texts", DEGENERATE_TEXTS)
def test_adapt_handles_degenerate_text(texts, model):
    reloaded = Model.from_bytes(adapt(texts, model).to_bytes())
    assert "".join(Segmenter(reloaded).cut("你好")) == "你好"


def test_discover_returns_words_that_adapt_learns(new_words, adapted_model):
    expected_tags = {word: entry.tag for word, entry in adapted_model.own_words.items()}
    assert {new_word.word: new_word.tag for new_word in new_words} == expected_tags


def test_discover_tags_exactly_the_names_as_person(new_words):
    assert {new_word.word for new_word in new_words if new_word.tag == "nr"} == set(PERSON_NAMES)


def test_discover_example_contains_word(new_words):
    assert all(new_word.word in new_word.example for new_word in new_words)


def test_discover_omits_learned_words(story, adapted_model):
    assert discover(story, adapted_model) == []


def test_discover_finds_new_name_for_custom_model(model):
    texts = fill_templates("藍銀草")
    [new_word] = discover(iter(texts), model)
    assert (new_word.word, new_word.occurrences) == ("藍銀草", len(texts))


def test_discover_does_not_merge_name_with_following_verb():
    rng = random.Random(1)
    story = generate_story(["贾政", "宝玉", "凤姐"])
    story += [f"{line}贾政道{rng.choice('：，你我这')}" for line in story[:40]]
    assert {new_word.word for new_word in discover(story) if "贾政" in new_word.word} == {"贾政"}


@pytest.mark.parametrize(("other_name", "is_person"), [("王芳", True), ("李兵", False)])
def test_discover_distinguishes_army_from_person(other_name, is_person):
    story = generate_story(["李军", "张辽", other_name])
    person_names = {new_word.word for new_word in discover(story) if new_word.tag == "nr"}
    assert ("李军" in person_names) == is_person


@pytest.mark.parametrize("word", ["青禾量子通信研究院", "阿卡迪亚诺斯维奇", "霍格沃兹魔法学校"])
def test_discover_finds_long_word_after_first_chunk(word):
    sentences = fill_templates(word, SENTENCE_TEMPLATES[1:])
    texts = ["今天天气很好。" * 30_000, *sentences]
    results = {new_word.word: new_word for new_word in discover(texts)}
    assert results[word].occurrences == len(sentences)
    assert results[word].example == f"我们都喜欢{word}"
    assert not any(other != word and other in word for other in results if len(other) > 4)


def test_discover_example_excludes_formula_prefix_and_control_characters(model):
    texts = ["=1+藍銀草\x1b[0m", *fill_templates("藍銀草")]
    assert [new_word.example for new_word in discover(texts, model)] == ["藍銀草"]


@pytest.mark.parametrize("texts", DEGENERATE_TEXTS)
def test_discover_finds_nothing_in_degenerate_text(texts, model):
    assert discover(texts, model) == []


@pytest.mark.parametrize("texts", [[], [""], ["", " "]])
@pytest.mark.parametrize("function", [adapt, discover])
def test_adapt_and_discover_reject_empty_text(function, texts):
    with pytest.raises(InputError, match="empty"):
        function(texts)
