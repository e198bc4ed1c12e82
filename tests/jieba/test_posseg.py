"""The adapter's `posseg`."""

import segmenter.jieba as jieba
from segmenter.jieba.posseg import POSTokenizer, pair


def test_word_tag_tab_has_user_and_model_tags():
    tagger = POSTokenizer()
    tagger.add_word("青禾科技", tag="nt")
    words = ["青禾科技", "北京", "程序员", "非常", "的程"]
    assert list(map(tagger.word_tag_tab.get, words)) == ["nt", "ns", "n", "d", None]


def test_word_tag_tab_assignment_overrides_model_tag():
    tagger = POSTokenizer()
    tagger.word_tag_tab["程序员"] = "job"
    assert tagger.lcut("程序员") == [pair("程序员", "job")]


def test_cut_uses_tags_of_main_dictionary(working_directory):
    (working_directory / "main.txt").write_text("青禾科技 3 brand\n的 9 de\n晓 9 v\n", "utf-8")
    initialized_tagger = POSTokenizer()
    initialized_tagger.initialize("main.txt")
    expected = "青禾科技/brand 的/de 王晓萌/nr"
    for tagger in (initialized_tagger, POSTokenizer(jieba.Tokenizer("main.txt"))):
        assert " ".join(map(str, tagger.cut("青禾科技的王晓萌"))) == expected


def test_pair_unpacks_and_formats_as_in_jieba():
    word, flag = book = pair("书", "n")
    assert (word, flag, str(book), repr(book)) == ("书", "n", "书/n", "pair('书', 'n')")
    assert book.encode("gbk") == "书/n".encode("gbk")


def test_pair_is_hashable_and_sorts_by_word():
    pairs = {pair("书", "n"), pair("书", "n"), pair("一", "m")}
    assert sorted(pairs) == [pair("一", "m"), pair("书", "n")]
