import json
import re

import pytest
from helpers import TAGGED_SENTENCES

import segmenter
from segmenter import Model, ModelError, Segmenter

# The expected error phrase -> a function that corrupts the `tagger` field in place.
CORRUPTIONS = {
    "tagger.checksum": lambda field: field.update(checksum=1),
    "tagger.tags": lambda field: field["tags"].__setitem__(0, "a b"),
    "tagger.transitions": lambda field: field["transitions"].pop(),
    "template name 'word+9'": lambda field: field["features"].update(
        {"word+9": field["features"]["word"]}
    ),
    "tagger.words implies": lambda field: field.update(words=field["words"] + "多 "),
    "tagger.words must": lambda field: field.update(words=field["words"] + "多"),
    "tags and scores": lambda field: field["lexicon"]["scores"].pop(),
    "tagger.lexicon.tags": lambda field: field["lexicon"]["tags"].__setitem__(0, 200),
    "['word-1'].values": lambda field: field["features"]["word-1"]["values"].pop(),
    "Expected `int`": lambda field: field["classes"].__setitem__(0, -1),
}


@pytest.fixture(scope="module")
def tagged_model():
    return segmenter.train(TAGGED_SENTENCES * 5, tags=True)


def test_tagger_round_trips_through_model_file(tagged_model, working_directory):
    tagged_model.save("tagged.json")
    assert Model.load("tagged.json").to_bytes() == tagged_model.to_bytes()
    assert Segmenter("tagged.json").tag("这项研究") == Segmenter(tagged_model).tag("这项研究")


@pytest.mark.parametrize("phrase", CORRUPTIONS)
def test_corrupt_tagger_is_rejected_on_first_use(tagged_model, working_directory, phrase):
    document = json.loads(tagged_model.to_bytes(compress=False))
    del document["tagger"]["checksum"]
    CORRUPTIONS[phrase](document["tagger"])
    (working_directory / "corrupt.json").write_text(json.dumps(document), "utf-8")
    instance = Segmenter("corrupt.json")
    assert instance.cut("他在研究") == ["他", "在", "研究"]
    expected_message = f"corrupt.json: .*{re.escape(phrase)}"
    with pytest.raises(ModelError, match=expected_message):
        instance.tag("研究")
    with pytest.raises(ModelError, match=expected_message):
        Model.load("corrupt.json")
