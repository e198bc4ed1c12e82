import csv
import io
import zipfile

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from segmenter.errors import InputError
from segmenter.files import raise_error, xlsx_writer
from segmenter.files import text as text_module
from segmenter.files.records import read_batches
from segmenter.files.table_writers import CsvEncoder, write_rows
from segmenter.files.text import TextFile

SPECIAL_CHARACTERS = [*'好a1 ,，;|\t"\n\r\x0b\x85\u2028\uffff😄', "\r\n"]
any_cell = st.lists(st.sampled_from(SPECIAL_CHARACTERS), max_size=6).map("".join)
any_table = st.integers(1, 3).flatmap(
    lambda width: st.lists(
        st.lists(any_cell, min_size=width, max_size=width), min_size=1, max_size=6
    )
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("records") / "table"


def read_table(path, field="评论", on_bad_line=raise_error):
    """Return the rows of the table at `path`, and its warnings joined into one string."""
    warnings = []
    file = TextFile(path, on_bad_line=on_bad_line)
    batches = read_batches([file], field, [], on_bad_line, warnings.append)
    rows = [row for batch in batches for row in batch.rows]
    return rows, "\n".join(f"{warning.line_number}: {warning.message}" for warning in warnings)


def make_header(rows):
    return ["评论", "b", "c"][: len(rows[0])]


def encode_with_csv_module(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode()


def save_workbook(path, cells):
    workbook = openpyxl.Workbook()
    for address, value in cells.items():
        workbook.active[address] = value
    workbook.save(path)
    return workbook


@given(any_table, st.sampled_from(",\t;|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_read_batches_round_trips_csv_module_output(path, rows, separator, quoting):
    path.write_bytes(
        encode_with_csv_module([make_header(rows), *rows], delimiter=separator, quoting=quoting)
    )
    assert read_table(path)[0] == rows


@given(any_table, st.sampled_from(",\t"))
def test_read_batches_round_trips_pandas_output(path, rows, separator):
    pandas = pytest.importorskip("pandas")
    rows = [
        [cell.replace("\r", "\r\n") for cell in row] for row in rows
    ]  # pandas does not quote a lone \r
    pandas.DataFrame(rows, columns=make_header(rows)).to_csv(path, sep=separator)
    assert read_table(path)[0] == [[str(index), *row] for index, row in enumerate(rows)]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("chunk_size", [1, 7, 100])
def test_read_batches_joins_cell_across_blocks(path, monkeypatch, ending, chunk_size):
    monkeypatch.setattr(text_module, "_CHUNK_SIZE", chunk_size)
    rows = [[str(index), f"a{ending}" * (index % 5)] for index in range(50)]
    path.write_bytes(encode_with_csv_module([["n", "t"], *rows], lineterminator=ending))
    assert read_table(path, "t")[0] == rows


@pytest.mark.parametrize(
    ("text", "rows", "warning"),
    [
        ('n\t评论\n1\t"优点：\t干净\n缺点：太吵"\n', [["1", "优点：\t干净\n缺点：太吵"]], ""),
        ("评论\n很好,很大\n\n差\n", [["很好,很大"], [""], ["差"]], ""),
        ("评论\n好\n评论，排版都很好\n", [["好"], ["评论，排版都很好"]], "3: names '评论' too"),
        ("n,评论\n1,好\n2,评论\n", [["1", "好"], ["2", "评论"]], "3: names '评论' too"),
        ("酒店, 2031\n\nn\t评论\n1\t好\n", [["1", "好"]], "1: is left out"),
        ("n, 评论 \n,\n\n2,好,,\n\n", [["", ""], ["2", "好"]], ""),
        ('n, 评论\n1, "今天,天气"\n', [["1", "今天,天气"]], ""),
        ('n,评论\n1,"好"的\n2,"未完\n3,好\n', [["1", '"好"的'], ["2", '"未完'], ["3", "好"]], ""),
        (
            'n,评论\n1,"好\n2,差\n3,15"\n',
            [["1", "好\n2,差\n3,15"]],
            "2: has a cell that looks like",
        ),
        ("n,评论,m\n1,干净\n不错,5\n", [["1", "干净", ""], ["不错", "5", ""]], "2: has fewer"),
        ("n,评论\n1,好\n\ufeffn,评论\n", [["1", "好"], ["n", "评论"]], "3: repeats the header"),
        (
            '"n\nm",评论\n1,"a\nb"\n2,"好"的\n3\n',
            [["1", "a\nb"], ["2", '"好"的'], ["3", ""]],
            "6: has",
        ),
    ],
)
def test_read_batches_repairs_irregular_csv(path, text, rows, warning):
    path.write_bytes(text.encode())
    actual_rows, warnings = read_table(path)
    assert actual_rows == rows
    assert warnings.startswith(warning) if warning else not warnings


def test_read_batches_error_cites_title_used_as_header(path):
    path.write_text("报表,评论\nn,评论,m\n1,好,5\n", "utf-8")
    with pytest.raises(InputError, match="line 2: has 3 cells, but the header on line 1 has 2"):
        read_table(path)


def test_read_batches_empties_only_undecodable_row(path):
    path.write_bytes('n,评论\n1,"房间很干净'.encode() + b"\xff" + '\n好"\n2,差\n'.encode())
    errors = []
    assert read_table(path, on_bad_line=errors.append) == ([["", ""], ["2", "差"]], "")
    assert [str(error).split(": ")[0] for error in errors] == [f"{path}, line 2"]


def test_workbook_keeps_blank_rows_and_columns(path):
    save_workbook(path, {"B2": "n", "C2": "评论", "B3": "评论", "C5": "#N/A"})
    rows, warnings = read_table(path)
    assert rows == [["", "评论", ""], ["", "", ""], ["", "", "#N/A"]]
    assert warnings == "3: names '评论' too, but line 2 is taken as the header"


def test_workbook_recovers_openpyxl_formula_text(path):
    save_workbook(path, {"A1": "评论", "A2": "=。=无语了", "B4": "=_="})
    rows, warnings = read_table(path)
    assert rows == [["=。=无语了", ""], ["", ""], ["", "=_="]]
    assert warnings.startswith("2: has a formula with no saved value")


def test_workbook_recovers_xlsxwriter_formula_text(path):
    with xlsxwriter.Workbook(path) as workbook:
        workbook.add_worksheet()
        sheet = workbook.add_worksheet()
        sheet.write_column("AB1", ["评论", "=。=无语了", 0])
        sheet.write_formula("AB4", "=1+1", value=2)
    assert [row[-1] for row in read_table(path)[0]] == ["=。=无语了", "0", "2"]


def test_workbook_keeps_calculated_zero(path):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as workbook:
        workbook.add_worksheet().write_column("A1", ["评论", "=1-1"])
    with zipfile.ZipFile(buffer) as original, zipfile.ZipFile(path, "w") as modified:
        for name in original.namelist():  # Excel drops this request after recalculating
            modified.writestr(name, original.read(name).replace(b'fullCalcOnLoad="1"', b""))
    assert read_table(path) == ([["0"]], "")


def test_workbook_reads_chinese_date_format(path):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "评论")
        sheet.write("A2", 45000, workbook.add_format({"num_format": 58}))  # m"月"d"日"
    assert read_table(path)[0] == [["2023-03-15"]]


def test_workbook_rejects_oversized_cell_range(path):
    save_workbook(path, {"A1": "评论", "XFD1048576": "x"})
    with pytest.raises(InputError, match="cannot be read as a spreadsheet"):
        read_table(path)


@pytest.mark.parametrize("number", [1e20, -1e15])
def test_workbook_rejects_out_of_range_time(path, number):
    workbook = save_workbook(path, {"A1": "评论", "A2": number})
    workbook.active["A2"].number_format = "[h]:mm"
    workbook.save(path)
    with pytest.raises(InputError, match="formatted as a time"):
        read_table(path)


@given(any_table, st.sampled_from(",\t"))
def test_csv_encoder_matches_csv_module(rows, separator):
    escaped = [
        ["'" + cell if cell.startswith(("\t", "\r")) else cell for cell in row] for row in rows
    ]
    assert CsvEncoder(separator).encode_rows(rows) == encode_with_csv_module(
        escaped, delimiter=separator
    )


def test_csv_encoder_escapes_only_formulas():
    texts = ["好", "", "“好”", "＝1", "a", "\u3000+a", "--", "-.5%", "-1+1"]
    escaped = ["好", "", "“好”", "'＝1", "a", "'\u3000+a", "--", "-.5%", "'-1+1"]
    encoder = CsvEncoder(",")
    encoded = encoder.encode_rows([[text, text.encode(), -1] for text in texts])
    assert encoded == encode_with_csv_module([text, text, -1] for text in escaped)
    assert encoder.escaped_formula_count == 6


def save_rows(path, rows):
    with path.open("wb") as file:
        write_rows(file, "out.xlsx", make_header(rows), rows, pytest.fail)


def test_xlsx_writer_round_trips_special_characters(path):
    texts = [
        *SPECIAL_CHARACTERS,
        "\0\x01",
        " a ",
        "_x000D_",
        "<r>a&</r>",
        "{=1}",
        "",
        "好" * 32_767,
    ]
    rows = [[text, text] for text in texts]
    save_rows(path, rows)
    assert read_table(path) == (rows, "")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["😄" * 16_384]], "row 2: a cell is longer"),
        ([["_x005F_x0041_"]], "row 2: Excel would change"),
        ([["a"]] * 5, "row 6: Excel holds at most 5 rows"),
    ],
)
def test_xlsx_writer_rejects_unrepresentable_rows(path, monkeypatch, rows, message):
    monkeypatch.setattr(xlsx_writer, "MAX_ROWS", 5)
    with pytest.raises(InputError, match=message):
        save_rows(path, rows)
