"""Tests of paragraphs read from PDFs, which are generated here with a standard Chinese font."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import segmenter
from segmenter.files.documents import load_paragraphs

pytest.importorskip("pypdfium2")

PARAGRAPH = (
    "过去一年，合作社在三个村庄试行了节水灌溉，并把省下的钱投入仓库改造。"
    "明年的节水灌溉面积还将扩大，社员们也同意继续投入人力。"
)
LINES = [PARAGRAPH[start : start + 19] for start in range(0, len(PARAGRAPH), 19)]
FONT = (
    "<< /Type /Font /Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UTF16-H "
    "/DescendantFonts [<< /Type /Font /Subtype /CIDFontType0 /BaseFont /STSong-Light /W [1 95 500] "
    "/CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 4 >> /FontDescriptor "
    "<< /Type /FontDescriptor /FontName /STSong-Light /Flags 6 /Ascent 880 /Descent -120 "
    "/FontBBox [0 -120 1000 880] >> >>] >>"
)
FULL_PAGE_IMAGE = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID a EI Q\n"


def draw_text(text, x=72, y=700, size=12):
    return f"BT /F {size} Tf {x} {y} Td <{text.encode('utf-16-be').hex()}> Tj ET\n"


def draw_lines(lines, x=72, y=700, size=12):
    return "".join(
        draw_text(line, x, y - 1.5 * size * index, size) for index, line in enumerate(lines)
    )


@pytest.fixture
def write_pdf(tmp_path):
    def write(*page_contents, trailer=""):
        page_references = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(page_contents)))
        objects = [
            "<< /Type /Catalog /Pages 2 0 R >>",
            f"<< /Type /Pages /Kids [{page_references}] /Count {len(page_contents)} >>",
            FONT,
        ]
        for content in page_contents:
            objects += [
                f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] "
                f"/Resources << /Font << /F 3 0 R >> >> /Contents {len(objects) + 2} 0 R >>",
                f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
            ]
        data, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
        for number, body in enumerate(objects, 1):
            table += f"{len(data):010} 00000 n \n"
            data += f"{number} 0 obj\n{body}\nendobj\n"
        table += f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {trailer} >>\n"
        path = tmp_path / "report.PDF"
        path.write_bytes(f"{data}{table}startxref\n{len(data)}\n%%EOF\n".encode("ascii"))
        return path

    return write


def test_pdf_lines_are_joined_unless_unwrap_is_false(write_pdf):
    path = write_pdf(draw_lines(LINES))
    assert load_paragraphs(path) == [PARAGRAPH]
    assert load_paragraphs(path, unwrap=False) == LINES


@pytest.mark.parametrize("footer", ["{}", "- {} -", "第 {} 页 共 2 页", "{} / 2"])
def test_pdf_paragraph_continues_past_header_and_page_number(write_pdf, footer):
    pages = [
        draw_text("青禾合作社年度报告", y=800) + body + draw_text(footer.format(number), 290, 40)
        for number, body in enumerate([draw_lines(LINES[:1], y=90), draw_lines(LINES[1:])], 1)
    ]
    assert load_paragraphs(write_pdf(*pages)) == [PARAGRAPH, "青禾合作社年度报告"]


def test_pdf_footnote_follows_paragraph_that_it_interrupts(write_pdf):
    first_page = draw_lines(LINES[:2], y=150) + draw_text("①见上年报告。", y=90, size=9)
    path = write_pdf(first_page, draw_lines(LINES[2:]))
    assert load_paragraphs(path) == [PARAGRAPH, "①见上年报告。"]


def test_pdf_repeated_pages_keep_all_text(write_pdf):
    page = draw_text("年度报告", y=800, size=18) + draw_lines(LINES, y=770)
    assert load_paragraphs(write_pdf(page, page, page)) == ["年度报告", PARAGRAPH] * 3


def test_pdf_paragraph_continues_in_next_column(write_pdf):
    path = write_pdf(draw_lines(LINES[:2], x=50) + draw_lines(LINES[2:], x=310))
    assert load_paragraphs(path) == [PARAGRAPH]


def test_pdf_headings_verse_and_lists_stay_apart(write_pdf):
    verse = ["风急天高猿啸哀，渚清沙白鸟飞回。", "无边落木萧萧下，不尽长江滚滚来。"]
    others = ["白日依山尽", "黄河入海流", *verse, "1. 扩大灌溉面积", "2. 修缮仓库"]
    page = draw_text("合作社全年经营情况的讨论", y=730, size=19) + draw_lines([*LINES, *others])
    assert load_paragraphs(write_pdf(page)) == ["合作社全年经营情况的讨论", PARAGRAPH, *others]


def test_pdf_table_cells_are_separate_and_unwrapped(write_pdf):
    page = (
        draw_text("项目", 72, 720)
        + draw_text("原因", 200, 720)
        + draw_lines(["试行节水灌", "溉"], 72, 700)
        + draw_lines(["本期增加投", "入"], 200, 700)
        + draw_lines(["流动资产", "货币资金"], 72, 660)
        + draw_text("正常", 200, 642)
    )
    expected = ["项目", "原因", "试行节水灌溉", "本期增加投入", "流动资产", "货币资金", "正常"]
    assert load_paragraphs(write_pdf(page)) == expected


def test_pdf_latin_words_join_with_space_or_without_hyphen(write_pdf):
    lines = ["This year, the members tried drip", "irrigation, and rebuilt the ware-", "house."]
    expected = "This year, the members tried drip irrigation, and rebuilt the warehouse."
    assert load_paragraphs(write_pdf(draw_lines(lines))) == [expected]


def test_pdf_letter_spacing_splits_no_word(write_pdf):
    spaced = draw_text("A", 72)  # half as wide as the others
    spaced += "".join(draw_text(char, 82 + 16 * index) for index, char in enumerate("股节水灌溉"))
    path = write_pdf(spaced + draw_text("消 防 设 备 合 格", y=600))
    assert load_paragraphs(path) == ["A股节水灌溉", "消防设备合格"]


def test_pdf_quotation_marks_drawn_last_are_put_in_order(write_pdf):
    pieces = [("共建", 72), ("一带一路", 108), ("倡议", 168), ("“", 96), ("”", 156)]
    path = write_pdf("".join(draw_text(text, x) for text, x in pieces))
    assert load_paragraphs(path) == ["共建“一带一路”倡议"]


@pytest.mark.parametrize("matrix", ["0 1 -1 0 800 0", "0 -1 1 0 -300 800"])
def test_pdf_rotated_text_is_joined(write_pdf, matrix):
    assert load_paragraphs(write_pdf(f"{matrix} cm\n{draw_lines(LINES)}")) == [PARAGRAPH]


def test_pdf_text_outside_page_is_omitted(write_pdf):
    assert load_paragraphs(write_pdf(draw_text("正文") + draw_text("草稿", y=900))) == ["正文"]


@pytest.mark.parametrize("stamp", ["", draw_text("扫描全能王 创建", 400, 20)])
def test_pdf_scan_is_rejected(write_pdf, stamp):
    with pytest.raises(segmenter.InputError, match=r"report\.PDF: .*scanned"):
        load_paragraphs(write_pdf(FULL_PAGE_IMAGE + stamp, FULL_PAGE_IMAGE + stamp))


def test_pdf_scan_with_text_layer_is_read(write_pdf):
    assert load_paragraphs(write_pdf(f"{FULL_PAGE_IMAGE}3 Tr {draw_lines(LINES)}")) == [PARAGRAPH]


def test_pdf_with_password_is_rejected(write_pdf):
    trailer = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}> >>"
    with pytest.raises(segmenter.InputError, match=r"report\.PDF: is encrypted"):
        load_paragraphs(write_pdf(draw_lines(LINES), trailer=trailer))


def test_pdf_can_be_read_in_threads(write_pdf):
    path = write_pdf(draw_lines(LINES))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(load_paragraphs, [path] * 20)) == [[PARAGRAPH]] * 20
