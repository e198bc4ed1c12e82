"""The adapter's `Tokenizer`, and the module-level functions of `segmenter.jieba`."""

import copy
import io
import logging
import pickle
from pathlib import Path

import pytest
from helpers import any_text
from hypothesis import given
from hypothesis import strategies as st

import segmenter
import segmenter.jieba as jieba
from segmenter.jieba import analyse, posseg
from segmenter.jieba.posseg import pair

TEXT = "青禾科技的程序员在研究人工智能"


@pytest.fixture
def tokenizer():
    return jieba.Tokenizer()


def test_generator_functions_return_iterators_over_segmenter_results():
    for iterator, expected in [
        (jieba.cut(TEXT, HMM=False, use_paddle=True), segmenter.cut(TEXT)),
        (jieba.cut(TEXT, True), segmenter.cut_all(TEXT)),
        (jieba.cut_for_search(TEXT, HMM=True), segmenter.cut_for_search(TEXT)),
        (jieba.tokenize(TEXT), segmenter.tokenize(TEXT)),
        (jieba.tokenize(TEXT, mode="search"), segmenter.tokenize(TEXT, search=True)),
        (posseg.cut(TEXT), [pair(word, tag) for word, tag in segmenter.tag(TEXT)]),
    ]:
        assert [next(iterator), *iterator] == expected


def test_list_functions_return_segmenter_results():
    assert jieba.lcut(sentence=TEXT) == segmenter.cut(TEXT)
    assert jieba.lcut_for_search(TEXT) == segmenter.cut_for_search(TEXT)


def test_tokenize_yields_plain_tuples():
    assert repr(next(jieba.tokenize("你好"))) == "('你好', 0, 2)"


def test_tokenize_rejects_bytes():
    with pytest.raises(ValueError, match="must be a str, got bytes"):
        jieba.tokenize(TEXT.encode())


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_functions_decode_bytes(encoding):
    for function in (jieba.lcut, jieba.lcut_for_search, posseg.lcut, analyse.extract_tags):
        assert function(TEXT.encode(encoding)) == function(TEXT)


def test_lcut_splits_whitespace_into_characters():
    assert jieba.lcut("好  a\r\n\n\t好") == ["好", " ", " ", "a", "\r\n", "\n", "\t", "好"]


def test_lcut_merges_common_jieba_words(tokenizer):
    text = "却说他二人不敢走，带了两个人"
    assert {"却说", "二人", "不敢", "两个"} <= set(tokenizer.lcut(text))
    assert "两个" not in segmenter.cut(text)
    assert pickle.loads(pickle.dumps(tokenizer)).lcut(text) == tokenizer.lcut(text)


@given(st.lists(any_text, max_size=4).map("\n".join))
def test_enable_parallel_does_not_change_results(text):
    def segment_in_all_modes():
        return jieba.lcut(text), jieba.lcut(text, cut_all=True), jieba.lcut_for_search(text)

    expected = segment_in_all_modes()
    jieba.enable_parallel(2)
    try:
        assert segment_in_all_modes() == expected
    finally:
        jieba.disable_parallel()


def test_add_word_keeps_word_whole_with_its_tag(tokenizer):
    tokenizer.add_word("青禾科技", tag="nz")
    assert tokenizer.lcut(TEXT)[0] == "青禾科技"
    assert posseg.POSTokenizer(tokenizer).lcut(TEXT)[0] == pair("青禾科技", "nz")
    assert tokenizer.user_word_tag_tab == {"青禾科技": "nz"}


def test_add_word_does_not_affect_default_tokenizer(tokenizer):
    tokenizer.add_word("青禾科技")
    assert jieba.lcut(TEXT) == segmenter.cut(TEXT)


def test_add_word_unblocks_word_given_bytes_and_str_count(tokenizer):
    tokenizer.del_word("程序员")
    tokenizer.add_word("程序员".encode(), "5")
    assert (tokenizer.lcut("程序员"), tokenizer.FREQ["程序员"]) == (["程序员"], 5)


def test_add_word_with_single_character_does_not_split_name(tokenizer):
    tokenizer.add_word("晓", 1000)
    assert tokenizer.lcut("王晓萌") == ["王晓萌"]


def test_add_word_rejects_non_str_immediately(tokenizer):
    with pytest.raises(TypeError, match="nan"):
        tokenizer.add_word(float("nan"))
    assert tokenizer.lcut(TEXT) == segmenter.cut(TEXT)


def test_high_count_overrides_known_words(tokenizer):
    tokenizer.add_word("现金红利", 10**6)
    tokenizer.suggest_freq("本行", True)
    assert {"现金红利", "本行"} <= set(tokenizer.lcut("本行经批准，本次派发现金红利后"))


def test_del_word_splits_word_but_keeps_single_character(tokenizer):
    tokenizer.add_word("青禾科技")
    tokenizer.del_word("程序员")
    tokenizer.del_word("的")
    assert tokenizer.lcut(TEXT)[:4] == ["青禾科技", "的", "程序", "员"]


def test_del_word_keeps_numbers_and_english_words_whole(tokenizer):
    for word in ("Python", "2024", "the"):
        tokenizer.del_word(word)
    assert tokenizer.lcut("Python和2024 the") == ["Python", "和", "2024", " ", "the"]


def test_suggest_freq_without_tune_only_returns_count(tokenizer):
    assert tokenizer.suggest_freq("的程") > tokenizer.suggest_freq(("程", "序员")) == 0
    assert tokenizer.lcut(TEXT) == segmenter.cut(TEXT)


def test_suggest_freq_with_tune_merges_word_and_splits_parts(tokenizer):
    tokenizer.suggest_freq("青禾科技", True)
    tokenizer.suggest_freq(("程", "序员"), tune=True)
    assert tokenizer.lcut(TEXT)[:4] == ["青禾科技", "的", "程", "序员"]


def test_get_freq_orders_words_by_frequency():
    common, medium, rare = map(jieba.get_FREQ, ["的", "我们", "程序员"])
    assert jieba.dt.total > common > medium > rare > 0


def test_get_freq_returns_default_for_unknown_word():
    assert (jieba.get_FREQ("的程"), jieba.get_FREQ("的程", 7)) == (None, 7)


@pytest.mark.parametrize(
    "make_argument",
    [
        str,
        Path,
        lambda path: io.BytesIO(path.read_bytes()),
        lambda path: io.StringIO(path.read_text("utf-8")),
    ],
    ids=["str", "path", "binary file", "text file"],
)
def test_load_userdict_adds_words_and_logs_invalid_line(tokenizer, tmp_path, make_argument, caplog):
    path = tmp_path / "words.txt"
    contents = '青禾科技 3 nt\n["a"]\n\nBlue Harbor 20\n程序员 0\n'
    path.write_text(contents, "utf-8-sig", newline="\r\n")
    tokenizer.load_userdict(make_argument(path))
    pairs = posseg.POSTokenizer(tokenizer).lcut("Blue Harbor" + TEXT)
    assert [word for word, _ in pairs[:4]] == ["Blue Harbor", "青禾科技", "的", "程序"]
    assert pairs[1].flag == "nt"
    assert "line 2" in caplog.text


def test_initialize_replaces_main_dictionary(working_directory):
    (working_directory / "a.txt").write_text("青禾科技 3 n\n的 9 uj\n", "utf-8")
    (working_directory / "b.txt").write_text("在研究 3 v\n", "utf-8")
    tokenizer = jieba.Tokenizer("a.txt")
    assert tokenizer.lcut(TEXT)[0] == "青禾科技"
    tokenizer.initialize("b.txt")
    assert {"青禾科技", "在研究"} & set(tokenizer.lcut(TEXT)) == {"在研究"}
    assert (tokenizer.initialized, tokenizer.dictionary) == (True, str(working_directory / "b.txt"))


def test_set_dictionary_raises_for_missing_file(tokenizer, tmp_path):
    with pytest.raises(FileNotFoundError):
        tokenizer.set_dictionary(tmp_path / "missing.txt")


def test_get_dict_file_lists_model_words_with_counts_and_tags():
    rows = [line.decode().split() for line in jieba.get_dict_file()]
    assert ["北京", str(jieba.get_FREQ("北京")), "ns"] in rows
    assert {len(row) for row in rows} == {3}


@pytest.mark.parametrize("method_name", ["lcut", "cut", "tokenize", "cut_for_search", "add_word"])
def test_method_call_sets_initialized(tokenizer, method_name):
    assert tokenizer.initialized is False
    getattr(tokenizer, method_name)(TEXT)
    assert tokenizer.initialized is True


def test_set_log_level_sets_level_of_default_logger():
    original_level = jieba.default_logger.level
    try:
        jieba.setLogLevel(jieba.logging.ERROR)
        assert jieba.default_logger.level == logging.ERROR
    finally:
        jieba.setLogLevel(original_level)


def test_log_console_is_not_attached_and_can_be_removed():
    assert jieba.default_logger.handlers == []
    jieba.default_logger.removeHandler(jieba.log_console)


def test_bound_methods_can_be_copied_and_pickled(tokenizer):
    tokenizer.add_word("青禾科技")
    for lcut in (tokenizer.lcut, posseg.POSTokenizer(tokenizer).lcut):
        for clone in (copy.deepcopy(lcut), pickle.loads(pickle.dumps(lcut))):
            assert clone(TEXT) == lcut(TEXT)
