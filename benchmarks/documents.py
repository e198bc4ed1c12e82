"""Hard-wrapped text and PDFs: the word counts that a wrap changes, and speed against a script."""

import gzip
import html
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate

import segmenter
from benchmarks.harness import (
    COMPARISON_HEADER,
    HMMSEG_COMMAND,
    Bench,
    make_process_job,
    print_table,
)

_BOOKS = ["shuihu", "xiangzi"]
_WRAP_WIDTH = 34
_MAX_SHORT_REVIEW_LENGTH = 40
_MAX_CHANGED_PERCENT = 0.5

_FONT = "STSong-Light"
_REPORT_COUNT, _REPORT_LENGTH = 24, 100_000  # characters; about 60 pages
_TERMS = ["数字化", "人工智能", "大数据", "节能", "环境保护", "知识产权", "小微企业", "监督管理"]
_PEER_SCRIPT = """
import collections, pathlib, sys
import jieba, pypdfium2

terms = pathlib.Path(sys.argv[1]).read_text("utf-8").split()
for term in terms:
    jieba.add_word(term)
for path in sorted(pathlib.Path(sys.argv[2]).rglob("*.pdf")):
    pages = [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]
    counts = collections.Counter(jieba.cut("".join(pages).replace("\\r\\n", "")))
    print(path, *(counts[term] for term in terms), sep=",")
"""


def run_section(bench: Bench) -> None:
    """Print the document tables."""
    pdfmetrics.registerFont(UnicodeCIDFont(_FONT))
    header = ["text", "lines as they are", "default", "target"]
    print_table("Word counts that change, percent", header, _measure_changed_counts(bench))
    print_table("Counting terms in a directory of PDFs", COMPARISON_HEADER, _measure_speed(bench))


def _measure_changed_counts(bench: Bench) -> Iterator[list[str]]:
    """Yield the error in word counts of each text, without and with unwrapping."""

    def make_row(name: str, path: Path, paragraphs: list[str]) -> list[str]:
        expected = segmenter.count(paragraphs)
        raw_percent, default_percent = (
            _compute_changed_percent(expected, segmenter.read_document(path, unwrap=unwrap))
            for unwrap in (False, None)
        )
        target_cell = bench.check_target(name, default_percent, maximum=_MAX_CHANGED_PERCENT)
        return [name, f"{raw_percent:.2f}", f"{default_percent:.2f}", target_cell]

    text_path, pdf_path = (bench.scratch_directory / name for name in ("book.txt", "book.pdf"))
    for book in _BOOKS:
        data = gzip.decompress((bench.data_directory / f"eval/books/{book}.txt.gz").read_bytes())
        paragraphs = data.decode().splitlines()
        lines = [
            paragraph[start : start + _WRAP_WIDTH]
            for paragraph in paragraphs
            for start in range(0, len(paragraph), _WRAP_WIDTH)
        ]
        text_path.write_text("\n".join(lines), "utf-8")
        yield make_row(f"{book}, wrapped at {_WRAP_WIDTH} characters", text_path, paragraphs)
        _write_pdf(pdf_path, paragraphs)
        yield make_row(f"{book}, as a PDF", pdf_path, paragraphs)

    reviews = [line for review in bench.read_reviews() for line in review.splitlines()]
    short_reviews = [review for review in reviews if len(review) <= _MAX_SHORT_REVIEW_LENGTH]
    for name, lines in {"reviews": reviews, "short reviews": short_reviews}.items():
        text_path.write_text("\n".join(lines), "utf-8")
        yield make_row(f"{name}, one a line", text_path, lines)


def _compute_changed_percent(expected: Counter[str], paragraphs: Iterable[str]) -> float:
    """Return the counts that `paragraphs` gain or lose against `expected`, in percent of it."""
    actual = segmenter.count(paragraphs)
    return 100 * ((expected - actual) + (actual - expected)).total() / expected.total()


def _measure_speed(bench: Bench) -> Iterator[list[str]]:
    """Yield the time of `count --terms --per-file` on PDFs, and of pypdfium2 with jieba."""
    directory = bench.scratch_directory / "reports"
    directory.mkdir()
    text = "\n".join(bench.read_raw_lines("laws"))
    for index in range(_REPORT_COUNT):
        report = text[index * _REPORT_LENGTH : (index + 1) * _REPORT_LENGTH]
        _write_pdf(directory / f"{index}.pdf", report.splitlines())
    terms_path = bench.scratch_directory / "terms.txt"
    terms_path.write_text("\n".join(_TERMS), "utf-8")
    yield bench.compare_speed(
        f"{_REPORT_COUNT} PDFs, `count --terms --per-file`",
        make_process_job(*HMMSEG_COMMAND, "count", "--terms", terms_path, "--per-file", directory),
        make_process_job(sys.executable, "-c", _PEER_SCRIPT, terms_path, directory),
        min_speedup=2,
        round_count=3,
    )


def _write_pdf(path: Path, paragraphs: list[str]) -> None:
    """Typeset `paragraphs` on A4 pages with a running header and page numbers."""

    def draw_margins(canvas: Canvas, document: SimpleDocTemplate) -> None:
        canvas.setFont(_FONT, 9)
        canvas.drawString(72, 800, "青禾农业股份有限公司年度报告")
        canvas.drawCentredString(297, 40, f"第 {document.page} 页")

    style = ParagraphStyle(
        "body", fontName=_FONT, fontSize=10.5, leading=16, firstLineIndent=21, wordWrap="CJK"
    )
    flowables = [Paragraph(html.escape(text), style) for text in paragraphs if text.strip()]
    SimpleDocTemplate(str(path)).build(
        flowables, onFirstPage=draw_margins, onLaterPages=draw_margins
    )
