"""Tests of `read_document` on plain text, Word, HTML, EPUB and subtitle files."""

import pickle
import struct
import subprocess
import sys
import zipfile

import pytest

import segmenter
from segmenter.files import documents
from segmenter.files.documents import load_paragraphs
from segmenter.files.text import DOCUMENT_SUFFIXES, is_document

LIBRARIES = {".pdf": "pypdfium2", ".docx": "docx", ".html": "selectolax", ".epub": "selectolax"}
LIBRARIES |= dict.fromkeys([".srt", ".ass", ".vtt"], "pysubs2")
WRAPPED_LINES = [
    "过去一年，合作社在三个村庄试行了节水灌",
    "溉，并把省下的钱投入仓库改造。明年的节",
    "水灌溉面积还将扩大，社员们也同意继续投",
    "入人力。",
]
OPENXML = "http://schemas.openxmlformats.org"
WORD_NAMESPACES = (
    f'xmlns:w="{OPENXML}/wordprocessingml/2006/main" xmlns:mc="{OPENXML}/markup-compatibility/2006"'
)


def read_text(directory, name, text, encoding="utf-8", **options):
    path = directory / name
    if library := LIBRARIES.get(path.suffix.lower()):
        pytest.importorskip(library)
    path.write_bytes(text.encode(encoding))
    return list(segmenter.read_document(path, **options))


def write_archive(path, members):
    pytest.importorskip(LIBRARIES[path.suffix])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def make_relationships(targets):
    items = "".join(
        f'<Relationship Id="{kind}" Target="{target}" '
        f'Type="{OPENXML}/officeDocument/2006/relationships/{kind}"/>'
        for kind, target in targets.items()
    )
    return f'<Relationships xmlns="{OPENXML}/package/2006/relationships">{items}</Relationships>'


def write_docx(directory, body, **parts):
    content_type = "application/vnd.openxmlformats-officedocument.wordprocessingml"
    overrides = "".join(
        f'<Override PartName="/word/{name}.xml" ContentType="{content_type}.{kind}+xml"/>'
        for name, kind in [("document", "document.main"), *zip(parts, parts, strict=True)]
    )
    members = {
        "[Content_Types].xml": (
            f'<Types xmlns="{OPENXML}/package/2006/content-types">{overrides}</Types>'
        ),
        "_rels/.rels": make_relationships({"officeDocument": "word/document.xml"}),
        "word/_rels/document.xml.rels": make_relationships({name: f"{name}.xml" for name in parts}),
    }
    for name, xml in {"document": f"<w:body>{body}</w:body>", **parts}.items():
        members[f"word/{name}.xml"] = f"<w:{name} {WORD_NAMESPACES}>{xml}</w:{name}>"
    return write_archive(directory / "report.docx", members)


def make_run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def make_paragraph(text):
    return f"<w:p>{make_run(text)}</w:p>"


def write_epub(directory, extra_members=None):
    chapter = (
        '<html xmlns="http://www.w3.org/1999/xhtml"><head><title/><script src="a.js"/></head>'
        "<body><p>{}<br/>完</p></body></html>"
    )
    members = {
        "META-INF/container.xml": '<container><rootfile full-path="book/a.opf"/></container>',
        "book/a.opf": (
            '<package xmlns="http://www.idpf.org/2007/opf"><manifest>'
            '<item id="b" href="b.xhtml"/><item id="a" href="../text/a%201.xhtml"/>'
            '<item id="toc" href="toc.xhtml"/></manifest>'
            '<spine><itemref idref="a"/><itemref idref="b"/></spine></package>'
        ),
        "book/b.xhtml": chapter.format("第二章").encode("utf-16"),
        "book/toc.xhtml": chapter.format("目录"),
        "text/a 1.xhtml": chapter.format("第一章"),
    }
    return write_archive(directory / "book.epub", members | (extra_members or {}))


def test_is_document_ignores_case():
    assert all(is_document(f"a{suffix.upper()}") for suffix in DOCUMENT_SUFFIXES)
    assert not any(map(is_document, ["a.txt", "a.txt.gz", "pdf", "-"]))


def test_plain_text_imports_no_format_library(tmp_path):
    (tmp_path / "a.txt").write_text("茶叶", "utf-8")
    code = (
        "import sys, segmenter; list(segmenter.read_document(sys.argv[1])); "
        f"assert not set(sys.modules) & {set(LIBRARIES.values())}"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "a.txt"]).returncode == 0


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_plain_text_is_decoded_and_unwrapped(tmp_path, encoding):
    text = "\r\n".join(["年报", "", *WRAPPED_LINES])
    assert read_text(tmp_path, "a.txt", text, encoding) == ["年报", "".join(WRAPPED_LINES)]
    assert read_text(tmp_path, "a.txt", text, encoding, unwrap=False) == ["年报", *WRAPPED_LINES]


def test_docx_has_only_visible_runs(tmp_path):
    runs = [
        make_run("茶"),
        f"<w:hyperlink>{make_run('叶', '<w:b/>')}</w:hyperlink>",
        "<w:del><w:r><w:delText>歉收</w:delText><w:br/></w:r></w:del>",
        f"<w:moveFrom>{make_run('移走')}</w:moveFrom>",
        f"<w:ins>{make_run('丰')}</w:ins>",
        make_run("隐藏", "<w:vanish/>"),
        make_run("答案", '<w:rStyle w:val="Hidden"/>'),
        "<w:r><w:instrText>PAGE</w:instrText></w:r>",
        f"<w:r><w:ruby><w:rt>{make_run('shōu')}</w:rt>",
        f"<w:rubyBase>{make_run('收')}</w:rubyBase></w:ruby></w:r>",
        make_run("了", '<w:vanish w:val="0"/>'),
    ]
    styles = '<w:style w:styleId="Hidden"><w:rPr><w:vanish/></w:rPr></w:style>'
    path = write_docx(tmp_path, f"<w:p>{''.join(runs)}</w:p>", styles=styles)
    assert load_paragraphs(path) == ["茶叶丰收了"]


def test_docx_has_each_table_cell_once(tmp_path):
    def make_row(properties, content):
        return f"<w:tr><w:tc><w:tcPr>{properties}</w:tcPr>{content}</w:tc></w:tr>"

    rows = [
        make_row('<w:gridSpan w:val="2"/><w:vMerge w:val="restart"/>', make_paragraph("合并")),
        make_row("<w:vMerge/>", make_paragraph("遮住")),
        make_row("", f"<w:tbl>{make_row('', make_paragraph('嵌套'))}</w:tbl>"),
    ]
    body = f"{make_paragraph('表前')}<w:tbl>{''.join(rows)}</w:tbl>{make_paragraph('表后')}"
    assert load_paragraphs(write_docx(tmp_path, body)) == ["表前", "合并", "嵌套", "表后"]


def test_docx_has_text_boxes_content_controls_and_footnotes(tmp_path):
    box = f"<w:txbxContent>{make_paragraph('文本框')}</w:txbxContent>"
    drawing = (
        f"<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice>"
        f"<mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r>"
    )
    body = (
        f"<w:p>{make_run('茶')}{drawing}{make_run('叶')}</w:p>"
        f"<w:sdt><w:sdtContent>{make_paragraph('控件')}</w:sdtContent></w:sdt>"
    )
    path = write_docx(
        tmp_path, body, footnotes=make_paragraph("脚注"), comments=make_paragraph("批注")
    )
    assert load_paragraphs(path) == ["茶叶", "文本框", "控件", "脚注"]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<p>茶<b>叶</b><!-- 注 --><a href=a>丰</a>&#x6536;&amp;", ["茶叶丰收&"]),
        ("<title>题</title><style>p{}</style>茶<script>a</script>叶", ["茶叶"]),
        ("<ruby>茶<rp>(</rp><rt>chá</rt><rp>)</rp>叶<rt>yè</rt></ruby>", ["茶叶"]),
        ('茶<p hidden>甲</p><i style="color:red; DISPLAY: none">乙</i>叶', ["茶叶"]),
        ("<div>甲<p>乙</p>丙<br>丁</div><table><td>戊<td>己</table>", list("甲乙丙丁戊己")),
        ("<p>茶\n   叶 green\n  tea</p><pre>甲\n乙</pre>", ["茶叶 green tea", "甲", "乙"]),
        ("茶&shy;<wbr>&#8203;叶", ["茶叶"]),
        ("<br>".join(WRAPPED_LINES), ["".join(WRAPPED_LINES)]),
        pytest.param("<span>" * 3000 + "茶叶", ["茶叶"], id="deep nesting"),
        ("", []),
    ],
)
def test_html_has_only_visible_text(tmp_path, markup, expected):
    assert read_text(tmp_path, "a.HTML", markup) == expected


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("gb2312", "gbk", "镕"),
        ("big5", "big5", "茶葉"),
        ("gbk", "utf-8", "茶叶"),
        ("utf-8", "gbk", WRAPPED_LINES[0]),
        ("unknown", "gbk", WRAPPED_LINES[0]),
    ],
)
def test_html_encoding_is_declared_or_detected(tmp_path, declared, encoding, text):
    markup = f'<meta http-equiv="Content-Type" content="text/html; charset={declared}"><p>{text}'
    assert read_text(tmp_path, "a.html", markup, encoding) == [text]


def test_epub_follows_spine(tmp_path):
    assert load_paragraphs(write_epub(tmp_path)) == ["第一章", "完", "第二章", "完"]


def test_epub_is_rejected_only_if_its_text_is_encrypted(tmp_path):
    def write_encrypted_epub(name):
        xml = f'<encryption><CipherReference URI="{name}"/></encryption>'
        return write_epub(tmp_path, {"META-INF/encryption.xml": xml})

    assert load_paragraphs(write_encrypted_epub("book/font.otf"))[0] == "第一章"
    with pytest.raises(segmenter.InputError, match=r"book\.epub: is encrypted"):
        load_paragraphs(write_encrypted_epub("book/b.xhtml"))


SUBTITLES = {
    "a.SRT": (
        "1\r\n00:00:01,000 --> 00:00:03,000\r\n{\\an8}<font color=red>灯</font>塔\r\n等渔船\r\n\r\n"
        "2\r\n00:00:04,000 --> 00:00:06,000\r\n<i>回家</i>\r\n"
    ),
    "a.vtt": (
        "WEBVTT\n\nfirst\n00:01.000 --> 00:03.000 align:start\n"
        "<v 小鹿><ruby>灯<rt>dēng</rt></ruby><00:02.000>塔\n等渔船\n\nNOTE 待校对\n\n"
        "second\n00:04.000 --> 00:06.000\n回&#x5bb6;\n"
    ),
    "a.ass": (
        "[Events]\n"
        "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
        "Dialogue: 0,0:00:01.00,0:00:03.00,Main,小鹿,0,0,0,,{\\pos(9,9)}灯{\\b1}塔\\N等渔船\n"
        "Comment: 0,0:00:01.00,0:00:03.00,Main,,0,0,0,,待校对\n"
        "Dialogue: 0,0:00:01.00,0:00:03.00,Main,,0,0,0,,{\\p1}m 0 0 l 9 9\n"
        "Dialogue: 0,0:00:04.00,0:00:06.00,Main,,0,0,0,,{\\p1}m 0 0 l 9 9{\\p0}回家\n"
    ),
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", SUBTITLES)
def test_subtitles_have_only_displayed_text(tmp_path, name, encoding):
    assert read_text(tmp_path, name, SUBTITLES[name], encoding) == ["灯塔", "等渔船", "回家"]


@pytest.mark.parametrize("suffix", [".pdf", ".docx", ".epub", ".srt", ".ass", ".vtt"])
def test_damaged_file_error_names_file_and_can_be_pickled(tmp_path, suffix):
    with pytest.raises(segmenter.InputError, match=rf"a\{suffix}: is damaged") as error:
        read_text(tmp_path, f"a{suffix}", "这不是文档")
    assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)


def test_encrypted_docx_is_rejected(tmp_path):
    with pytest.raises(segmenter.InputError, match=r"a\.docx: is encrypted"):
        read_text(tmp_path, "a.docx", "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "latin-1")


def test_missing_file_raises_os_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        load_paragraphs(tmp_path / "a.pdf")


@pytest.mark.parametrize("suffix", [".pdf", ".docx", ".html", ".srt"])
def test_missing_library_error_gives_install_command(tmp_path, monkeypatch, suffix):
    for name in [*LIBRARIES.values(), "selectolax.lexbor", "segmenter.files.pdf"]:
        monkeypatch.setitem(sys.modules, name, None)
    (tmp_path / f"a{suffix}").touch()
    with pytest.raises(segmenter.InputError, match=r'pip install "hmmseg\[documents\]"'):
        load_paragraphs(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("has_false_size", [False, True])
@pytest.mark.parametrize("suffix", [".docx", ".epub"])
def test_archive_past_limit_is_rejected(tmp_path, monkeypatch, suffix, has_false_size):
    monkeypatch.setattr(documents, "MAX_EXPANSION_BYTES", 2_000_000)
    path = write_archive(tmp_path / f"a{suffix}", {"a.xml": bytes(10_000_000)})
    if has_false_size:
        sizes = struct.pack("<I", 10_000_000), struct.pack("<I", 100)
        path.write_bytes(path.read_bytes().replace(*sizes))
    with pytest.raises(segmenter.InputError, match="limit of 2 MB"):
        load_paragraphs(path)
