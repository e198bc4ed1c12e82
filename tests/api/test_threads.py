import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import segmenter
from segmenter import Segmenter

THREAD_COUNT = 4


@pytest.mark.parametrize("has_vocabulary", [True, False])
def test_segmenter_is_thread_safe_from_first_use(sentences, has_vocabulary):
    texts = [*map("".join, sentences), "".join(map("".join, sentences)) * 20]
    model = None if has_vocabulary else segmenter.train_unsupervised(texts, iterations=1)
    method_names = ["cut_for_search", "cut", "tokenize", "keywords", "word_probabilities"]
    method_names += ["tag"] * has_vocabulary

    def collect_results(custom):
        return [getattr(custom, name)(text) for text in texts for name in method_names]

    def run_worker(_):
        barrier.wait()
        return [collect_results(shared) for _ in range(5)]

    shared, barrier = Segmenter(model, user_words=["的程"]), threading.Barrier(THREAD_COUNT)
    expected = collect_results(Segmenter(model, user_words=["的程"]))
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        assert list(pool.map(run_worker, range(THREAD_COUNT))) == [[expected] * 5] * THREAD_COUNT


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="Python has a GIL")
def test_importing_modules_keeps_gil_disabled():
    code = """import importlib, pkgutil, sys, segmenter
for module in pkgutil.walk_packages(segmenter.__path__, "segmenter."):
    if module.name.endswith("_kernel") or ".cli." in module.name:
        importlib.import_module(module.name)
import charset_normalizer, python_calamine
sys.exit(sys._is_gil_enabled())"""
    subprocess.run([sys.executable, "-W", "error", "-c", code], check=True)
