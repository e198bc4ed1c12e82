"""`hmmseg train`."""

import subprocess
from pathlib import Path

import pytest
from helpers import (
    SAMPLE_CORPUS,
    TAGGED_SENTENCES,
    get_cli_error,
    get_cli_output,
    run_cli,
    run_cli_subprocess,
)

import segmenter

pytestmark = pytest.mark.usefixtures("working_directory")


def run_finetune(lines, *options):
    """Run `train --base` on `lines`, from a small model with a tagger, and return the result."""
    segmenter.train(TAGGED_SENTENCES * 5, tags=True).save("base.json")
    result = run_cli("train", "-", "--base", "base.json", *options, stdin="\n".join(lines))
    assert result.returncode == 0
    assert Path("model.json").exists()
    assert "--base bundled" not in result.stdout
    return result


def test_train_saves_same_model_as_library(model):
    lines = get_cli_output("train", SAMPLE_CORPUS, "-o", "model.json.gz").splitlines()
    assert "words separated by spaces" in lines[0]
    assert Path("model.json.gz").read_bytes() == model.to_bytes()


def test_train_prints_runnable_cut_command():
    # The printed command depends on how the process was started.
    result = run_cli_subprocess("train", SAMPLE_CORPUS, "-o", "my model.json.gz")
    command = result.stdout.splitlines()[-1]
    output = subprocess.check_output(command, shell=True, input="我爱程序员".encode())
    assert output.decode() == "我 爱 程序员\n"


def test_train_passes_counting_options(sentences):
    get_cli_output("train", SAMPLE_CORPUS, "--order", "1", "--smoothing", "2")
    expected = segmenter.train(sentences, 1, smoothing=2.0)
    assert Path("model.json").read_bytes() == expected.to_bytes(compress=False)


def test_train_passes_refinement_options(sentences):
    Path("words.txt").write_text("起源\t5\n", "utf-8")
    get_cli_output("train", SAMPLE_CORPUS, "--lexicon", "words.txt", "--max-rows", 99, "--seed", 3)
    expected = segmenter.train(sentences, lexicons=[{"起源": 5}], max_rows=99, seed=3)
    assert Path("model.json").read_bytes() == expected.to_bytes(compress=False)


@pytest.mark.parametrize(
    "options", ["--unsupervised --refine", "--iterations 2", "--unwrap", "--base bundled --order 1"]
)
def test_train_rejects_conflicting_options(options):
    assert run_cli("train", SAMPLE_CORPUS, *options.split()).returncode == 2


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [("", "already exists"), ("--base model.json -o model.json", "also an input")],
)
def test_train_preserves_existing_model(model, options, expected_message):
    model.save("model.json")
    expected_bytes = Path("model.json").read_bytes()
    assert expected_message in get_cli_error("train", SAMPLE_CORPUS, *options.split())
    assert Path("model.json").read_bytes() == expected_bytes


def test_train_names_invalid_corpus():
    Path("raw.txt").write_text("我是祖国的花朵。\n", "utf-8")
    Path("empty.txt").touch()
    assert "raw.txt: is not segmented" in get_cli_error("train", SAMPLE_CORPUS, "raw.txt")
    assert "empty.txt: is empty" in get_cli_error("train", "empty.txt")
    assert not Path("model.json").exists()


@pytest.mark.parametrize("command", ["train", "eval"])
def test_format_option_resolves_ambiguous_corpus(command):
    Path("gold.txt").write_text("表 1\n图 2\n表 3\n", "utf-8")
    assert "--format" in get_cli_error(command, "gold.txt")
    assert "words separated by spaces" in get_cli_output(command, "gold.txt", "--format", "words")


def test_train_skips_bad_lines(model):
    result = run_cli("train", "-", "--skip-bad-lines", stdin=b"\xff\n" + SAMPLE_CORPUS.read_bytes())
    assert result.stderr.startswith("Skipped 1 bad line")
    assert Path("model.json").read_bytes() == model.to_bytes(compress=False)


def test_train_suggests_base_only_for_small_corpus():
    assert "--base bundled" in get_cli_output("train", SAMPLE_CORPUS)
    Path("large.txt").write_text("我 爱 程序员 。\n" * 50_000, "utf-8")
    assert "--base bundled" not in get_cli_output("train", "large.txt", "-o", "large.json")


def test_train_tags_reports_tag_count():
    assert "7 tags" in get_cli_output("train", "--tags", "-", stdin="\n".join(TAGGED_SENTENCES * 5))
    assert "7 tags: " in get_cli_output("info", "model.json")


def test_train_tags_rejects_untagged_corpus():
    assert "has few tags" in get_cli_error("train", "--tags", "-", stdin="我 爱")


def test_train_tags_reads_conllu_output_of_cut():
    conllu = get_cli_output("cut", "--format", "conllu", stdin="我爱 Go。\n\n好\n")
    get_cli_output("train", "--tags", "-", stdin=conllu)
    assert get_cli_output("cut", "-m", "model.json", "--tags", stdin="好") == "好/a\n"


def test_train_unsupervised_prints_likelihoods_and_warns_about_base(model):
    model.save("base.json")
    options = ["--unsupervised", "--order", "1", "--iterations", "2", "--base", "base.json"]
    output = get_cli_output("train", "-", *options, stdin="我是祖国的花朵。")
    log_likelihoods = segmenter.Model.load("model.json").history[-1]["log_likelihoods"]
    assert log_likelihoods
    for log_likelihood in log_likelihoods:
        assert f"{log_likelihood:.3f}" in output
    assert "not accuracy" in output
    assert "hmmseg adapt" in output


def test_train_base_lists_mismatched_sentences():
    result = run_finetune(["他 在 公园", "他 学 Python 3.1 1 。"])
    warning, mismatch = result.stderr.splitlines()
    assert "does not reproduce 1 sentence" in warning
    assert mismatch.startswith("  sentence 2: 他 学 Python 3.1 1 。  ->  他 学 Python")


def test_train_base_reports_finetuned_tagger():
    result = run_finetune(TAGGED_SENTENCES, "--tags")
    assert "Fine-tuned the base's tagger" in result.stdout
    assert not result.stderr


def test_train_base_warns_about_replaced_tagger():
    assert "tagger is replaced" in run_finetune(["他/PN 研究/VV 花/NN"] * 2000, "--tags").stderr


def test_train_base_warns_about_unused_lexicon():
    Path("words.txt").write_text("青禾\n", "utf-8")
    assert "cut -u" in run_finetune(["他 在 公园"], "--lexicon", "words.txt").stderr
