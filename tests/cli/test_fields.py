"""`--field`: reading and writing CSV, spreadsheets and JSON Lines."""

import csv
import datetime
import io
import json
from pathlib import Path

import openpyxl
import pytest
from helpers import get_cli_error, get_cli_output, run_cli

import segmenter

pytestmark = pytest.mark.usefixtures("working_directory")

ROWS = [
    ["id", "评论", "note"],
    ["1", '房间很好,\n有"早餐"', "a;b"],
    ["2", "", "c"],
    ["3", "房间小", ""],
]
WORDS_COLUMN = ["words", '房间 很 好 , 有 " 早餐 "', "", "房间 小"]
EXPECTED_ROWS = [[*row, words] for row, words in zip(ROWS, WORDS_COLUMN, strict=True)]
FORMULA_CELLS = ["=1+1", "+好", "-好", "@小明", " =1"]
NON_FORMULA_CELLS = ["-5", "-", "-1,200.50", "007", "http://a.cn", "好"]
JSON_LINES = '{"id":1.10000000000000000001,"text":"\\u7684程序员","z":[ 1 ]}\n\n{"text":null}\n'


def parse_csv(text):
    """Return the rows of CSV `text`, which must start with a byte-order mark."""
    assert text.startswith("\ufeff")
    previous_limit = csv.field_size_limit(10**6)
    try:
        return list(csv.reader(io.StringIO(text[1:], newline="")))
    finally:
        csv.field_size_limit(previous_limit)


def write_csv(rows, name="table.csv", encoding="utf-8", **dialect):
    """Write `rows` to the file `name`, and return that name."""
    with Path(name).open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return name


def write_workbook(*sheets):
    """Write each list of rows to Sheet1, Sheet2... after an empty sheet. Return the file name."""
    workbook = openpyxl.Workbook()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save("table.xlsx")
    return "table.xlsx"


def read_cells(name):
    return [list(row) for row in openpyxl.load_workbook(name).active.iter_rows()]


def read_json_lines(name):
    return [json.loads(line) for line in Path(name).read_text("utf-8").splitlines()]


@pytest.mark.parametrize(
    "csv_options",
    [
        {},
        {"delimiter": ";", "encoding": "gb18030"},
        {"delimiter": "\t", "encoding": "utf-16"},
        {"delimiter": "|", "quoting": csv.QUOTE_ALL, "encoding": "utf-8-sig"},
    ],
)
def test_csv_gains_words_column(csv_options):
    output = get_cli_output("cut", write_csv(ROWS, **csv_options), "--field", "评论")
    assert parse_csv(output) == EXPECTED_ROWS


def test_csv_words_column_has_tags():
    output = get_cli_output("cut", "--tags", "--field", "t", stdin="t\n我 爱")
    assert output.endswith("我 爱,我/r 爱/v\r\n")


def test_csv_gains_keywords_column():
    rows = parse_csv(get_cli_output("keywords", write_csv(ROWS), "--field", "评论", "-d", "、"))
    assert [row[-1] for row in rows] == ["keywords", "早餐、房间", "", "房间"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "房间 很 干净"),
        (["-d", "/"], "房间/\n/很/干净"),
        (["-d", "/", "--threshold", "0.5"], "房间/\n/很/干净"),
        (["--tags"], "房间/n 很/d 干净/a"),
    ],
)
def test_csv_line_break_stays_in_cell(options, expected):
    name = write_csv([["id", "t"], ["1", "房间\n很干净"], ["2", ""], ["3", "房间\n很干净"]])
    _header, *rows = parse_csv(get_cli_output("cut", name, "--field", "t", *options))
    assert [words for _, _, words in rows] == [expected, "", expected]


def test_csv_warnings_are_printed_once_with_count():
    result = run_cli("cut", "--field", "t", stdin="标题\nid,t,n\n1,房间\n2,房间\n3,房间\n")
    assert parse_csv(result.stdout)[1:] == [[row_id, "房间", "", "房间"] for row_id in "123"]
    assert result.stderr.splitlines() == [
        "Warning: standard input, line 1: is left out, since it is above the header on line 2",
        "Warning: standard input, line 3 (and 2 more): has fewer cells than the header; "
        "check for a stray line break",
    ]


def test_csv_skipped_row_is_written_empty():
    stdin = "id,t\n1,酒店,很大\n2,".encode() + b"\xff\n" + "3,房间很干净\n".encode()
    result = run_cli("cut", "--field", "t", "--skip-bad-lines", stdin=stdin)
    empty_row = ["", "", ""]
    assert parse_csv(result.stdout)[1:] == [
        empty_row,
        empty_row,
        ["3", "房间很干净", "房间 很 干净"],
    ]
    assert "Skipped 2 bad lines" in result.stderr


def test_csv_row_with_extra_cell_is_bad_line():
    stdin = "id,a\n1,酒店,很大\n2,房间\n"
    assert "line 2: has 3 cells" in get_cli_error("count", "--field", "a", stdin=stdin)
    assert run_cli("count", "--field", "a", "--skip-bad-lines", stdin=stdin).stdout == "房间\t1\n"


def test_csv_missing_column_error_shows_first_lines():
    message = get_cli_error("cut", "--field", "text", stdin="标题\nid,评论\n1,好，大，多\n2,好\n")
    assert "no column 'text'; it begins '标题', 'id,评论'" in message


def test_csv_duplicate_column_is_rejected():
    assert "2 columns called" in get_cli_error("cut", "--field", "a", stdin="a,a\n1,2\n")


@pytest.mark.parametrize("texts", [[], ["好" * 200_000]], ids=["no rows", "long cell"])
def test_csv_of_extreme_size(texts):
    name = write_csv([["id", "t"], *(["1", text] for text in texts)])
    rows = parse_csv(get_cli_output("cut", name, "--field", "t"))
    assert [text for _, text, _ in rows] == ["t", *texts]


def test_csv_files_are_concatenated():
    name = write_csv(ROWS)
    output = get_cli_output("cut", name, name, "--field", "评论")
    assert parse_csv(output) == EXPECTED_ROWS + EXPECTED_ROWS[1:]


def test_csv_files_with_different_headers_are_rejected():
    names = [write_csv(ROWS), write_csv([["评论"]], "other.csv")]
    assert "other columns" in get_cli_error("cut", *names, "--field", "评论")


def test_csv_row_order_is_preserved_with_threads():
    input_rows = [[str(index), f"房间{index}号"] for index in range(20_000)]
    name = write_csv([["words", "t"], *input_rows])
    header, *rows = parse_csv(get_cli_output("cut", name, "--field", "t", "-j", 2, "-d", ""))
    assert header == ["words", "t", "words_2"]
    assert rows == [[row_id, text, text] for row_id, text in input_rows]


def test_csv_output_escapes_formulas():
    input_rows = [[cell, "好"] for cell in FORMULA_CELLS + NON_FORMULA_CELLS]
    result = run_cli("cut", write_csv([["=a", "t"], *input_rows, ["", "=好"]]), "--field", "t")
    header, *rows, last_row = parse_csv(result.stdout)
    assert header == ["'=a", "t", "words"]
    assert [row[0] for row in rows] == ["'" + cell for cell in FORMULA_CELLS] + NON_FORMULA_CELLS
    assert last_row == ["", "'=好", "'= 好"]
    assert "put an apostrophe before 8 cells" in result.stderr


def test_csv_output_of_count_is_dictionary_without_header():
    get_cli_output("count", write_csv(ROWS), "--field", "评论", "--top", 1, "-o", "counts.csv")
    assert parse_csv(Path("counts.csv").read_text("utf-8")) == [["房间", "2"]]
    assert segmenter.read_word_list("counts.csv") == {"房间": 2}


def test_tsv_output_uses_tabs():
    name = write_csv([["id", "t"], ["1", "很好"]])
    get_cli_output("cut", name, "--field", "t", "-o", "words.tsv")
    assert Path("words.tsv").read_text("utf-8-sig") == "id\tt\twords\n1\t很好\t很 好\n"


def test_workbook_skips_title_and_unrelated_sheet():
    header, *text_rows = ROWS
    typed_rows = [[int(row_id), text or None, note] for row_id, text, note in text_rows]
    name = write_workbook([["说明"]], [["标题"], [], header, *typed_rows])
    result = run_cli("cut", name, "--field", "评论")
    assert parse_csv(result.stdout) == EXPECTED_ROWS
    assert "sheet 'Sheet1': has no column '评论'" in result.stderr
    assert "sheet 'Sheet2', line 1: is left out" in result.stderr


def test_workbook_missing_column_error_shows_header():
    name = write_workbook([["说明"]], [["标题"], [], *ROWS])
    assert "'id,评论,note'" in get_cli_error("count", name, "--field", "x", "--sheet", "Sheet2")


def test_workbook_requires_field():
    assert "--field" in get_cli_error("count", write_workbook(ROWS))


def test_workbook_sheets_with_same_header_are_all_read():
    output = get_cli_output("count", write_workbook(ROWS, ROWS), "--field", "评论", "--top", 1)
    assert output == "房间\t4\n"


def test_workbook_sheets_with_different_headers_require_sheet_option():
    name = write_workbook(ROWS, [["字段", "含义"], ["评论", "正文"]])
    arguments = ["count", name, "--field", "评论"]
    assert "choose with --sheet" in get_cli_error(*arguments)
    assert get_cli_output(*arguments, "--sheet", "Sheet1", "--top", 1) == "房间\t2\n"


def test_workbook_missing_sheet_error_lists_sheets():
    name = write_workbook(ROWS, ROWS)
    message = get_cli_error("count", name, "--field", "评论", "--sheet", "三月")
    assert "its sheets are 'Sheet', 'Sheet1', 'Sheet2'" in message


def test_workbook_hidden_sheet_is_read_only_if_named():
    name = write_workbook(ROWS, [["评论"], ["隔音"]])
    workbook = openpyxl.load_workbook(name)
    workbook["Sheet2"].sheet_state = "hidden"
    workbook.save(name)
    assert "隔音" not in get_cli_output("count", name, "--field", "评论")
    assert get_cli_output("count", name, "--field", "评论", "--sheet", "Sheet2") == "隔音\t1\n"


def test_workbook_values_are_formatted_as_displayed():
    name = write_workbook([list("abcd"), [datetime.date(2031, 4, 17), 1.5, True, 13800138000]])
    _header, row = parse_csv(get_cli_output("cut", name, "--field", "d"))
    assert row == ["2031-04-17", "1.5", "TRUE", "13800138000", "13800138000"]


def test_workbook_that_is_truncated_is_rejected():
    path = Path(write_workbook(ROWS))
    path.write_bytes(path.read_bytes()[:900])
    assert "cannot be read as a spreadsheet" in get_cli_error("count", path, "--field", "评论")


def test_xlsx_output_stores_exact_strings():
    texts = FORMULA_CELLS + NON_FORMULA_CELLS
    name = write_csv([["t"], *([text] for text in texts)])
    get_cli_output("cut", name, "--field", "t", "-d", "", "-o", "out.xlsx")
    header, *rows = read_cells("out.xlsx")
    assert [cell.value for cell in header] == ["t", "words"]
    assert [[cell.value for cell in row] for row in rows] == [[text, text] for text in texts]
    assert {(cell.data_type, cell.hyperlink) for row in rows for cell in row} == {("s", None)}


def test_xlsx_output_has_keywords_column():
    name = write_csv([["id", "t"], ["-a", "房间小"], ["2", ""]])
    get_cli_output("keywords", name, "--field", "t", "-o", "out.xlsx")
    assert [cell.value for _, _, cell in read_cells("out.xlsx")] == ["keywords", "房间", None]


def test_xlsx_output_of_empty_input_is_valid_workbook():
    get_cli_output("cut", "--field", "t", "-o", "empty.xlsx")
    assert read_cells("empty.xlsx") == []


def test_xlsx_output_error_preserves_existing_file():
    Path("out.xlsx").write_text("old")
    stdin = "t\n好\n" + "好" * 40_000
    message = get_cli_error("cut", "--field", "t", "-o", "out.xlsx", stdin=stdin)
    assert "row 3: a cell is longer than Excel's limit" in message
    assert Path("out.xlsx").read_text() == "old"


def test_jsonl_output_of_table_keeps_text_column():
    name = write_csv([["id", "t"], ["-a", "房间小"], ["2", ""]])
    get_cli_output("cut", name, "--field", "t", "-o", "out.jsonl")
    assert read_json_lines("out.jsonl") == [
        {"id": "-a", "t": "房间小", "words": ["房间", "小"]},
        {"id": "2", "t": "", "words": []},
    ]


def test_jsonl_output_of_table_has_keyword_weights():
    name = write_csv([["id", "t"], ["-a", "房间小"], ["2", ""]])
    get_cli_output("keywords", name, "--field", "t", "-o", "out.jsonl")
    assert [record["keywords"] for record in read_json_lines("out.jsonl")] == [[["房间", 1]], []]


def test_jsonl_format_replaces_text_of_table():
    output = get_cli_output("cut", "--field", "t", "--format", "jsonl", stdin="id,t\n1,房间\n")
    assert json.loads(output) == {"id": "1", "t": {"tokens": [["房间", 0, 2]]}}


def test_json_lines_other_fields_are_copied_verbatim():
    expected = JSON_LINES.replace('"\\u7684程序员"', '["的","程序员"]')
    assert get_cli_output("cut", "--field", "text", stdin=JSON_LINES) == expected


def test_json_lines_accept_nan_and_lone_surrogates():
    lines = [
        '{"a":NaN,"text":"的程序员","z":1.10000000000000000001}',
        '{"\\ud83d":[-Infinity],"text":"的\\ud83d"}',
        '{"text":NaN}',
    ]
    assert get_cli_output("cut", "--field", "text", stdin="\n".join(lines)).splitlines() == [
        lines[0].replace('"的程序员"', '["的","程序员"]'),
        lines[1].replace('"的\\ud83d"', '["的","\\ud83d"]'),
        lines[2],
    ]


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        ("--tags", "我", [["我", "r"]]),
        ("--all", "研究生命", ["研究", "研究生", "生命"]),
        ("--threshold 1", "我是，你的", ["我是", "，", "你的"]),
    ],
)
def test_json_lines_words_follow_options(options, text, expected):
    output = get_cli_output("cut", "--field", "t", *options.split(), stdin=json.dumps({"t": text}))
    assert json.loads(output) == {"t": expected}


def test_json_lines_keywords_field_avoids_existing_name():
    output = get_cli_output("keywords", "--field", "t", stdin='{"t":"房间小","keywords":[]}')
    assert json.loads(output) == {"t": "房间小", "keywords": [], "keywords_2": [["房间", 1]]}


@pytest.mark.parametrize("bad_line", ["{}", "[]", '{"text":1}', "invalid"])
def test_json_lines_error_has_line_number(bad_line):
    assert "input, line 4" in get_cli_error("cut", "--field", "text", stdin=JSON_LINES + bad_line)


def test_json_lines_missing_field_error_lists_fields():
    message = get_cli_error("count", "--field", "text", stdin='{"id":1,"body":""}')
    assert "only 'id', 'body'" in message


def test_json_array_is_rejected():
    message = get_cli_error("count", "--field", "a", stdin='[\n {\n  "a": "好"\n }\n]')
    assert "must be a JSON object" in message


@pytest.mark.parametrize("name", ["a.xlsx", "a.csv"])
def test_json_lines_cannot_be_written_as_table(name):
    assert "name a .jsonl" in get_cli_error("cut", "--field", "t", "-o", name, stdin='{"t":"好"}')
