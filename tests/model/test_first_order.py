"""`Model.hmm` and `Model.symbols`, compared with manually computed counts and with `cut`."""

import itertools
import pickle

import numpy as np
import pytest
from helpers import CHINESE_CHARS, EDGE_CASE_STRINGS, enumerate_segmentations
from hypothesis import given, settings
from hypothesis import strategies as st

import segmenter
from segmenter.output.results import to_bmes_tags

TOLERANCE_NATS = 0.01  # the decoder rounds scores to 16 bits, and breaks ties differently
HAN_CHARS = CHINESE_CHARS + "們愛程序员龘魑"  # includes traditional and unseen characters
SENTENCE_STRATEGY = st.lists(
    st.sampled_from([*HAN_CHARS, *(text for text in EDGE_CASE_STRINGS if not text.isspace())]),
    min_size=1,
    max_size=7,
).map("".join)


@pytest.fixture(scope="module", params=["counted", "Baum-Welch"])
def model(request, sentences):
    counted = segmenter.train(sentences, order=1)
    if request.param == "counted":
        return counted
    return segmenter.train_unsupervised(map("".join, sentences), 1, base=counted, iterations=2)


@pytest.fixture(scope="module")
def cut(model):
    return segmenter.Segmenter(model).cut


def score_path(hmm, observations, tags):
    path = ["BMES".index(tag) for tag in tags]
    factors = [hmm.start[path[0]], *hmm.transition[path[:-1], path[1:]]]
    return np.log([*factors, *hmm.emission[path, observations]]).sum()


def convert_to_tags(boundaries):
    gap_pairs = itertools.pairwise(map(int, boundaries))
    return "".join("MEBS"[2 * before + after] for before, after in gap_pairs)


def test_hmm_parameters_equal_smoothed_counts():
    model = segmenter.train(["我 爱 程序员", "程序 好"], order=1, smoothing=1)
    hmm, names = model.hmm(), model.symbol_names()
    assert names == (*sorted("我爱程序员好"), "<unseen>")
    assert hmm.start == pytest.approx([2 / 4, 0, 0, 2 / 4])
    counts = np.array([[0, 2, 2, 0], [0, 1, 2, 0], [1, 0, 0, 2], [2, 0, 0, 2]])
    assert hmm.transition == pytest.approx(counts / counts.sum(1, keepdims=True))
    assert hmm.emission[:, names.index("序")] == pytest.approx([1 / 9, 2 / 8, 2 / 9, 1 / 10])
    assert hmm.emission[:, -1] == pytest.approx([1 / 9, 1 / 8, 1 / 9, 1 / 10])


def test_hmm_viterbi_matches_cut_on_han_text_if_path_ends_a_word(model, cut):
    hmm, rng = model.hmm(), np.random.default_rng(0)
    compared_count = identical_count = 0
    for length in rng.integers(1, 30, 300):
        text = "".join(rng.choice(list(HAN_CHARS), length))
        observations, cut_tags = model.symbols(text), to_bmes_tags(cut(text))
        path, best_score = hmm.viterbi(observations)
        viterbi_tags = "".join("BMES"[state] for state in path)
        if viterbi_tags[-1] in "ES":
            cut_score = score_path(hmm, observations, cut_tags)
            assert cut_score == pytest.approx(best_score, abs=TOLERANCE_NATS)
            compared_count += 1
            identical_count += viterbi_tags == cut_tags
    assert compared_count > 100
    assert identical_count > 0.9 * compared_count  # the others are ties


@settings(max_examples=200)
@given(SENTENCE_STRATEGY)
def test_cut_returns_best_hmm_path_within_constraints(model, cut, text):
    hmm, observations = model.hmm(), model.symbols(text)
    [(units, _, constraints)] = model.first_order.encode_sentences(text)
    assert "".join(units) == text
    word_boundaries = {0, *itertools.accumulate(map(len, cut(text)))}
    gap_offsets = [0, *itertools.accumulate(map(len, units))]
    cut_tags = convert_to_tags(offset in word_boundaries for offset in gap_offsets)
    allowed_paths = list(map(convert_to_tags, enumerate_segmentations(constraints)))
    assert cut_tags in allowed_paths
    best_score = max(score_path(hmm, observations, tags) for tags in allowed_paths)
    assert score_path(hmm, observations, cut_tags) == pytest.approx(best_score, abs=TOLERANCE_NATS)


def test_symbol_names_cover_folded_placeholder_and_unseen_symbols():
    model = segmenter.train(["我们 用 Python 和 C ， 2031 年 3.5 折"], order=1)
    observations = model.symbols("們,Rust和ＯＫ龘１９９９年0.1折7")
    assert [model.symbol_names()[index] for index in observations] == [
        *["们", ",", "<spelled word>", "和", "<1 or 2 letters>", "<unseen>", "<4 digits>"],
        *["年", "<other number>", "折", "<unseen>"],
    ]


def test_symbols_ignores_surrounding_whitespace(model):
    assert model.symbols("\u3000我们\n").tolist() == model.symbols("我们").tolist()


@pytest.mark.parametrize("text", ["", " \n"])
def test_symbols_of_blank_text_decode_to_empty_path(model, text):
    path, log_probability = model.hmm().viterbi(model.symbols(text))
    assert (len(path), log_probability) == (0, 0)


def test_symbols_rejects_multiple_sentences(model):
    with pytest.raises(segmenter.InputError, match=r"2 sentences.*text\.split\(\)"):
        model.symbols("我们 好")


@pytest.mark.parametrize("text", [None, b"abc", ["我"]])
def test_symbols_rejects_non_str(model, text):
    with pytest.raises(TypeError, match="must be a str"):
        model.symbols(text)


def test_hmm_is_unchanged_by_pickling(model):
    expected = model.hmm().emission
    assert pickle.loads(pickle.dumps(model)).hmm().emission == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"order": 2}, "has order 2"),
        ({"order": 1, "refine": True}, "weights"),
        ({"order": 1, "max_rows": 0}, "weights"),
    ],
)
def test_hmm_methods_reject_other_models_with_remedy(sentences, options, reason):
    model = segmenter.train(sentences, **options)
    for method in (model.hmm, model.symbol_names, lambda: model.symbols("我")):
        with pytest.raises(segmenter.ModelError, match=f"{reason}.*--order 1"):
            method()
