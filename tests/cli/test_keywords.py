"""`hmmseg keywords` on plain text."""

import pytest
from helpers import get_cli_output


@pytest.fixture(autouse=True)
def document(working_directory):
    (working_directory / "a.txt").write_text("图像分类\n图像分类很难\n", "utf-8")


def test_keywords_lists_phrase_and_weight():
    assert get_cli_output("keywords", "a.txt") == "图像分类\t1.0\n"


def test_keywords_adds_file_name_for_several_files():
    assert get_cli_output("keywords", "a.txt", "a.txt") == "a.txt\t图像分类\t1.0\n" * 2


def test_keywords_ranks_single_words_by_custom_idf(working_directory):
    (working_directory / "idf.txt").write_text("分类 50\n", "utf-8")
    output = get_cli_output("keywords", "a.txt", "--single-words", "--idf", "idf.txt", "--top", 1)
    assert output == "分类\t1.0\n"


def test_keywords_filters_by_tag():
    assert get_cli_output("keywords", "--tags", "a", stdin="干净的房间") == "干净\t1.0\n"
