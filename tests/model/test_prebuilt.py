"""The prebuilt score table. These tests build its files, so they need none in the package."""

import gzip

import numpy as np
import pytest
import regex
from helpers import SAMPLE_CORPUS

from segmenter import Segmenter, prebuild
from segmenter.jieba.model import JiebaSource
from segmenter.model import prebuilt
from segmenter.model.loader import CompiledModel
from segmenter.model.source import BundledSource
from segmenter.model.table_kernel import ScoreTableSections
from segmenter.native.buffers import HashMapSections, unpack_sections

TEXT = SAMPLE_CORPUS.read_text("utf-8").replace(" ", "")[:5000] + "却说两个軟體𫟼"
is_usable = prebuilt.is_usable.__wrapped__  # bypasses `functools.cache`


@pytest.fixture(scope="module")
def prebuilt_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("prebuilt")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prebuild, "PREBUILT_DIRECTORY", directory)
        prebuild.build_prebuilt_table()
    return directory


@pytest.fixture(autouse=True)
def _use_prebuilt_directory(prebuilt_directory, working_directory, monkeypatch):
    monkeypatch.setattr(prebuilt, "PREBUILT_DIRECTORY", prebuilt_directory)
    monkeypatch.setattr(prebuilt, "is_usable", is_usable)
    monkeypatch.setenv("HMMSEG_CACHE", str(working_directory / "cache"))


def get_occupied_slots(sections):
    slots = np.frombuffer(unpack_sections(HashMapSections, sections.index).slots, np.uint64)
    return np.sort(slots[slots != 0])


@pytest.mark.parametrize("source_class", [BundledSource, JiebaSource])
def test_prebuilt_table_equals_compiled_table(source_class, working_directory, monkeypatch):
    prebuilt_model = CompiledModel(source_class())
    actual = Segmenter(prebuilt_model)
    assert not (working_directory / "cache").exists()

    monkeypatch.setattr(prebuilt, "PREBUILT_DIRECTORY", working_directory / "missing")
    compiled_model = CompiledModel(source_class())
    expected = Segmenter(compiled_model)
    assert len(list(working_directory.glob("cache/*"))) == 1

    actual_sections, expected_sections = prebuilt_model._sections, compiled_model._sections
    for name in set(ScoreTableSections._fields) - {"index"}:
        assert bytes(getattr(actual_sections, name)) == bytes(getattr(expected_sections, name)), (
            name
        )
    assert np.array_equal(
        get_occupied_slots(actual_sections), get_occupied_slots(expected_sections)
    )
    assert actual.cut_for_search(TEXT) == expected.cut_for_search(TEXT)
    assert np.array_equal(
        actual.boundary_probabilities(TEXT), expected.boundary_probabilities(TEXT)
    )


def test_prebuilt_table_is_rejected_after_table_version_change(monkeypatch):
    assert is_usable()
    monkeypatch.setattr(prebuilt, "TABLE_VERSION", prebuilt.TABLE_VERSION + 1)
    assert not is_usable()


def test_prebuilt_table_is_rejected_after_model_edit(working_directory, monkeypatch):
    edited_json = gzip.decompress(prebuilt.MODEL_PATH.read_bytes()).replace(b"1", b"2", 1)
    (working_directory / "edited").write_bytes(gzip.compress(edited_json, 1))
    monkeypatch.setattr(prebuilt, "MODEL_PATH", working_directory / "edited")
    assert not is_usable()


def test_prebuilt_table_is_rejected_after_jieba_words_edit(working_directory, monkeypatch):
    edited_words = prebuilt.JIEBA_WORDS_PATH.read_bytes().replace(b"1", b"2", 1)
    (working_directory / "edited").write_bytes(edited_words)
    monkeypatch.setattr(prebuilt, "JIEBA_WORDS_PATH", working_directory / "edited")
    assert not is_usable()


def test_prebuilt_table_is_accepted_after_regex_upgrade_with_same_unicode(monkeypatch):
    monkeypatch.setattr(regex, "__version__", "3000.1.1")
    assert is_usable()


def test_prebuilt_table_is_rejected_after_regex_upgrade_with_new_unicode(monkeypatch):
    findall = regex.findall
    monkeypatch.setattr(regex, "__version__", "3000.1.1")
    monkeypatch.setattr(regex, "findall", lambda *arguments: findall(*arguments)[1:])
    assert not is_usable()
