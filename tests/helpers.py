"""Test data, model builders and command runners that several test directories share."""

import contextlib
import csv
import dataclasses
import itertools
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from hypothesis import strategies as st

import segmenter
from segmenter.cli import hmmseg
from segmenter.model.ngrams import Sparse
from segmenter.model.vocabulary import Vocabulary
from segmenter.native.constants_kernel import (
    FORCED_BOUNDARY,
    FORCED_SUBWORD_BOUNDARY,
    TRANSITION_COUNT,
    UNCONSTRAINED,
)

ROOT = Path(__file__).parent.parent
SAMPLE_CORPUS = ROOT / "corpora/sample.txt"
HMMSEG_COMMAND = [sys.executable, "-m", "segmenter"]
_SUBPROCESS_TIMEOUT_SECONDS = 120

TAGGED_SENTENCES = [
    "他/r 在/d 研究/v 。/w",
    "这/r 项/q 研究/n 很/d 好/a 。/w",
    "他/r 研究/v 这/r 朵/q 花/n",
    "他/r 在/v 公园/n",
    "他/r 花/v 钱/n 。/w",
]
# X and Y are placeholders for a word or a person's name.
SENTENCE_TEMPLATES = [
    "X看了他一眼。",
    "我们都喜欢X。",
    "老师问X去哪里。",
    "这是X的东西。",
    "昨天X也来了。",
    "她和X是朋友。",
    "只有X知道答案。",
    "大家对X很满意。",
]
_STORY_TEMPLATES = [
    *SENTENCE_TEMPLATES,
    "X道：“不必多说。”",
    "X笑道：“你又来了。”",
    "只见X走了进来。",
    "X听了，便问Y。",
    "X和Y一同上山。",
    "X忙叫Y坐下。",
    "当下X对Y说了一遍。",
    "那日X正在屋里喝茶。",
]
CHINESE_CHARS = "我们的研究生命起源在公园很好天气"
EDGE_CASE_STRINGS = [
    *CHINESE_CHARS,
    *"aZé1１_.,:-/@+#%'&()，。…·",
    *" \t\n\u3000\x00\ud800\udfff\U0010ffff𫟼😄👩🏽🇨🇳\u200d\ufe0f\u0301\u20e3\u0600さ한\u1161",
    *["http://", "www.", "::", "2031", "com"],
]
chinese_text = st.text(CHINESE_CHARS, max_size=9)
any_text = st.text() | st.lists(st.sampled_from(EDGE_CASE_STRINGS), max_size=40).map("".join)


def run_cli(*arguments, stdin=b""):
    """Run `hmmseg` in this process, and return a `CompletedProcess` with its output as text.

    `stdin` is bytes, or a string to encode as UTF-8. An unexpected exception propagates.

    The standard streams are temporary files, because the command needs their file descriptors,
    which click's `CliRunner` does not provide.
    """
    arguments = [str(argument) for argument in arguments]
    with tempfile.TemporaryDirectory() as directory:
        stdin_path = Path(directory, "stdin")
        stdout_path = Path(directory, "stdout")
        stderr_path = Path(directory, "stderr")
        stdin_path.write_bytes(_to_bytes(stdin))
        with _redirect_standard_streams(stdin_path, stdout_path, stderr_path):
            returncode = _invoke_command(arguments)
        stdout = stdout_path.read_bytes().decode()
        stderr = stderr_path.read_bytes().decode()
    return subprocess.CompletedProcess(arguments, returncode, stdout, stderr)


def run_cli_subprocess(*arguments, stdin=b"", **process_options):
    """Run `hmmseg` in a new process, and return a `CompletedProcess` with its output as text.

    This is slower than `run_cli`. Use it only to test signals, pipes, encodings, the environment
    and start-up imports. `process_options`, such as `env`, are passed to `subprocess.run`.
    """
    result = subprocess.run(
        [*HMMSEG_COMMAND, *map(str, arguments)],
        input=_to_bytes(stdin),
        capture_output=True,
        timeout=_SUBPROCESS_TIMEOUT_SECONDS,
        **process_options,
    )
    result.stdout = result.stdout.decode()
    result.stderr = result.stderr.decode()
    return result


def get_cli_output(*arguments, stdin=b"", **process_options):
    """Run `hmmseg`, assert that it succeeds without a warning, and return its standard output.

    It runs in this process, unless `process_options` such as `env` require a subprocess.
    """
    run = run_cli_subprocess if process_options else run_cli
    result = run(*arguments, stdin=stdin, **process_options)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return result.stdout


def get_cli_error(*arguments, stdin=b"", **process_options):
    """Run `hmmseg`, assert that it exits with status 1, and return its one-line error message.

    It runs in this process, unless `process_options` such as `env` require a subprocess.
    """
    run = run_cli_subprocess if process_options else run_cli
    result = run(*arguments, stdin=stdin, **process_options)
    assert result.returncode == 1, result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def enumerate_segmentations(constraints):
    """Return every boolean boundary vector that `constraints`, one for each gap, allow."""
    allowed_values = []
    for constraint in constraints:
        if constraint == UNCONSTRAINED:
            allowed_values.append([False, True])
        else:
            allowed_values.append([constraint in (FORCED_BOUNDARY, FORCED_SUBWORD_BOUNDARY)])
    return [np.array(boundaries) for boundaries in itertools.product(*allowed_values)]


def replace_vocabulary(model, compounds=(), other_words=()):
    """Return `model` with only the given vocabulary words. Earlier words are more frequent."""
    words = [*compounds, *other_words]
    counts = {word: 2 ** (len(words) - index) for index, word in enumerate(words)}
    vocabulary = Vocabulary.from_counts(counts, model.fold, compounds)
    return dataclasses.replace(model, vocabulary=vocabulary)


def train_to_reproduce(*sentences):
    """Train a model that segments `sentences` as written, with | between their words."""
    return segmenter.train([sentence.split("|") for sentence in sentences] * 5, refine=True)


def randomize_weights(model, seed, scale):
    """Return `model` with random integer scores in [-scale, scale]; a small `scale` gives ties."""
    keys = model.compute_rows().keys
    scores = np.random.default_rng(seed).integers(-scale, scale + 1, (len(keys), TRANSITION_COUNT))
    return model.with_weights(Sparse(keys, scores.astype(float)), {}, hmm_weight=0.0)


def generate_story(names, line_count=400):
    """Return `line_count` reproducible sentences in which the people in `names` speak and act."""
    generator = random.Random(0)
    lines = []
    for _ in range(line_count):
        first_name, second_name = generator.sample(names, 2)
        template = generator.choice(_STORY_TEMPLATES)
        lines.append(template.replace("X", first_name).replace("Y", second_name))
    return lines


def _to_bytes(data):
    return data.encode() if isinstance(data, str) else data


@contextlib.contextmanager
def _redirect_standard_streams(stdin_path, stdout_path, stderr_path):
    """Redirect the standard streams to files, with the settings of `segmenter.cli.main`."""
    text_options = {"encoding": "utf-8", "errors": "backslashreplace", "newline": "\n"}
    with (
        stdin_path.open(encoding="utf-8") as stdin,
        stdout_path.open("w", **text_options) as stdout,
        stderr_path.open("w", **text_options) as stderr,
        mock.patch.multiple(sys, stdin=stdin, stdout=stdout, stderr=stderr),
    ):
        yield


def _invoke_command(arguments):
    """Run the `hmmseg` group as `python -m segmenter` would, and return its exit status.

    This bypasses `segmenter.cli.main`, whose signal and exit handlers would outlive the test.
    """
    argv = [str(Path(segmenter.__file__).with_name("__main__.py")), *arguments]
    field_size_limit = csv.field_size_limit()  # process-wide, and raised by --field
    try:
        with mock.patch.object(sys, "argv", argv):
            hmmseg.main(arguments, prog_name="hmmseg", windows_expand_args=False)
    except SystemExit as system_exit:
        return system_exit.code
    finally:
        csv.field_size_limit(field_size_limit)
    raise AssertionError("click must end every command with SystemExit")
