import pytest

from segmenter import InputError, Scores, Segmenter, evaluate

GOLD = ["结婚 的 和 尚未 结婚 的", "", "电视台 很 好"]
PREDICTED = ["结婚 的 和尚 未 结婚 的", "电视 台 很好"]


def test_evaluate_matches_manual_calculation():
    scores = evaluate(GOLD, PREDICTED, training_words={"的", "和", "很", "好", "尚未"})
    assert scores == Scores(9, 9, 4, crossings=1, oov_words=3, correct_oov_words=2)
    assert (scores.precision, scores.recall, scores.f1) == (4 / 9,) * 3
    assert (scores.oov_rate, scores.oov_recall) == (3 / 9, 2 / 3)
    assert scores.crossings_per_1000 == pytest.approx(1000 / 9)


def test_evaluate_compares_spans_not_strings():
    assert evaluate(["哈 哈哈"], ["哈哈 哈"]).correct_words == 0


def test_evaluate_segmenter_matches_its_output(sentences, bundled):
    gold = sentences * 70  # more than one batch
    assert evaluate(iter(gold), bundled) == evaluate(gold, bundled.cut_batch(map("".join, gold)))


@pytest.mark.parametrize("predicted", [PREDICTED[:1], [PREDICTED[0], "电视 很好"]])
def test_evaluate_rejects_different_text(predicted):
    with pytest.raises(InputError, match="sentence 2 differs"):
        evaluate(GOLD, predicted)


def test_evaluate_skips_rare_mismatched_sentences():
    scores = evaluate(["你 好 ．", *GOLD], ["你好 。", *PREDICTED])
    assert scores == evaluate(GOLD, PREDICTED) + Scores(sentences_left_out=1)


def test_evaluate_rejects_missing_sentence():
    with pytest.raises(InputError, match=r"sentence 9 differs.*fewer sentences"):
        evaluate(GOLD * 5, PREDICTED * 4 + PREDICTED[1:])


def test_evaluate_rejects_segmenter_that_drops_words():
    with pytest.raises(InputError, match="drops no words"):
        evaluate(["很 好"] * 9 + ["好 的"], Segmenter(stop_words=["的"]))


def test_evaluate_reads_training_words_from_path_or_file(working_directory):
    path = working_directory / "words.txt"
    path.write_text("结婚\t3\n的\n", "utf-8")
    with path.open(encoding="utf-8") as file:
        for words in ("words.txt", path, file):
            assert evaluate(GOLD, PREDICTED, words).oov_words == 5
