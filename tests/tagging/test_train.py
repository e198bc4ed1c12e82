import json
from dataclasses import replace

import pytest
from helpers import TAGGED_SENTENCES

import segmenter
from segmenter import Corpus, InputError, Model, Segmenter
from segmenter.tagging.train import TaggerSettings, train_tagger

CONLLU = "".join(
    f"{token_id}\t{word}\t_\t{upos}\t{xpos}\t_\t0\t_\t_\t_\n"
    for token_id, (word, upos, xpos) in enumerate(
        [("我", "PRON", "PN"), ("看", "VERB", "VV"), ("报纸", "NOUN", "NN"), ("，", "PUNCT", ",")],
        1,
    )
)


@pytest.fixture(scope="module")
def tagged_model():
    return segmenter.train(TAGGED_SENTENCES * 5, tags=True)


def test_train_learns_corpus_with_its_tag_set(tagged_model):
    scores = segmenter.evaluate_tags(TAGGED_SENTENCES, Segmenter(tagged_model))
    assert (scores.accuracy, scores.f1) == (1, 1)
    assert set(tagged_model.tagger.tags) == {
        token.split("/")[1] for token in " ".join(TAGGED_SENTENCES).split()
    }


def test_train_with_tags_leaves_segmentation_model_unchanged(tagged_model):
    plain = segmenter.train(
        [[token.split("/")[0] for token in line.split()] for line in TAGGED_SENTENCES * 5]
    )
    tagged_fields, plain_fields = (
        json.loads(model.to_bytes(compress=False)) for model in (tagged_model, plain)
    )
    assert {name for name in tagged_fields if tagged_fields[name] != plain_fields.get(name)} == {
        "history",
        "checksum",
        "tagger",
    }


def test_train_generalizes_from_rare_to_unknown_words():
    location_sentences = [f"我/r 说/v {name}市/PLACE" for name in "甲乙丙丁戊己庚辛壬癸"]
    person_sentences = [f"我/r 说/v 王{name}/PERSON" for name in "子丑寅卯辰巳午未申酉"]
    instance = Segmenter(segmenter.train(location_sentences + person_sentences, tags=True))
    for word, tag in [("戌市", "PLACE"), ("王亥", "PERSON")]:
        assert instance.tag_words(["我", "说", word])[-1].tag == tag


@pytest.mark.parametrize(
    "corpus", [["好/a"], [[("很", "副词"), ("好", "形容词")]], ["1/m a/e ，/,"]]
)
def test_train_on_minimal_corpus_tags_any_text(corpus):
    model = Model.from_bytes(segmenter.train(corpus, tags=True).to_bytes())
    tags = {tag for _, tag in Segmenter(model).tag("很好，3个App😄")}
    assert tags
    assert tags <= set(model.tagger.tags)


def test_train_is_deterministic(tagged_model):
    assert segmenter.train(TAGGED_SENTENCES * 5, tags=True).to_bytes() == tagged_model.to_bytes()


def test_further_training_keeps_tagger(tagged_model):
    raw_texts = ["他在研究生命"] * 3
    models = [
        segmenter.train(["他 在 研究"], base=tagged_model, max_rows=20),
        segmenter.adapt(raw_texts, tagged_model),
        segmenter.train_unsupervised(raw_texts, 1, base=tagged_model, iterations=1),
    ]
    assert all(model.tagger is tagged_model.tagger for model in models)


@pytest.mark.parametrize(
    ("text", "format", "tags"),
    [
        ("19980101-01-001-001/m 我/r 看/v [报纸/n ，/w]nt\n", None, "r v n w"),
        ("我_PN 看_VV 报纸_NN ，_PU\n", None, "PN VV NN PU"),
        ("我/代 看/动 报纸/名 ，/，\n", None, "代 动 名 ，"),
        (CONLLU, None, "PN VV NN ,"),
        (CONLLU, "conllu-upos", "PRON VERB NOUN PUNCT"),
        (CONLLU.replace("\tPN\t", "\t_\t"), None, "PRON VV NN ,"),
    ],
)
def test_corpus_reads_tags_in_each_format(working_directory, text, format, tags):
    (working_directory / "corpus").write_text(text, "utf-8")
    expected = list(zip(["我", "看", "报纸", "，"], tags.split(), strict=True))
    assert list(Corpus("corpus", format=format).tagged()) == [expected]


def test_train_uses_untagged_word_for_segmentation_only():
    corpus = ["我/r 看/v", "我/r 阅读 报/n"]
    model = segmenter.train(corpus, tags=True)
    assert (model.vocabulary.get_counts(), model.tagger.lexicon.words) == ({"阅读": 1}, "我 报 看 ")
    assert segmenter.evaluate_tags(corpus, Segmenter(model)).gold_words == 2


def test_train_rejects_corpus_without_tags(working_directory):
    (working_directory / "corpus").write_text("我 看\n我 看 1/2\n", "utf-8")
    with pytest.raises(InputError, match="corpus: has few tags"):
        segmenter.train(Corpus("corpus"), tags=True)
    with pytest.raises(InputError, match="few tags"):
        segmenter.train(["我 看"], tags=True)


def test_train_rejects_words_without_tags():
    with pytest.raises(TypeError, match="a word and its tag"):
        segmenter.train([["我们", "看报"]], tags=True)


def test_train_rejects_too_many_tags():
    with pytest.raises(InputError, match="1 to 254 tags, got 300"):
        segmenter.train([[("我", f"t{n}") for n in range(300)]], tags=True)


def test_evaluate_tags_requires_matching_span_and_tag(tagged_model):
    scores = segmenter.evaluate_tags(["他/r 在/d 研究/n", "这项/r 研究/n"], Segmenter(tagged_model))
    assert (scores.gold_words, scores.predicted_words, scores.correct_words) == (5, 6, 3)


def test_evaluate_tags_rejects_different_tag_set(tagged_model):
    with pytest.raises(InputError, match="same tag set"):
        segmenter.evaluate_tags(["他/PN 在/AD 研究/VV"], Segmenter(tagged_model))


def test_train_tagger_learns_from_masked_words_without_storing_them():
    names = [f"王{given}" for given in "岚澈邦载晓"]
    sentences = [[(name, "nr"), ("说", "v")] for name in names] * 10 + [[("书", "n")]] * 50
    model = segmenter.train(["书 说"])
    tagger = train_tagger(sentences, model.fold, TaggerSettings(), masked_words=set(names))
    assert sorted(tagger.lexicon.words.split()) == ["书", "说"]
    instance = Segmenter(replace(model, tagger=tagger))
    assert instance.tag_words(["王芷", "说"]) == [("王芷", "nr"), ("说", "v")]
