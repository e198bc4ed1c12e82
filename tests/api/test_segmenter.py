import copy
import gc
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest
from helpers import any_text
from hypothesis import given, settings
from hypothesis import strategies as st

import segmenter
from segmenter import InputError, ModelError, Segmenter, Token

TEXT = "他是电视台的程序员，在研究生命的起源。"


@given(any_text)
@settings(max_examples=500)
def test_tokens_concatenate_to_text(bundled, text):
    words, tokens = bundled.cut(text), bundled.tokenize(text)
    assert "".join(words) == text
    assert all(word.isspace() or word.split() == [word] for word in words)
    assert [token.word for token in tokens] == [text[a:b] for _, a, b in tokens] == words


@given(st.lists(any_text, max_size=6), st.booleans())
def test_batch_methods_equal_single_calls(texts, search):
    custom = Segmenter(user_words=["的\n", "\n我", " "], patterns=["^我."], blocked_words=["研究"])
    tokens = [custom.tokenize(text, search=search) for text in texts]
    assert custom.tokenize_batch(texts, search=search) == tokens
    words = [[token.word for token in line] for line in tokens]
    assert custom.cut_batch(iter(texts), search=search) == words
    lines = "\n".join(texts).split("\n")
    joined = map("|".join, custom.cut_batch(lines, search=search))
    assert custom.cut_joined("\n".join(texts), "|", search=search) == "\n".join(joined)


@given(any_text, any_text)
def test_cut_decodes_each_side_of_whitespace_independently(bundled, left, right):
    expected = [*bundled.cut(left + "我"), " ", *bundled.cut("的" + right)]
    assert bundled.cut(left + "我 的" + right) == expected


def test_cut_joined_does_not_reuse_stale_arguments(bundled):
    for _ in range(2):
        assert bundled.cut_joined("人工智能好") == "人工智能 好"
        assert bundled.cut_joined("人工智能好", "|") == "人工智能|好"
        assert bundled.cut_joined("人工智能好", "|", tags=True) == "人工智能/n|好/a"
        assert bundled.cut_joined("人工智能好", "|", search=True) == "人工|人工智能|智能|好"


def test_bundled_model_follows_segmentation_standard():
    assert segmenter.cut("我是电视台的程序员") == ["我", "是", "电视台", "的", "程序员"]
    assert segmenter.cut("我是電視台的程序員") == ["我", "是", "電視台", "的", "程序員"]
    assert "和尚" not in segmenter.cut("结婚的和尚未结婚的")
    assert {"陈晓岚", "第二十七"} <= set(segmenter.cut("陈晓岚说，这是第二十七届。"))


def test_cut_batch_lists_are_tracked_by_gc(bundled):
    assert all(map(gc.is_tracked, bundled.cut_batch([TEXT] * 10_000, jobs=2)))


def test_tokenize_returns_standard_named_tuples():
    token = segmenter.tokenize("，程序员")[1]
    assert token == ("程序员", 1, 4) == pickle.loads(pickle.dumps(token))
    assert type(token) is Token
    assert hash(token) == hash(("程序员", 1, 4))
    assert token._asdict() == {"word": "程序员", "start": 1, "end": 4}


def test_tokenize_does_not_leak_references_to_token_type():
    gc.collect()  # without a GIL, this merges the per-thread reference counts of types
    references = sys.getrefcount(Token)
    segmenter.tokenize(TEXT * 100)
    gc.collect()
    assert sys.getrefcount(Token) == references


def test_cut_handles_ten_million_characters_without_punctuation(bundled):
    words = bundled.cut("我们研究生命的起源和" * 1_000_000)
    assert words == ["我们", "研究", "生命", "的", "起源", "和"] * 1_000_000


@pytest.mark.parametrize("order", [1, 2, 3])
def test_unseen_characters_do_not_affect_adjacent_words(sentences, order):
    words = Segmenter(segmenter.train(sentences, order)).cut("我们的龘靐在公园")
    assert words == ["我们", "的", "龘靐", "在", "公园"]


def test_model_supports_more_than_65536_symbols():
    han = [
        chr(c) for c in [*range(0x4E00, 0x9FA0), *range(0x20000, 0x2A6D0), *range(0x30000, 0x31340)]
    ]
    lines = [
        ["".join(han[i : i + 3]), han[i + 3], "".join(han[i + 4 : i + 6])]
        for i in range(0, len(han) - 6, 6)
    ]
    model = segmenter.train(lines)
    assert len(model.counts.emission.keys) > 65536
    assert Segmenter(model).cut_batch(map("".join, lines[-500:])) == lines[-500:]


@pytest.mark.parametrize(
    ("value", "remedy"),
    [(None, "fillna"), (float("nan"), "fillna"), (b"x", "decode"), ([], "cut_batch")],
)
def test_non_str_text_raises_type_error_with_remedy(bundled, value, remedy):
    for call in (bundled, bundled.tokenize, bundled.nbest, lambda v: bundled.cut_batch(["a", v])):
        with pytest.raises(TypeError, match=remedy):
            call(value)


def test_cut_batch_rejects_single_str(bundled):
    with pytest.raises(TypeError, match="not one str"):
        bundled.cut_batch(TEXT)


def test_cut_batch_rejects_zero_jobs(bundled):
    with pytest.raises(InputError, match="jobs"):
        bundled.cut_batch([TEXT], jobs=0)


def test_user_words_rejects_single_str():
    with pytest.raises(TypeError, match="list"):
        Segmenter(user_words="words.txt")


def test_segmenter_rejects_model_of_wrong_type():
    with pytest.raises(TypeError, match="Model or a path"):
        Segmenter(3)


def test_segmenter_is_immutable(bundled):
    with pytest.raises(AttributeError, match="immutable"):
        bundled.model = None


def test_methods_accept_str_subclasses(bundled):
    texts = np.array([TEXT])
    assert bundled.cut_batch(texts) == [bundled(texts[0])] == [bundled.cut(TEXT)]
    assert bundled.nbest(texts[0], 1)[0].words == bundled.cut(TEXT)
    assert Segmenter(user_words=np.array(["台的", "的起源"])).cut(TEXT).count("的起源") == 1


def test_threaded_results_equal_serial_results():
    custom = Segmenter(user_words=["的程"])
    texts = [TEXT[n % 7 :] * (1 if n % 10 else 400) + str(n) for n in range(400)]

    def segment_text(text):
        return custom.tokenize(text), custom.cut_for_search(text)

    with ThreadPoolExecutor(8) as pool:
        threaded = list(pool.map(segment_text, texts))
    assert threaded == list(map(segment_text, texts))
    assert custom.cut_batch(texts, jobs=8) == custom.cut_batch(texts)


def test_cut_releases_gil_for_long_text(bundled):
    """With a long switch interval, this thread resumes early only if the GIL is released."""
    finished = threading.Event()
    text = TEXT * 200_000
    worker = threading.Thread(target=lambda: (bundled.cut(text), finished.set()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        worker.start()
        assert not finished.is_set()
    finally:
        worker.join()
        sys.setswitchinterval(interval)


def test_pickle_contains_model_and_is_deterministic(model, working_directory):
    model.save("model.json")
    custom = Segmenter("model.json", user_words=["的程"], patterns=["起."], drop_punctuation=True)
    before = pickle.dumps(custom)
    words = custom.cut(TEXT)
    custom.cut_for_search(TEXT), custom.log_likelihood(TEXT)
    (working_directory / "model.json").unlink()
    assert pickle.dumps(custom) == before == pickle.dumps(pickle.loads(before))
    assert pickle.loads(before).cut(TEXT) == words
    assert copy.deepcopy(custom) is custom


def test_pickle_bytes_depend_only_on_model_and_options(sentences):
    code = "import pickle, segmenter as s; m = s.train(['我 爱 你', '你 好']);"
    code += "print(pickle.dumps(s.Segmenter(m, user_words={'甲乙', '丙丁', 'ab'})).hex())"
    options = {"user_words": ["丙丁", "ab", "甲乙"]}
    subprocess_pickle = bytes.fromhex(
        subprocess.check_output([sys.executable, "-c", code], text=True)
    )
    assert (
        pickle.dumps(Segmenter(segmenter.train(["我 爱 你", "你 好"]), **options))
        == subprocess_pickle
    )
    assert pickle.dumps(Segmenter(segmenter.train(sentences), **options)) != subprocess_pickle


def test_pickle_contains_bundled_model(bundled, working_directory):
    """The pickle must segment identically in a release that bundles a different model."""
    model = segmenter.train([list(TEXT)])
    model.save("later.json.gz")
    (working_directory / "stored.pickle").write_bytes(pickle.dumps(bundled))
    code = "import pathlib, pickle, segmenter, segmenter.model.source as source;"
    code += "source.MODEL_PATH = pathlib.Path('later.json.gz');"
    code += f"assert segmenter.Segmenter().fingerprint != {bundled.fingerprint!r};"
    code += f"print(ascii(pickle.load(open('stored.pickle', 'rb')).cut({TEXT!a})))"
    words = subprocess.check_output([sys.executable, "-c", code], text=True).strip()
    assert words == ascii(bundled.cut(TEXT)) != ascii(Segmenter(model).cut(TEXT))


def test_pool_task_pickle_omits_bundled_model(bundled):
    ForkingPickler.dumps(bundled)  # the first task may carry it
    task = bytes(ForkingPickler.dumps(bundled))
    assert len(task) < 1000 < 1_000_000 < len(pickle.dumps(bundled))
    assert pickle.loads(task).cut(TEXT) == bundled.cut(TEXT)
    with pytest.raises(ModelError, match="same version"):
        pickle.loads(task.replace(bundled.fingerprint.encode(), b"0" * 64))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_segmenter_works_in_worker_processes(model, method):
    custom = Segmenter(model, user_words=["的程"])
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(custom, [TEXT] * 4) == [custom.cut(TEXT)] * 4


def test_cut_prints_nothing_and_does_not_import_numpy(bundled, working_directory):
    code = "import sys, segmenter; segmenter.cut('你好'); assert 'numpy' not in sys.modules;"
    code += "from segmenter import *"
    result = subprocess.run([sys.executable, "-W", "error", "-c", code], capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_uninitialized_segmenter_raises_type_error():
    class Uninitialized(Segmenter):
        def __init__(self):
            pass

    for name in ("cut", "cut_all", "cut_for_search", "tokenize", "tag", "cut_joined"):
        with pytest.raises(TypeError, match="__init__"):
            getattr(Uninitialized(), name)(TEXT)


def test_str_subclass_with_wrong_len_is_handled_safely(bundled):
    class WrongLength(str):
        def __len__(self):
            return 10**7

    word = WrongLength("研究")
    assert bundled.tag_words([word]) == bundled.tag_words(["研究"])
    assert bundled.cut_batch([word]) == [["研究"]]
    assert bundled.with_words({word: "TERM"}).tag("研究") == [("研究", "TERM")]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_during_lazy_import_does_not_deadlock():
    code = """import os, signal, sys, threading, segmenter
segmenter.cut("好")
import_started = threading.Event()
def delay_import(event, arguments):
    if event == "import" and arguments[0] == "segmenter.tagging.loader":
        import_started.set()
        threading.Event().wait(0.3)
sys.addaudithook(delay_import)
threading.Thread(target=segmenter.tag, args=["好"]).start()
import_started.wait()
if not os.fork():
    signal.alarm(60)
    os._exit(len(segmenter.tag("你好")) != 1)
sys.exit(os.wait()[1] != 0)"""
    assert subprocess.run([sys.executable, "-W", "ignore", "-c", code]).returncode == 0


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
def test_nbest_is_interrupted_by_signal(bundled):
    """The handler can run during the call only if the kernel checks for signals."""
    frames = []

    def raise_interrupt(_number, frame):
        frames.append(frame.f_code.co_name)
        if frames[-1] == "find_best_paths":
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, raise_interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt) as raised:
            bundled.nbest(TEXT * 5, 100_000)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert "_check_signals" in "".join(entry.name for entry in raised.traceback)
