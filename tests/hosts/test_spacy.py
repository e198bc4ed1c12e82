import pickle

import pytest
import spacy
from helpers import any_text
from hypothesis import given
from spacy.training import Example

from segmenter.integrations.spacy import Tokenizer

TEXT = "青禾科技的程序员  likes Blue Harbor 。\n"


def create_pipeline(**settings):
    tokenizer = {"@tokenizers": "hmmseg.Tokenizer.v1", **settings}
    return spacy.blank("zh", config={"nlp": {"tokenizer": tokenizer}})


@pytest.fixture(scope="module")
def nlp():
    return create_pipeline(user_words=["的 我", " 们"])


@given(any_text.filter(lambda text: not any("\ud800" <= c <= "\udfff" for c in text)))
def test_tokenizer_preserves_text(nlp, text):
    assert nlp(text).text == text


def test_saved_pipeline_contains_model(model, working_directory):
    model.save("model.json")
    nlp = create_pipeline(model="model.json", user_words=["青禾科技", "Blue Harbor"])
    words = [token.text for token in nlp(TEXT)]
    assert {"青禾科技", "Blue Harbor", "likes"} <= set(words)
    assert words.count(" ") == 1
    nlp.to_disk("saved")
    (working_directory / "model.json").unlink()
    loaded = spacy.load("saved")
    assert loaded.tokenizer.segmenter.model.to_bytes() == model.to_bytes()
    assert [[t.text for t in doc] for doc in loaded.pipe([TEXT] * 4, n_process=2)] == [words] * 4


def test_saved_pipeline_keeps_granularity(working_directory):
    create_pipeline(granularity="fine").to_disk("saved")
    assert [token.text for token in spacy.load("saved")("人工智能")] == ["人工", "智能"]
    assert [token.text for token in create_pipeline()("人工智能")] == ["人工智能"]


def test_pickled_tokenizer_contains_model(model, working_directory):
    model.save("model.json")
    stored = pickle.dumps(create_pipeline(model="model.json").tokenizer)
    (working_directory / "model.json").unlink()
    assert pickle.loads(stored).segmenter.model.to_bytes() == model.to_bytes()


def test_tokenizer_pipe_yields_one_doc_per_text(nlp):
    assert [len(doc) for doc in nlp.tokenizer.pipe(["研究生命", ""], batch_size=5)] == [2, 0]


def test_tokenizer_scores_tokenization(nlp):
    gold = Example.from_dict(
        nlp.make_doc("研究生命起源"), {"words": ["研究", "生命起源"], "spaces": [False] * 2}
    )
    scores = nlp.evaluate([gold])
    assert (scores["token_p"], scores["token_r"]) == (1 / 3, 1 / 2)


def test_tokenizer_replaces_spacy_chinese_tokenizer_on_disk(working_directory):
    default_pipeline = spacy.blank("zh")
    default_pipeline.to_disk("saved")
    config = {
        "nlp.tokenizer.@tokenizers": "hmmseg.Tokenizer.v1",
        "nlp.tokenizer.user_words": ["青禾科技"],
    }
    assert spacy.load("saved", config=config)(TEXT)[0].text == "青禾科技"
    assert (
        create_pipeline(user_words=["青禾科技"])
        .from_bytes(default_pipeline.to_bytes())(TEXT)[0]
        .text
        == "青禾科技"
    )
    create_pipeline(granularity="fine").to_disk("saved")
    assert (
        len(spacy.load("saved")("人工智能"))
        == len(create_pipeline().from_disk("saved")("人工智能"))
        == 2
    )


def test_tagger_sets_and_scores_tags(working_directory):
    nlp = create_pipeline(user_words={"青禾科技": "nt"})
    nlp.add_pipe("hmmseg_tagger")
    nlp.to_disk("saved")
    for doc in spacy.load("saved").pipe(["青禾科技的研究  。"] * 2, n_process=2):
        assert [token.tag_ for token in doc] == ["nt", "uj", "vn", "x", "x"]
        assert [token.pos_ for token in doc] == ["PROPN", "PART", "NOUN", "SPACE", "PUNCT"]
    gold = {"words": ["我", "爱"], "tags": ["r", "n"], "spaces": [False] * 2}
    assert nlp.evaluate([Example.from_dict(nlp.make_doc("我爱"), gold)])["tag_acc"] == 0.5


def test_tagger_works_after_other_tokenizer():
    nlp = spacy.blank("zh")
    nlp.add_pipe("hmmseg_tagger")
    assert [token.tag_ for token in nlp("我爱你")] == ["r", "v", "r"]


@pytest.mark.parametrize("text", ["你  好", "a   b    ", "  你\t  \n 好"])
def test_tokenizer_preserves_spaces_with_split_whitespace(nlp, text):
    doc = Tokenizer(nlp.vocab, split_whitespace=True)(text)
    assert doc.text == text
    assert all(len(token) == 1 for token in doc)


def test_saved_pipeline_blocks_words_in_either_script(working_directory):
    create_pipeline(blocked_words=["电视台"]).to_disk("saved")
    assert [token.text for token in spacy.load("saved")("電視台")] == ["電視", "台"]
