"""The adapter's mutable `Dictionary`, and the segmenters that it builds."""

import copy
import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import any_text
from hypothesis import example, given
from hypothesis import strategies as st

import segmenter
import segmenter.jieba as jieba
from segmenter import Segmenter
from segmenter.jieba import dictionary

TEXT = "青禾科技的程序员在研究人工智能"
VARIANT_CHARS = "我们們研究个個AＡ \u3000"  # both scripts and both widths
SWAP_VARIANTS = str.maketrans("们們个個AＡ", "們们個个ＡA")
WORD_STRATEGY = st.text(VARIANT_CHARS, min_size=2, max_size=3)
# With this many words, a few per-text segmenters cost less than rebuilding the full one.
FILLER_WORDS = [f"无关{index}" for index in range(500)]


@pytest.fixture
def tokenizer():
    return jieba.Tokenizer()


@pytest.fixture
def recorded_user_words(monkeypatch):
    """Return a list that receives the word counts of each segmenter that the adapter builds."""
    recorded = []

    def build_and_record(model, user_words, **options):
        recorded.append({word: entry.count for word, entry in user_words.items()})
        return Segmenter(model, user_words=user_words, **options)

    monkeypatch.setattr(dictionary, "Segmenter", build_and_record)
    return recorded


@given(st.lists(st.tuples(WORD_STRATEGY, st.sampled_from([0, 1, 10**6])), max_size=5), st.data())
def test_per_text_segmenter_matches_full_segmenter(entries, data):
    tokenizer = jieba.Tokenizer()
    for word in FILLER_WORDS:
        tokenizer.add_word(word)
    for word, count in entries:
        tokenizer.add_word(word, count)
        fragments = st.sampled_from([word, word.translate(SWAP_VARIANTS), *VARIANT_CHARS])
        text = "".join(data.draw(st.lists(fragments, max_size=6)))
        full_tokenizer = copy.deepcopy(tokenizer)
        full_tokenizer.initialize()
        assert tokenizer.lcut(text) == full_tokenizer.lcut(text)
        assert tokenizer.words.whole is None


def test_per_text_segmenter_gets_words_in_either_script_and_width(tokenizer, recorded_user_words):
    for word in [*FILLER_WORDS, "苔藓样变", "苔蘚樣變", "Ｘ光片"]:
        tokenizer.add_word(word)
    tokenizer.lcut("苔蘚样变的X光片")
    assert recorded_user_words == [{"苔藓样变": 1, "苔蘚樣變": 1, "Ｘ光片": 1}]


def test_full_segmenter_gets_counts_and_tags(tokenizer, recorded_user_words):
    tokenizer.add_word("现金红利", 10**6, "n")
    tokenizer.add_word("台中")
    tokenizer.load_userdict(io.StringIO("本行 5000 r\n云岭\n现金红利\n很香 0\n"))
    tokenizer.initialize()
    [user_words] = recorded_user_words
    assert user_words == {"现金红利": 10**6, "台中": 1, "本行": 5000, "云岭": 1, "很香": 0}
    assert tokenizer.words.whole.tag_words(["现金红利", "本行"]) == [
        ("现金红利", "n"),
        ("本行", "r"),
    ]


def test_suggest_freq_count_exceeds_every_known_word(tokenizer, recorded_user_words):
    count = tokenizer.suggest_freq("本行", True)
    tokenizer.suggest_freq(("今天", "天气"), True)
    tokenizer.initialize()
    assert recorded_user_words == [{"本行": count, "今天": 1, "天气": 1, "今天天气": 0}]
    max_known_count = max(freq for word, freq in jieba.Tokenizer().FREQ.items() if len(word) > 1)
    assert tokenizer.FREQ["本行"] == count > 10 * max_known_count


def test_freq_returns_model_count_for_user_word_without_count(tokenizer):
    tokenizer.add_word("今天")
    assert tokenizer.FREQ["今天"] == jieba.get_FREQ("今天") > 1


def test_freq_assignment_and_deletion_change_segmentation(tokenizer):
    tokenizer.lcut(TEXT)
    tokenizer.FREQ["青禾科技"] = 50
    assert tokenizer.lcut(TEXT)[0] == "青禾科技"
    assert len(tokenizer.FREQ) == len(list(jieba.Tokenizer().FREQ)) + 1
    del tokenizer.FREQ["青禾科技"]
    assert tokenizer.lcut(TEXT) == segmenter.cut(TEXT)


@given(st.lists(st.tuples(any_text, st.sampled_from(["", "\n", "\r\n"]), st.integers(-1, 2))))
@example([("了", "\n", 0), ("程序", "\n", 0), ("程序", "", 1)])
def test_accepted_words_never_break_later_segmentation(entries):
    tokenizer = jieba.Tokenizer()
    for word, line_ending, count in entries:
        tokenizer.add_word(word + line_ending, count)
    tokenizer.initialize()
    assert "".join(tokenizer.lcut(TEXT)) == TEXT


def test_alternating_add_word_and_lcut_takes_linear_work(tokenizer, recorded_user_words):
    word_count = 3000
    for index in range(word_count):
        tokenizer.add_word(f"第{index}新词")
        assert tokenizer.lcut(f"是第{index}新词") == ["是", f"第{index}新词"]
    assert sum(map(len, recorded_user_words)) < 3 * word_count
    # Without further changes, the full segmenter is built once and then reused.
    for _ in range(1000):
        tokenizer.lcut(TEXT)
    sizes = list(map(len, recorded_user_words))
    assert sizes.count(word_count) == 1
    assert sizes[-1] == word_count


def test_add_word_and_lcut_are_thread_safe(tokenizer):
    def add_and_cut(word):
        tokenizer.add_word(word)
        return tokenizer.lcut(word)

    words = [f"第{index}新词" for index in range(500)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(add_and_cut, words)) == [[word] for word in words]


def test_latest_spelling_decides_whether_word_is_blocked(tokenizer):
    tokenizer.add_word("程序員")
    tokenizer.del_word("程序员")
    assert tokenizer.lcut("程序員") == ["程序", "員"]
    tokenizer.add_word("\ufeff程序員 ")
    assert tokenizer.lcut("程序员") == ["程序员"]


def test_assigning_freq_replaces_words(tokenizer):
    tokenizer.add_word("员在研")
    tokenizer.FREQ = {"青": 0, "青禾": 0, "青禾科": 0, "青禾科技": 50, "人工智能": 0}
    assert tokenizer.lcut(TEXT) == ["青禾科技", "的", "程序员", "在", "研究", "人工", "智能"]
    assert tokenizer.lcut("青禾") == ["青禾"]
    assert (tokenizer.FREQ["青禾科技"], tokenizer.FREQ.get("员在研")) == (50, None)


@pytest.mark.parametrize("save", [lambda freq: freq, lambda freq: freq.copy()])
def test_assigning_saved_freq_restores_words(tokenizer, save):
    tokenizer.add_word("青禾科技", 50, "nt")
    tokenizer.del_word("程序员")
    expected = tokenizer.lcut(TEXT)
    saved = save(tokenizer.FREQ)
    tokenizer.FREQ = {}
    assert tokenizer.lcut(TEXT) == segmenter.cut(TEXT)
    tokenizer.FREQ = saved
    assert tokenizer.lcut(TEXT) == expected
    assert tokenizer.words.own == {"青禾科技": 50, "程序员": 0}
    assert tokenizer.user_word_tag_tab == {"青禾科技": "nt"}


def test_total_is_assignable_and_grows_with_add_word(tokenizer):
    tokenizer.total = 1000
    tokenizer.add_word("青禾科技", 50)
    tokenizer.FREQ["云岭"] = 7
    tokenizer.total += 7
    assert tokenizer.total == copy.deepcopy(tokenizer).total == 1057


def test_total_is_computed_for_pickle_without_it(tokenizer):
    tokenizer.add_word("青禾科技", 50)
    del tokenizer.total
    assert copy.deepcopy(tokenizer).total == 60_000_050
