"""The spaCy tokenizers that each release saved, which every later release must load."""

import json

import msgspec
import spacy
from helpers import ROOT

FIXTURE_DIRECTORY = ROOT / "tests/stored"


def load_tokenizer(release):
    nlp = spacy.blank("zh", config={"nlp": {"tokenizer": {"@tokenizers": "hmmseg.Tokenizer.v1"}}})
    return nlp.tokenizer.from_disk(FIXTURE_DIRECTORY / release / "spacy-tokenizer")


def test_0_1_0_tokenizer_segments_as_recorded():
    recorded = json.loads((FIXTURE_DIRECTORY / "0.1.0/cuts.json").read_text("utf-8"))
    tokenizer = load_tokenizer("0.1.0")
    segmentations = [[token.text for token in tokenizer(text)] for text in recorded["texts"]]
    assert segmentations == recorded["spacy-tokenizer"]


def test_0_2_0_tokenizer_keeps_options_and_user_tags():
    segmenter = load_tokenizer("0.2.0").segmenter
    assert segmenter.cut("明天  买蓝银草") == ["明", "天", " ", " ", "买", "蓝银草"]
    assert segmenter.tag("买蓝银草") == [("买", "v"), ("蓝银草", "PLANT")]


def test_0_3_0_tokenizer_keeps_learned_words_and_user_tags():
    tagged_words = load_tokenizer("0.3.0").segmenter.tag("时迁买了蓝银草")
    assert tagged_words == [("时迁", "nr"), ("买", "v"), ("蓝银草", "PLANT")]


def test_0_3_0_tokenizer_blocks_words_only_as_written():
    stored = (FIXTURE_DIRECTORY / "0.3.0/spacy-tokenizer").read_bytes()
    model, options, tagger = msgspec.msgpack.decode(stored)
    options |= {"user_words": ["程序員"], "blocked_words": ["程序员"]}
    tokenizer = load_tokenizer("0.3.0").from_bytes(msgspec.msgpack.encode([model, options, tagger]))
    for _ in range(2):  # saving it again keeps the rule
        assert tokenizer.segmenter.cut("程序員") == ["程序員"]
        assert tokenizer.segmenter.options["blocked_words"] == ["程序员"]
        tokenizer.from_bytes(tokenizer.to_bytes())
