"""`hmmseg cut` on plain text, in each output format."""

import json
import subprocess

import pytest
from helpers import HMMSEG_COMMAND, get_cli_error, get_cli_output, run_cli

pytestmark = pytest.mark.usefixtures("working_directory")

LINE = "我是电视台的程序员\n"
SEGMENTED_LINE = "我 是 电视台 的 程序员\n"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def send_line(process, line):
    process.stdin.write(line.encode())
    process.stdin.flush()


def test_cut_writes_one_line_per_input_line(working_directory):
    (working_directory / "a.txt").write_bytes("我们  a\r\n\r\n \n程序员".encode("gbk"))
    output = get_cli_output("cut", "a.txt", "-", stdin=LINE)
    assert output == "我们 a\n\n\n程序员\n" + SEGMENTED_LINE


def test_cut_preserves_line_order_with_threads(working_directory):
    text = "".join(f"{index} {LINE}" for index in range(50_000))
    get_cli_output("cut", "-j", "4", "-o", "out.txt", stdin=text)
    assert (working_directory / "out.txt").read_text("utf-8") == text.replace(LINE, SEGMENTED_LINE)


def test_cut_bmes_format():
    output = get_cli_output("cut", "--format", "bmes", stdin="的 程序员\n\n")
    assert output == "的\tS\n程\tB\n序\tM\n员\tE\n\n\n"


def test_cut_jsonl_format_escapes_line_separator():
    [line] = get_cli_output("cut", "--format", "jsonl", stdin='"\u2028程序员').splitlines()
    assert json.loads(line) == {"tokens": [['"', 0, 1], ["\u2028", 1, 2], ["程序员", 2, 5]]}


def test_cut_conllu_format():
    output = get_cli_output("cut", "--format", "conllu", stdin="我爱 Go。\n\n好\n")
    assert output.splitlines()[:6] == [
        "# text = 我爱 Go。",
        "1\t我\t_\tPRON\tr\t_\t_\t_\t_\tSpaceAfter=No",
        "2\t爱\t_\tVERB\tv\t_\t_\t_\t_\t_",
        "3\tGo\t_\tX\teng\t_\t_\t_\t_\tSpaceAfter=No",
        "4\t。\t_\tPUNCT\tx\t_\t_\t_\t_\t_",
        "",
    ]


def test_cut_conllu_format_without_tagger_has_empty_tags(model):
    model.save("plain.json")
    output = get_cli_output("cut", "--format", "conllu", "-m", "plain.json", stdin="我")
    assert output == "# text = 我\n1\t我" + "\t_" * 8 + "\n\n"


def test_cut_search_adds_word_parts():
    assert {"电视", "电视台"} <= set(get_cli_output("cut", "--search", stdin=LINE).split())


def test_cut_all_lists_overlapping_words():
    assert get_cli_output("cut", "--all", stdin="研究生命") == "研究 研究生 生命\n"
    assert '["生命",2,4]' in get_cli_output("cut", "--all", "--format", "jsonl", stdin="研究生命")


def test_cut_threshold_of_one_keeps_only_forced_boundaries():
    assert get_cli_output("cut", "--threshold", "1", stdin="我是 你的，a") == "我是 你的 ， a\n"


def test_cut_probabilities_match_library(bundled):
    text = "研究生命"
    record = json.loads(get_cli_output("cut", "--probabilities", "--nbest", "2", stdin=text))
    assert record["tokens"] == list(map(list, bundled.word_probabilities(text)))
    assert record["boundaries"] == pytest.approx(bundled.boundary_probabilities(text), abs=1e-6)
    assert record["log_likelihood"] == bundled.log_likelihood(text)
    assert record["nbest"] == [segmentation._asdict() for segmentation in bundled.nbest(text, 2)]


def test_cut_tags_include_user_tags(working_directory):
    (working_directory / "words.txt").write_text("青禾科技 nt\n", "utf-8")
    output = get_cli_output("cut", "--tags", "-u", "words.txt", stdin="青禾科技的 App\n\n")
    assert output == "青禾科技/nt 的/uj App/eng\n\n"


def test_cut_tags_in_jsonl_format():
    record = json.loads(get_cli_output("cut", "--tags", "--format", "jsonl", stdin="我 爱"))
    assert record == {"tokens": [["我", 0, 1, "r"], [" ", 1, 2, "x"], ["爱", 2, 3, "v"]]}


def test_cut_tags_with_stop_words():
    output = get_cli_output("cut", "--tags", "--stop-words", "bundled", stdin="他的帮助")
    assert output == "帮助/vn\n"


def test_cut_tags_require_tagger(model):
    model.save("plain.json")
    message = get_cli_error("cut", "--tags", "-m", "plain.json")
    assert "plain.json: has no part-of-speech tags" in message


@pytest.mark.parametrize(
    "options",
    [
        "--all --search",
        "--all --nbest 2",
        "--all --format bmes",
        "--nbest 2 --format text",
        "--field t --format conllu",
        "--tags --search",
        "--tags --all",
        "--tags --nbest 2",
        "--tags --format bmes",
    ],
)
def test_cut_rejects_conflicting_options(options):
    assert run_cli("cut", *options.split()).returncode == 2


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_cut_answers_each_line_as_coprocess(jobs):
    exchanges = [("a\n", "a\n")] + [(LINE, SEGMENTED_LINE)] * 4
    with subprocess.Popen([*HMMSEG_COMMAND, "cut", "-j", jobs], **PIPES) as process:
        for line, expected in exchanges:
            send_line(process, line)
            assert process.stdout.readline().decode() == expected


def test_cut_coprocess_exits_on_bad_record():
    with subprocess.Popen([*HMMSEG_COMMAND, "cut", "-j", "3", "--field", "a"], **PIPES) as process:
        for _ in range(3):
            send_line(process, '{"a":"b"}\n')
            process.stdout.readline()
        send_line(process, "invalid\n")
        assert process.wait(timeout=60) == 1
        assert b"line 4" in process.stderr.read()


@pytest.mark.parametrize("name", ["out.jsonl", "out.conllu", "out.html"])
def test_cut_rejects_output_suffix_of_another_format(name, working_directory):
    assert name in get_cli_error("cut", "-o", name, stdin="你好")
    assert not (working_directory / name).exists()
