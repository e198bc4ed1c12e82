"""The identity and the caching policy of each `ModelSource`."""

import hashlib

import pytest
from segmenter.bundled import MODEL_PATH, TAGGER_PATH

from segmenter.jieba.model import JiebaSource
from segmenter.model.loader import CompiledModel
from segmenter.model.source import BundledSource, FileSource, MemorySource


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HMMSEG_CACHE", str(tmp_path))
    return tmp_path


def test_file_source_caches_score_table_under_its_fingerprint(model, cache_directory):
    data = model.to_bytes()
    assert CompiledModel(FileSource(data)).table.unit > 0
    [table_path] = cache_directory.iterdir()
    assert table_path.name.startswith(hashlib.sha256(data).hexdigest())


def test_memory_source_neither_caches_nor_serializes(model, cache_directory, monkeypatch):
    monkeypatch.delattr(type(model), "to_bytes")
    assert CompiledModel(MemorySource(model)).table.unit > 0
    assert list(cache_directory.iterdir()) == []


def test_memory_source_has_fingerprint_of_its_saved_file(model):
    assert MemorySource(model).fingerprint == hashlib.sha256(model.to_bytes()).hexdigest()


def test_bundled_source_computes_fingerprint_without_retaining_file():
    source = BundledSource()
    assert source.fingerprint == hashlib.sha256(MODEL_PATH.read_bytes()).hexdigest()
    assert "data" not in vars(source)


@pytest.mark.parametrize("source_class", [BundledSource, JiebaSource])
def test_packaged_source_uses_bundled_tagger(source_class):
    expected = hashlib.sha256(TAGGER_PATH.read_bytes()).hexdigest()
    assert source_class().tagger_fingerprint == expected
