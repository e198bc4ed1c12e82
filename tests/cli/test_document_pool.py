"""Documents as input, and the worker processes that parse them."""

import multiprocessing
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest import mock

import pytest
from helpers import HMMSEG_COMMAND, get_cli_error, get_cli_output, run_cli

from segmenter import InputError
from segmenter.cli import document_pool

pytest.importorskip("selectolax")
pytestmark = pytest.mark.usefixtures("working_directory")


def write_pages(page_count, paragraph_count=1):
    for index in range(page_count):
        markup = "<p>房<b>间</b></p>" * (index + 1) * paragraph_count
        Path(f"{index}.html").write_text(markup, "utf-8")


def test_cut_outputs_one_line_for_each_paragraph():
    write_pages(2)
    assert get_cli_output("cut", "1.html") == "房间\n房间\n"


def test_worker_results_and_errors_keep_file_order(monkeypatch):
    monkeypatch.setattr(document_pool, "_MIN_POOL_BYTES", 0)
    write_pages(9)
    Path("3.pdf").write_bytes(b"not a PDF")
    Path("4.txt").write_text("房间", "utf-8")
    result = run_cli("count", ".", "--per-file", "--skip-bad-files", "-j", 2)
    expected = [f"{index}.html\t{index + 1}\t{index + 1}" for index in range(9)]
    assert result.stdout.splitlines()[1:] == sorted([*expected, "4.txt\t1\t1"])
    assert result.stderr.startswith("Skipped 3.pdf: is damaged")
    assert not multiprocessing.active_children()


def test_bad_document_is_error_by_default():
    write_pages(1)
    Path("a.docx").write_bytes(b"not an archive")
    message = get_cli_error("count", ".")
    assert "a.docx: is damaged" in message
    assert "--skip-bad-files" in message


def test_missing_library_is_not_skipped(monkeypatch):
    write_pages(1)
    monkeypatch.setitem(sys.modules, "selectolax.lexbor", None)
    assert "hmmseg[documents]" in get_cli_error("count", ".", "--skip-bad-files")


def test_adapt_parses_each_document_once():
    write_pages(2)
    load = mock.Mock(wraps=document_pool.load_paragraphs)
    with mock.patch.object(document_pool, "load_paragraphs", load):
        assert get_cli_output("count", ".", "--adapt") == "房间\t3\n"
    assert load.call_count == 2


def test_crashed_worker_is_reported():
    with pytest.raises(InputError, match="a worker process ended while reading 1 "):
        list(document_pool._map_in_processes(os._exit, [1], process_count=2))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX process groups")
def test_interrupt_ends_workers_without_traceback():
    write_pages(9, paragraph_count=3000)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [*HMMSEG_COMMAND, "cut", ".", "-j", "2"]
    # A test run in the background inherits an ignored SIGINT, and would pass that on.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, start_new_session=True, preexec_fn=restore_sigint, **streams
    ) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        # The workers inherit the pipes, so this returns only when they have ended too.
        _, stderr = process.communicate(timeout=60)
    assert (process.returncode, stderr.split()) == (1, [b"Aborted!"])
