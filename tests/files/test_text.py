import codecs
import gzip
import os
import tarfile
import zipfile

import pytest

from segmenter import InputError
from segmenter.files import text
from segmenter.files.text import TextFile, is_pipe_idle, read_available_bytes

LINES = ["plain", "", "我們今天在這裡學習中文，天氣很好。", " 第二行\x0c不在這裡斷開"]


@pytest.fixture(autouse=True)
def set_code_page(monkeypatch):
    """A function that sets the system code page. The initial one is not Chinese."""

    def set_encoding(name):
        monkeypatch.setattr("locale.getencoding", lambda: name)

    set_encoding("cp1252")
    return set_encoding


@pytest.fixture
def pipe():
    read_descriptor, write_descriptor = os.pipe()
    with os.fdopen(read_descriptor, "rb") as reader, os.fdopen(write_descriptor, "wb", 0) as writer:
        yield reader, writer


def read_lines(working_directory, data, encoding=None):
    (working_directory / "in.txt").write_bytes(data)
    return list(TextFile("in.txt", encoding))


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("has_final_newline", [True, False])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding",
    [
        "utf-8",
        "utf-8-sig",
        "utf-16",
        "utf-16-le",
        "utf-16-be",
        "utf-32",
        "utf-32-be",
        "gbk",
        "gb18030",
        "big5",
    ],
)
def test_text_file_reads_every_encoding_and_line_ending(
    working_directory, encoding, ending, has_final_newline, compress
):
    content = ending.join(LINES) + (ending if has_final_newline else "")
    assert read_lines(working_directory, compress(content.encode(encoding))) == LINES


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "big5"])
def test_encoding_detected_after_long_ascii_prefix(working_directory, encoding):
    lines = ["ascii"] * 100_000 + LINES * 20_000
    assert read_lines(working_directory, "\r\n".join(lines).encode(encoding)) == lines


def test_encoding_detects_gbk_that_starts_as_valid_utf8(working_directory):
    lines = ["学习", "北京大学", "自然语言处理"]
    assert read_lines(working_directory, "\n".join(lines).encode("gbk")) == lines
    assert read_lines(working_directory, "学习".encode("gbk"), "gbk") == ["学习"]


@pytest.mark.parametrize("line", ["学习", "小时前 5 n", "天气又阴晦了", "冷风吹进船舱中"])
def test_encoding_detects_short_line_of_common_gbk_characters(working_directory, line):
    assert read_lines(working_directory, line.encode("gbk")) == [line]


def test_text_file_strips_every_byte_order_mark(working_directory):
    assert read_lines(working_directory, "甲\n".encode("utf-8-sig") * 2) == ["甲", "甲"]


def test_text_file_keeps_nul(working_directory):
    assert read_lines(working_directory, "甲\0乙\n".encode()) == ["甲\0乙"]


@pytest.mark.parametrize("data", [b"", codecs.BOM_UTF8])
def test_text_file_reads_empty_file(working_directory, data):
    assert read_lines(working_directory, data) == []


@pytest.mark.parametrize(
    ("data", "line_number"),
    [
        ("你好世界\n".encode() + "你好世界\n".encode("gbk"), 2),
        ("你好\r\n".encode() * 50_000 + b"\xff\n", 50_001),
        ("你好\n世界".encode()[:-1], 2),
        ("你好\n世界".encode("utf-16")[:-1], 2),
        (b"a\n\xff\x00\x80\x81\n", 2),
    ],
    ids=["mixed", "late", "truncated", "utf-16 truncated", "binary"],
)
def test_text_file_reports_line_of_undecodable_bytes(working_directory, data, line_number):
    with pytest.raises(InputError, match=f"^in.txt, line {line_number}: .*--encoding"):
        read_lines(working_directory, data)


def test_text_file_rejects_truncated_gzip(working_directory):
    with pytest.raises(InputError, match="damaged gzip"):
        read_lines(working_directory, gzip.compress(b"abc" * 99)[:-9])


def test_text_file_rejects_non_text_codec(working_directory):
    with pytest.raises(InputError, match="not an encoding"):
        read_lines(working_directory, b"", "hex")


def test_text_file_rejects_overlong_line(working_directory, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_LENGTH", 1_000_000)
    with pytest.raises(InputError, match="line 2: longer than"):
        read_lines(
            working_directory, gzip.compress(b"a\n") + gzip.compress(b"a" * (1 << 20)) * 10_000
        )


@pytest.mark.parametrize("ascii_line_count", [2_000, 100_000])
@pytest.mark.parametrize("encoding", ["gbk", "big5"])
def test_encoding_detected_in_mostly_ascii_log(working_directory, encoding, ascii_line_count):
    log = ["INFO served"] * ascii_line_count
    for lines in ([*log, LINES[2]], ["# 中文", *log, *LINES * 800]):
        assert read_lines(working_directory, "\n".join(lines).encode(encoding)) == lines


@pytest.mark.parametrize("encoding", ["gbk", "big5"])
@pytest.mark.parametrize(
    "template",
    ['{"title": "the program is free for all of its users", "text": "%s"}', "1\x012\x01%s\x01a"],
)
def test_encoding_detection_ignores_english_and_control_characters(
    working_directory, encoding, template
):
    lines = [template % word for word in ("我們", "今天", "學習", "中文", "天氣")]
    assert read_lines(working_directory, "\n".join(lines).encode(encoding)) == lines


def test_encoding_detected_with_pinyin(working_directory):
    lines = ["公子挥谄谓隐公曰（ù），百姓便君，君其遂立。", *[LINES[2]] * 20]
    assert read_lines(working_directory, "\n".join(lines).encode("gbk")) == lines


def test_encoding_detected_in_line_longer_than_chunk(working_directory):
    line = "a" + LINES[2] * 9000  # the first chunk ends within a character
    assert read_lines(working_directory, line.encode("gbk")) == [line]


@pytest.mark.parametrize("is_explicit", [False, True])
def test_text_file_decodes_windows_and_hong_kong_extensions(working_directory, is_explicit):
    line = LINES[2] * 2
    gbk = line.encode("gbk") + b"\x80 \x805"
    assert read_lines(working_directory, gbk, "gb2312" if is_explicit else None) == [line + "€ €5"]
    big5 = (line + "€～‧").encode("cp950") + "嘅".encode("big5hkscs")
    assert read_lines(working_directory, big5, "big5" if is_explicit else None) == [line + "€～‧嘅"]


@pytest.mark.parametrize("encoding", [None, "big5", "cp950", "big5hkscs"])
def test_text_file_decodes_big5_circled_digits_and_kana(working_directory, encoding):
    # The codes of the ETEN extension, which HKSCS and browsers share.
    data = LINES[2].encode("big5") * 3 + bytes.fromhex("c6a1 c6a2 c6ab c6e8 c77c c7f3 a244 a3e1")
    assert read_lines(working_directory, data, encoding) == [LINES[2] * 3 + "①②⑴あアА￥€"]


@pytest.mark.parametrize(
    "data",
    [
        "负荷\n".encode("gbk"),
        "你好".encode("big5"),
        "你好世".encode()[:-1],
        "你好世".encode()[:-1] + b"\n",
        "今日は天気がいいですね。\n".encode("shift_jis"),
        "déjà vécu, naïve\n".encode("cp1252"),
        "it’s\n".encode("cp1252"),
        "It’s late, and we don’t know if they’re here.\n".encode("cp1252") * 50,
        "내일 서울에서 회의가 있습니다.\n".encode("cp949") * 50,
        "一".encode("gbk"),  # also valid UTF-8
        LINES[2].encode("big5") * 5 + b"\x81\x40\n",  # a user-defined character; valid as GBK
    ],
)
def test_encoding_detection_rejects_ambiguous_bytes(working_directory, data):
    with pytest.raises(InputError, match=r"^in.txt, line 1: .*--encoding"):
        read_lines(working_directory, data)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("cp936", "你好 他好负 好负 负荷 我 一 电话 ， 学习 谢谢 小说 未来"),
        (
            "cp936",
            "電視台 肌质\n买麻藤\n类固醇激素",
        ),
        ("GBK", "负荷"),
        ("cp950", "你好 負荷 我 學習 電視台"),
    ],
)
def test_system_code_page_resolves_ambiguous_encoding(
    working_directory, set_code_page, name, words
):
    set_code_page(name)
    for word in words.split(" "):
        for line in (word, f"{word} 5 n\n"):
            data = line.replace("\n", "\r\n").encode(name)
            assert read_lines(working_directory, data) == line.splitlines()


@pytest.mark.parametrize("name", ["cp936", "cp950"])
def test_system_code_page_does_not_override_unambiguous_encoding(
    working_directory, set_code_page, name
):
    set_code_page(name)
    for encoding in ("utf-8", "gbk", "big5"):
        assert read_lines(working_directory, LINES[2].encode(encoding)) == [LINES[2]]
    for line in ["你好", "café", "ação", "30°C", "© 2024", "nǐ hǎo", "β", "😄", "it’s", "привет"]:
        assert read_lines(working_directory, line.encode()) == [line]
    for data in [
        "今日は天気がいいですね。".encode("shift_jis"),
        "오늘은 날씨가 좋습니다.".encode("cp949"),
        "你好世界".encode()[:-1],
        b"caf\xe9\n",
    ]:
        with pytest.raises(InputError, match="--encoding"):
            read_lines(working_directory, data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_explicit_encoding_does_not_override_unicode(working_directory, encoding):
    assert read_lines(working_directory, "青禾科技\n".encode(encoding), "gb18030") == ["青禾科技"]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "big5"])
def test_text_file_skips_bad_lines(working_directory, encoding):
    valid_line = (LINES[2] + "\n").encode(encoding)
    (working_directory / "in.txt").write_bytes(
        valid_line + b"\xff" + valid_line + valid_line + valid_line[:-2] + b"\n" + valid_line
    )
    errors = []
    lines = list(
        TextFile("in.txt", None if encoding == "utf-8" else encoding, on_bad_line=errors.append)
    )
    assert lines == [LINES[2], "", LINES[2], "", LINES[2]]
    assert [str(error).partition(":")[0] for error in errors] == [
        "in.txt, line 2",
        "in.txt, line 4",
    ]


def test_text_file_does_not_skip_unknown_encoding(working_directory):
    (working_directory / "in.txt").write_bytes("今日は天気がいいですね。\n".encode("shift_jis"))
    with pytest.raises(InputError, match="not clearly GBK"):
        list(TextFile("in.txt", on_bad_line=[].append))


@pytest.mark.parametrize(
    ("path", "file_type"),
    [("a.pdf", "PDF"), ("a.xlsx", "spreadsheet"), ("a.tgz", "tar"), (".", "directory")],
)
def test_text_file_error_names_file_type(working_directory, path, file_type):
    (working_directory / "a.pdf").write_bytes(b"%PDF-1.4\n1 0 obj\n")
    with zipfile.ZipFile("a.xlsx", "w") as workbook, tarfile.open("a.tgz", "w:gz") as archive:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
        archive.add("a.pdf")
    with pytest.raises(InputError, match=f"^{path}: is an? .*{file_type}"):
        list(TextFile(path))


def test_is_pipe_idle_only_when_empty_and_open(pipe):
    """An idle pipe drains the worker threads, so a false positive disables parallelism."""
    reader, writer = pipe
    assert is_pipe_idle(reader)
    writer.write(b"a\n")
    assert not is_pipe_idle(reader)
    assert read_available_bytes(reader, 100) == b"a\n"
    assert is_pipe_idle(reader)
    writer.close()
    assert not is_pipe_idle(reader)
    assert read_available_bytes(reader, 100) == b""


def test_read_available_bytes_merges_reads_up_to_max_size(pipe):
    reader, writer = pipe
    writer.write(b"a")
    reader.peek()  # buffers b"a", so a single read would return only that
    writer.write(b"bcde")
    assert read_available_bytes(reader, 4) == b"abcd"
    writer.close()
    assert read_available_bytes(reader, 4) == b"e"
