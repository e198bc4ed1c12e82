"""Session configuration, and the fixtures that several test directories share."""

import os
import tempfile

import pytest
from helpers import SAMPLE_CORPUS
from hypothesis import settings

import segmenter

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Isolate the tests from the user's table cache and default model."""
    cache_directory = tempfile.TemporaryDirectory()
    config.add_cleanup(cache_directory.cleanup)
    os.environ["HMMSEG_CACHE"] = cache_directory.name
    os.environ.pop("HMMSEG_MODEL", None)


@pytest.fixture(scope="session")
def sentences():
    """The sample corpus, as lists of words."""
    return [line.split() for line in SAMPLE_CORPUS.read_text("utf-8").splitlines()]


@pytest.fixture(scope="session")
def model(sentences):
    """A small model, trained on the sample corpus."""
    return segmenter.train(sentences)


@pytest.fixture(scope="session")
def bundled():
    """A `Segmenter` with the bundled model and default options."""
    return segmenter.Segmenter()


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """An empty temporary directory that is the current directory during the test."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
