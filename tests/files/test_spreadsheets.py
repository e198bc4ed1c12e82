import openpyxl
import pytest

from segmenter.files import raise_error
from segmenter.files.diagnostics import Reporter
from segmenter.files.spreadsheets import read_workbook


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (123, "000000", "000123"),
        (0, "000", "000"),
        (1234567, "000000", "1234567"),
        (123, "[$-804]000000_ ;@", "000123"),
        (123, '"No."0000', "No.0123"),
        (1012345678, r"000\-0000-0000", "010-1234-5678"),
        (12345, "00-00", "123-45"),
        (-5, "000", "-5"),
        (1.5, "000", "1.5"),
        ("12", "000", "12"),
        (True, "000", "TRUE"),
        (None, "000", ""),
        (1234.567, "#,##0.00", "1234.567"),
        (0.5, "00%", "0.5"),
        (13812345678, "General", "13812345678"),
        (6.22202123456789e18, "General", "6222021234567890000"),
        (1.1e23, "General", "1.1E+23"),
        (-1.5e-9, "General", "-1.5E-09"),
    ],
)
def test_read_workbook_formats_number(working_directory, value, number_format, expected):
    workbook = openpyxl.Workbook()
    workbook.active.append([None, "text", "id"])
    workbook.active.append([None, "好", value])
    workbook.active["C2"].number_format = number_format
    workbook.save("a.xlsx")
    [table] = read_workbook("a.xlsx", "text", [], Reporter("a.xlsx", raise_error, pytest.fail))
    assert list(table.rows) == [["", "好", expected]]
