"""Read the sheets of an Excel or LibreOffice workbook as tables of strings.

python-calamine returns only values, so two things are recovered from the XML of an .xlsx file. One
is the leading zeros that a number format adds, as in 000123. The other is a formula with no saved
value: pandas stores any text that starts with = as a formula, such as the review =。=无语了.
"""

import contextlib
import datetime
import io
import posixpath
import re
import string
import zipfile
from collections.abc import Collection, Iterator
from decimal import Decimal
from itertools import chain, islice, starmap
from pathlib import Path
from typing import NamedTuple, cast
from xml.etree import ElementTree
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from segmenter.errors import InputError
from segmenter.files import StrPath
from segmenter.files.diagnostics import Reporter
from segmenter.files.tables import (
    MAX_HEADER_LINE,
    InputTable,
    NumberedRow,
    find_header,
    make_missing_column_error,
)

_WORKBOOK_XML = "xl/workbook.xml"
_RELATIONSHIPS_XML = "xl/_rels/workbook.xml.rels"
_STYLES_XML = "xl/styles.xml"
_FORMULA_TAG = re.compile(rb"<f[ >]")
_CELL_ADDRESS = re.compile(r"(?P<column>[A-Z]+)(?P<row>\d+)")
# A digit mask is a number format of zeros and literal text, such as 000000 or "No."000-0000.
_MASK_PART = re.compile(
    r"""
      (?P<digit> 0 )
    | " (?P<quoted> [^"]* ) " | \\ (?P<escaped> . ) | (?P<literal> [-+() ] )
    | _. | \[\$-\w+\]  # padding and a locale, which show no text
    """,
    re.VERBOSE,
)
_MIN_MASK_DIGITS = 2  # a single 0 pads nothing
_MIN_SCIENTIFIC_NUMBER = 1e21  # smaller integers may be identifiers, which have up to 20 digits


class _SheetMarkup(NamedTuple):
    """What a sheet's XML adds to its values. The keys are a row number and then a column index."""

    formulas: dict[int, dict[int, str]]  # those with no saved value
    digit_masks: dict[int, dict[int, list[str]]]  # of numeric cells; see `_parse_digit_mask`


def read_workbook(
    path: StrPath, field: str, requested_sheets: Collection[str], reporter: Reporter
) -> list[InputTable]:
    """Return a table for each of `requested_sheets`, which must have the column `field`.

    If none is requested, every visible sheet with that column is read. Those sheets must have the
    same header, since one that differs may be a legend that only mentions the column.
    """
    with _translate_errors(reporter.name), Path(path).open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)  # detects the format by content, not suffix
    for sheet_name in requested_sheets:
        if sheet_name not in workbook.sheet_names:
            available = _format_names(workbook.sheet_names)
            raise InputError(f"{path}: has no sheet {sheet_name!r}; its sheets are {available}")
    visible_sheets = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible
    ]

    tables: dict[str, InputTable] = {}
    skipped_sheets: dict[str, list[str]] = {}  # the first lines of each sheet without the column
    for sheet_name in requested_sheets or visible_sheets:
        sheet_reporter = reporter._replace(name=f"{path}, sheet {sheet_name!r}")
        rows = _iter_sheet_rows(path, workbook, sheet_name, sheet_reporter)
        head = list(islice(rows, MAX_HEADER_LINE))
        if header := find_header(head, field, sheet_reporter):
            data_rows = chain(head[header.line_number :], rows)
            tables[sheet_name] = InputTable(header, starmap(header.normalize_row, data_rows))
        elif head or requested_sheets:
            first_lines = [",".join(filter(None, cells)) for _, cells in head]
            skipped_sheets[sheet_reporter.name] = first_lines

    if not tables or (requested_sheets and skipped_sheets):
        name, first_lines = next(iter(skipped_sheets.items()), (reporter.name, []))
        raise make_missing_column_error(name, field, first_lines)
    distinct_headers = {tuple(table.header.names) for table in tables.values()}
    if not requested_sheets and len(distinct_headers) > 1:
        raise InputError(
            f"{path}: the sheets {_format_names(tables)} have {field!r} under different headers; "
            "choose with --sheet"
        )
    for name in skipped_sheets:
        sheet_reporter = reporter._replace(name=name)
        sheet_reporter.report_warning(None, f"has no column {field!r}, so it is left out")
    return list(tables.values())


def _iter_sheet_rows(
    path: StrPath, workbook: CalamineWorkbook, sheet_name: str, reporter: Reporter
) -> Iterator[NumberedRow]:
    """Yield the numbered, equally wide rows of a sheet, with each cell as text."""
    with _translate_errors(reporter.name):
        sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)
        formulas, digit_masks = _read_sheet_markup(path, sheet_name)
        # Calamine's range omits the empty columns on the left, and may end before a formula.
        _, first_column_index = sheet.start or (0, 0)
        last_row_index, _ = sheet.end or (-1, -1)
        left_padding = [""] * first_column_index
        formula_widths = [max(row_formulas) + 1 for row_formulas in formulas.values()]
        column_count = max([first_column_index + sheet.width, *formula_widths])
        row_count = max([last_row_index + 1, *formulas])
        rows = cast(Iterator[list[object]], sheet.iter_rows(preserve_errors=True))
        for row_number in range(1, row_count + 1):
            cells = [*left_padding, *map(_format_cell, next(rows, []))]
            cells += [""] * (column_count - len(cells))
            for column_index, mask in digit_masks.get(row_number, {}).items():
                cells[column_index] = _apply_digit_mask(cells[column_index], mask)
            for column_index, formula in formulas.get(row_number, {}).items():
                reporter.report_warning(
                    row_number, "has a formula with no saved value, which is read as text"
                )
                cells[column_index] = formula
            yield row_number, cells


@contextlib.contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    """Convert the spreadsheet libraries' exceptions to an `InputError` about the file `name`."""
    try:
        yield
    except (CalamineError, BadZipFile, ParseError) as error:
        raise InputError(
            f"{name}: cannot be read as a spreadsheet ({error}); save it as CSV"
        ) from error
    except BaseException as error:
        # A huge negative time causes a Rust panic, whose exception class cannot be imported.
        if isinstance(error, OverflowError) or type(error).__name__ == "PanicException":
            raise InputError(
                f"{name}: has a cell that cannot be read ({error}); "
                "if a huge number is formatted as a time, change its format to General"
            ) from error
        raise


def _format_cell(value: object) -> str:
    """Return the cell `value` as the text that a spreadsheet would export to CSV."""
    if isinstance(value, str):
        return value
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        if value.is_integer() and abs(value) < _MIN_SCIENTIFIC_NUMBER:
            # Above 2**53, `int(value)` would replace the trailing zeros with binary rounding error.
            return str(int(Decimal(repr(value))))
        return repr(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)


def _format_names(names: Collection[str]) -> str:
    return ", ".join(map(repr, names))


def _read_sheet_markup(path: StrPath, sheet_name: str) -> _SheetMarkup:
    """Return a sheet's uncalculated formulas and digit masks; none unless `path` is .xlsx."""
    markup = _SheetMarkup({}, {})
    if not zipfile.is_zipfile(path):
        return markup
    with zipfile.ZipFile(path) as archive:
        try:
            workbook = ElementTree.fromstring(archive.read(_WORKBOOK_XML))
            relationships = ElementTree.fromstring(archive.read(_RELATIONSHIPS_XML))
            sheet_xml = archive.read(_find_sheet_xml_path(sheet_name, workbook, relationships))
        except KeyError:
            return markup
        masks = _read_digit_masks(archive)
    if not masks and not _FORMULA_TAG.search(sheet_xml):  # much faster than parsing
        return markup
    # XlsxWriter saves 0 as each formula's value, and requests a recalculation on opening.
    needs_recalculation = workbook.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    for row_number, column_index, cell in _iter_xml_cells(sheet_xml, masks):
        formula, value = cell.findtext("{*}f"), cell.findtext("{*}v")
        has_value = value or cell.get("t") == "str"  # a string value may be empty
        is_placeholder = needs_recalculation and value == "0"
        mask = masks.get(cell.get("s", "0"))
        if formula and (not has_value or is_placeholder):
            markup.formulas.setdefault(row_number, {})[column_index] = "=" + formula
        elif mask and value and cell.get("t", "n") == "n":
            markup.digit_masks.setdefault(row_number, {})[column_index] = mask
    return markup


def _iter_xml_cells(
    sheet_xml: bytes, style_ids: Collection[str]
) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """Yield `(row_number, column_index, cell)` for each cell with a formula or a listed style."""
    for _, element in ElementTree.iterparse(io.BytesIO(sheet_xml)):
        if not element.tag.endswith("}row"):
            continue
        for cell in element:
            is_relevant = cell.get("s", "0") in style_ids or cell.find("{*}f") is not None
            if is_relevant and (address := _CELL_ADDRESS.fullmatch(cell.get("r", ""))):
                yield int(address["row"]), _parse_column_index(address["column"]), cell
        element.clear()


def _read_digit_masks(archive: zipfile.ZipFile) -> dict[str, list[str]]:
    """Return the parsed digit mask of each cell style in the .xlsx `archive` that has one."""
    if _STYLES_XML not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read(_STYLES_XML))
    masks_by_format_id = {
        number_format.get("numFmtId"): _parse_digit_mask(number_format.get("formatCode", ""))
        for number_format in styles.iterfind("{*}numFmts/*")
    }
    return {
        str(style_id): mask
        for style_id, style in enumerate(styles.iterfind("{*}cellXfs/*"))
        if (mask := masks_by_format_id.get(style.get("numFmtId")))
    }


def _parse_digit_mask(format_code: str) -> list[str] | None:
    """Return the texts around the zeros of `format_code`, or None if it is not a digit mask."""
    positive_section = format_code.partition(";")[0]
    if _MASK_PART.sub("", positive_section):
        return None
    texts = [""]
    for part in _MASK_PART.finditer(positive_section):
        if part["digit"]:
            texts.append("")
        else:
            texts[-1] += part["quoted"] or part["escaped"] or part["literal"] or ""
    return texts if len(texts) > _MIN_MASK_DIGITS else None


def _apply_digit_mask(number: str, mask: list[str]) -> str:
    """Return `number` as the parsed `mask` shows it; unchanged if it has a sign or a fraction."""
    if not number.isdecimal():
        return number
    prefix, *suffixes = mask
    digits = number.zfill(len(suffixes))
    surplus_count = len(digits) - len(suffixes)  # these digits join the first one
    parts = chain.from_iterable(zip(digits[surplus_count:], suffixes, strict=True))
    return prefix + digits[:surplus_count] + "".join(parts)


def _find_sheet_xml_path(
    sheet_name: str, workbook: ElementTree.Element, relationships: ElementTree.Element
) -> str:
    """Return the path of a sheet's XML inside the .xlsx archive, or raise `KeyError`."""
    sheets = {sheet.get("name"): sheet for sheet in workbook.iterfind("{*}sheets/*")}
    # The keys omit the namespace prefix.
    attributes = {name.rpartition("}")[2]: value for name, value in sheets[sheet_name].items()}
    targets = {element.get("Id"): element.attrib["Target"] for element in relationships}
    return posixpath.join("xl", targets[attributes["id"]]).removeprefix("/")


def _parse_column_index(letters: str) -> int:
    """Return the 0-based index of the column named `letters`: 0 for A, and 26 for AA."""
    column_number = 0
    for letter in letters:
        column_number = len(string.ascii_uppercase) * column_number + ord(letter) - ord("A") + 1
    return column_number - 1
