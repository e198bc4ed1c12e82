"""Model files: every format version, round trips, and the rejection of invalid files."""

import dataclasses
import gzip
import json
import random
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import segmenter
from segmenter import Model, ModelError, Segmenter
from segmenter.model import schema
from segmenter.model.source import MAX_MODEL_BYTES

FIXTURE_DIRECTORY = Path(__file__).parent
TEXT = "研究生在电视台研究生命的起源，𫟼很好。"
FIXTURE_NAMES = {
    1: ["order-1", "order-3", "refined", "adapted", "unsupervised"],
    2: ["counted", "refined", "pruned", "joined", "tagged", "unsupervised"],
    3: ["adapted", "corrected"],
}


@pytest.fixture(scope="module")
def refined_model(sentences):
    return segmenter.train(sentences, lexicons=[["起源", "电视台"]])


def list_fixtures(*versions):
    return [(version, name) for version in versions for name in FIXTURE_NAMES[version]]


def get_fixture_path(version, name):
    return FIXTURE_DIRECTORY / f"format-{version}" / f"{name}.json.gz"


def read_original_and_resaved(path):
    original = json.loads(gzip.decompress(path.read_bytes()))
    return original, json.loads(Model.load(path).to_bytes(compress=False))


def mutate_bytes(data, replacements, rng):
    """Replace up to 3 bytes at a random offset of `data` with one of `replacements`."""
    offset = rng.randrange(len(data))
    return data[:offset] + rng.choice(replacements) + data[offset + rng.randrange(4) :]


@pytest.mark.parametrize(("version", "name"), list_fixtures(1, 2, 3))
def test_stored_model_segments_as_recorded(version, name):
    path = get_fixture_path(version, name)
    expected = json.loads(path.with_name("cuts.json").read_text("utf-8"))[name]
    has_tags = version > 1 and "/" in expected[0]
    text = "\n".join(expected)
    text = (re.sub(r"/[a-z]+", "", text) if has_tags else text).replace(" ", "")
    assert Segmenter(path).cut_joined(text, tags=has_tags).splitlines() == expected


@pytest.mark.parametrize(("version", "name"), list_fixtures(1))
def test_format_1_is_resaved_without_loss(version, name):
    original, resaved = read_original_and_resaved(get_fixture_path(version, name))
    for group in resaved["weights"].values():  # decode as docs/model-format.md specifies
        codes = [ord(character) - ord("0") for character in group["scores"]]
        group["scores"] = [-(code + 1) // 2 if code % 2 else code // 2 for code in codes]
    assert {key for key in original if resaved[key] != original[key]} == {"version", "checksum"}


@pytest.mark.parametrize(("version", "name"), list_fixtures(2, 3))
def test_formats_2_and_3_are_resaved_unchanged(version, name):
    original, resaved = read_original_and_resaved(get_fixture_path(version, name))
    assert resaved == original


@pytest.mark.parametrize("file_name", ["model.json", "model.json.gz"])
def test_save_and_load_round_trip(refined_model, working_directory, file_name):
    refined_model.save(file_name)
    is_plain_json = (working_directory / file_name).read_bytes().startswith(b"{")
    assert is_plain_json == (file_name == "model.json")
    loaded = Model.load(file_name)
    assert loaded.to_bytes() == refined_model.to_bytes()
    assert loaded.vocabulary == refined_model.vocabulary
    assert np.array_equal(loaded.compute_rows().values, refined_model.compute_rows().values)


def test_from_bytes_accepts_reformatted_json(refined_model):
    document = json.loads(refined_model.to_bytes(compress=False))
    reformatted = json.dumps(document, indent=1, sort_keys=True).encode("utf-8-sig")
    expected = Segmenter(refined_model).nbest(TEXT)
    assert Segmenter(Model.from_bytes(reformatted)).nbest(TEXT) == expected


def test_to_bytes_writes_readable_first_order_counts():
    document = json.loads(segmenter.train(["我 爱 程序员 。"], 1).to_bytes(compress=False))
    assert document["start"] == {"B": 0, "S": 1}
    assert document["transition"]["S"] == {"B": 1, "S": 1}
    assert document["emission"]["M"] == {"序": 1}


def test_to_bytes_round_trips_control_surrogate_and_astral_characters():
    model = segmenter.train([["\0", "\ud800", "\U0010ffff", '"\\', "𫟼"]])
    assert Model.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda data: b"", "truncated"),
        (lambda data: data[:500], "truncated"),
        (lambda data: gzip.compress(data)[:500], "truncated"),
        (lambda data: b'{"a": 1}', "not an hmmseg model"),
        (lambda data: b"[1]", "not an hmmseg model"),
        (lambda data: "我 爱 你".encode("gbk"), "not an hmmseg model"),
        (lambda data: b'{"a":' * 100_000, "not an hmmseg model"),
        (lambda data: data.replace(b'"history": [', b'"history": ' + b"[" * 100_000), "damaged"),
        (lambda data: data.replace(b'"version": 2', b'"version": 4'), "version 4.*upgrade"),
        (lambda data: data.replace(b'"version": 2', b'"version": 4, "new": 0'), "upgrade"),
        (lambda data: data.replace(b'"smoothing": 0.5', b'"smoothing": -1'), "damaged"),
        (lambda data: data.replace(b'"smoothing": 0.5', b'"smoothing": NaN'), "damaged"),
        (lambda data: data.replace(b'"start": {"B"', b'"start": {"M"'), "damaged"),
    ],
)
def test_invalid_file_error_names_file_and_cause(model, working_directory, corrupt, message):
    (working_directory / "bad.json").write_bytes(corrupt(model.to_bytes(compress=False)))
    with pytest.raises(ModelError, match=f"^bad.json: .*{message}"):
        Segmenter("bad.json")


def test_from_bytes_rejects_gzip_bomb_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(schema, "MAX_MODEL_BYTES", 1 << 26)
    monkeypatch.setattr(schema, "_MAX_UNMEASURED_BYTES", 1 << 20)
    gzip_bomb = gzip.compress(b" " * (1 << 20)) * 1000
    tracemalloc.start()
    try:
        with pytest.raises(ModelError, match="too large"):
            Model.from_bytes(gzip_bomb)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 1 << 23


def test_load_rejects_oversized_file(working_directory):
    with (working_directory / "huge.json").open("wb") as file:
        file.truncate(MAX_MODEL_BYTES + 1)
    with pytest.raises(ModelError, match="too large"):
        Model.load("huge.json")


@pytest.mark.parametrize("compress", [False, True])
def test_mutated_file_is_rejected_or_segments_identically(refined_model, compress):
    data = refined_model.to_bytes(compress=compress)
    expected = Segmenter(refined_model).nbest(TEXT)
    rng = random.Random(0)
    for _ in range(500):
        replacements = [b"", b"9", b"-", b"e9", b'"', b",1", bytes([rng.randrange(256)])]
        try:
            mutated_model = Model.from_bytes(mutate_bytes(data, replacements, rng))
        except ModelError:
            continue
        assert Segmenter(mutated_model).nbest(TEXT) == expected


def test_mutated_file_without_checksum_is_rejected_or_decodes_safely(refined_model):
    small_model = dataclasses.replace(refined_model, fold={"a": "b"})
    data = small_model.to_bytes(compress=False).partition(b',\n"checksum"')[0] + b"}"
    replacements = [b"", b"0", b"999", b"-", b"e-320", b"e14", b",1", b"\\u0000", b" "]
    rng = random.Random(1)
    loaded_count = 0
    for _ in range(300):
        try:
            mutated = Segmenter(Model.from_bytes(mutate_bytes(data, replacements, rng)))
        except ModelError:
            continue
        loaded_count += 1
        assert "".join(mutated.cut(TEXT)) == TEXT
        assert set(mutated.cut(TEXT)) <= set(mutated.cut_for_search(TEXT))
        assert np.isfinite(mutated.log_likelihood(TEXT))
        assert np.isfinite(mutated.boundary_probabilities(TEXT)).all()
    assert loaded_count > 20
