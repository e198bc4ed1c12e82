"""New pickles refer only to the module `segmenter`, so that the implementation can be moved."""

import io
import pickle
import subprocess
import sys

import pytest
from helpers import TAGGED_SENTENCES

import segmenter
from segmenter import HMM, InputError, Segmenter

TEXT = "他在研究这朵花"


class ModuleRecordingUnpickler(pickle.Unpickler):
    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.module_names = set()

    def find_class(self, module, name):
        self.module_names.add(module)
        return super().find_class(module, name)


@pytest.fixture(scope="module")
def tagged_model():
    return segmenter.train(TAGGED_SENTENCES, tags=True, refine=True)


@pytest.fixture(scope="module")
def public_objects(tagged_model, tmp_path_factory):
    word_list_path = tmp_path_factory.mktemp("pickles") / "words.txt"
    word_list_path.write_text("青禾科技 5 nt\n", "utf-8")
    word_list = segmenter.read_word_list(word_list_path)
    custom_segmenter = Segmenter(tagged_model, user_words=word_list)
    hmm = HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.7, 0.3], [0.1, 0.9]])
    return [
        tagged_model,
        word_list,
        custom_segmenter,
        Segmenter(),
        hmm,
        hmm.baum_welch([[0, 1, 1]]),
        custom_segmenter.tokenize(TEXT),
        custom_segmenter.tag(TEXT),
        custom_segmenter.keywords(TEXT),
        custom_segmenter.word_probabilities(TEXT),
        custom_segmenter.nbest(TEXT),
        custom_segmenter.tag_tokens([TEXT]),
        segmenter.evaluate(["他 在"], custom_segmenter),
        segmenter.evaluate_tags(TAGGED_SENTENCES, custom_segmenter),
        InputError("message"),
    ]


def test_pickle_refers_only_to_top_level_module(public_objects):
    for original in public_objects:
        unpickler = ModuleRecordingUnpickler(pickle.dumps(original))
        assert type(unpickler.load()) is type(original)
        assert unpickler.module_names == {"segmenter"}, original


def test_pickle_loads_in_new_process(public_objects):
    code = "import pickle, sys; print(len(pickle.load(sys.stdin.buffer)))"
    data = pickle.dumps(public_objects)
    output = subprocess.check_output([sys.executable, "-c", code], input=data)
    assert int(output) == len(public_objects)


def test_model_round_trips_through_pickle(tagged_model):
    assert pickle.loads(pickle.dumps(tagged_model)).to_bytes() == tagged_model.to_bytes()


def test_moved_module_resolves_without_prior_import():
    data = b"csegmenter.evaluation.tags\nTagScores\n."
    code = f"import pickle; print(pickle.loads({data!r}).__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "TagScores\n"
