import pytest

from segmenter import Corpus, InputError

EXPECTED = [["中央", "电视台", "的", "I/O"], ["我", "爱", "[", "你"]]
EMPTY_COLUMNS = "\t_" * 8
CONLLU = f"""# sent_id = 1
1-2\t中央电视台{EMPTY_COLUMNS}
1\t中央{EMPTY_COLUMNS}
2\t电视台{EMPTY_COLUMNS}
2.1\t_{EMPTY_COLUMNS}
3\t的{EMPTY_COLUMNS}
4\tI/O{EMPTY_COLUMNS}

# text = 我爱[你
1\t我{EMPTY_COLUMNS}
2\t爱{EMPTY_COLUMNS}
3\t[{EMPTY_COLUMNS}
4\t你{EMPTY_COLUMNS}"""
BMES = "中 B,央 E,电 B,视 M,台 E,的 S,I B,/ M,O E,,我 S,爱 S,[ S,你 S".replace(",", "\n")

CHARACTERS = BMES.replace(" ", "/").replace("\n", " ").replace("  ", "\n")
JSON = '{"id": 1, "words": ["中央", "电视台", "的", "I/O"]}\n["我", "爱", "[", "你"]'
PLAIN = "我们 爱 你\n" * 600


def read_corpus(working_directory, text, **options):
    """Save `text` as a corpus, and return its sentences and its format description."""
    (working_directory / "corpus.txt").write_text(text, "utf-8")
    corpus = Corpus("corpus.txt", **options)
    return list(corpus), corpus.format


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("中央 电视台 的 I/O\n我 爱 [ 你\n", "spaces"),
        (" 中央  电视台\t的\u3000I/O \n\n\n我 爱 [ 你", "spaces"),
        ("19980101-01-001-001/m  [中央/n 电视台/n]nt 的{de5}/u I/O/nx\n我/r 爱/v [/w 你/r", "tag"),
        ("[中央/n 电视台/n]/nt 的/ude1 I/O/x\n我/r 爱/Vg [/w 你/r", "tag"),
        ("中央_NN 电视台_NN 的_DEG I/O_NN\n我_PN 爱_VV [_PU 你_PN", "tag"),
        ("[[中央/n 电视台/n]nt 的/u]nt I/O/x\n我/r 爱/v [/w 你/r", "tag"),
        ("中央_NR-SHORT 电视台#NN 的#DEG I/O#NN\n我#PN 爱#VV [#PU 你#PN", "tag"),
        (
            "中央(Nc) 电视台(Nc)[+nom] 的(DE) I/O(FW)\n我(Nh) 爱(V_2) [(DASHCATEGORY) 你(Nh)",
            "tag",
        ),
        (CHARACTERS, "character/BMES"),
        (CHARACTERS.lower().replace("i/b", "I/b").replace("o/e", "O/e"), "character/BMES"),
        (JSON, "JSON"),
        (CONLLU, "CoNLL-U"),
        ("#text=我爱你\n" * 600 + CONLLU, "CoNLL-U"),
        (BMES, "BMES"),
        (BMES.replace(" ", " x ").replace("E\n", "E 7\n"), "BMES"),
        (BMES.replace(" ", "\t").replace("B\n", "B-NN\n").replace("M", "I"), "BMES"),
    ],
)
def test_corpus_detects_format(working_directory, text, format):
    sentences, description = read_corpus(working_directory, text)
    assert sentences == EXPECTED
    assert format in description


@pytest.mark.parametrize(
    "line",
    [
        "我们/r 爱/v 你/r",
        "我们(Nh) 爱(VL) 你(Nh)",
        "我/B 们/E 爱/S 你/S",
        '{"words":["我们","爱","你"]}',
    ],
)
def test_corpus_reads_other_format_after_plain_sentences(working_directory, line):
    assert read_corpus(working_directory, PLAIN + line)[0] == [["我们", "爱", "你"]] * 601


@pytest.mark.parametrize(
    "text",
    [
        "急性淋巴细胞白血病 的 治疗\n冠状动脉粥样硬化 是 常见病",
        "安装 numpy\n打开 PDF\n使用 Python",
        "f(x) km/h\n方案 B 很 好\n研究\t研究",
        PLAIN + "这一行没有切开，别的都切开了。\n" + PLAIN + "北京大学\n" * 100,
    ],
    ids=["long terms", "short lines", "like tags", "a stray line and a word list"],
)
def test_corpus_accepts_unusual_plain_sentences(working_directory, text):
    assert read_corpus(working_directory, text)[0] == [line.split() for line in text.splitlines()]


@pytest.mark.parametrize(
    ("text", "format", "expected"),
    [
        (
            "表 1\n图 2\n甲/A 乙/B\n表 3",
            "words",
            [["表", "1"], ["图", "2"], ["甲/A", "乙/B"], ["表", "3"]],
        ),
        ("男/B 女/E", "tagged", [["男", "女"]]),
    ],
)
def test_corpus_explicit_format_disables_detection(working_directory, text, format, expected):
    sentences, _ = read_corpus(working_directory, text, format=format)
    assert sentences == expected


SLASHED_PAIRS = [
    [("洛阳", "ns"), ("1/2", "m"), ("km/h", "q"), ("元/kg", "q"), ("/", "wp"), ("I/O", "n")],
    [("见", "v"), ("http://example.com/a_b/c", "ws"), ("公里/小时", "q"), ("的", "u")],
    [("好", "a")],
]


@pytest.mark.parametrize("format", [None, "tagged"])
@pytest.mark.parametrize(
    "template",
    [
        "%s/%s",
        "%s/%s/O",
        "%s/%s/S-Ns",
        "%s/%s/B-NP/I-PER.NAM",
        "%s/%s/2/SBV",
        "%s/%s/hou2",
        "%s_%s_B_LOC",
        "%s|%s|O",
        "%s#%s#ORG",
    ],
)
def test_corpus_drops_columns_after_tag(working_directory, template, format):
    text = "\n".join(" ".join(template % pair for pair in pairs) for pairs in SLASHED_PAIRS)
    sentences, _ = read_corpus(working_directory, text, format=format)
    assert sentences == [[word for word, _ in pairs] for pairs in SLASHED_PAIRS]
    assert list(Corpus("corpus.txt", format=format).tagged()) == SLASHED_PAIRS


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("周岚/nh/S-Nh", "周岚"),
        ("IBM/ws/S-Ni km/h/q/O", "IBM km/h"),
        ("住/v 洛阳/ns/LOC", "住 洛阳"),
        ("洛阳/B-LOC 1/2/O km/h/O", "洛阳 1/2 km/h"),
        ("km/h/q TCP/IP/nx", "km/h TCP/IP"),
        ("元/kg/q", "元/kg"),
        ("公里/小时/q 元/吨/q", "公里/小时 元/吨"),
    ],
)
def test_corpus_counts_columns_on_each_line(working_directory, line, expected):
    sentences, _ = read_corpus(working_directory, "我/r 爱/v 你/r\n" * 5 + line)
    assert sentences[-1] == expected.split()


def test_corpus_rejects_lines_not_in_explicit_format(working_directory):
    with pytest.raises(InputError, match=r"line 1: .* does not fit .*CoNLL-U"):
        read_corpus(working_directory, PLAIN, format="conllu")


def test_corpus_rejects_unknown_format():
    with pytest.raises(InputError, match="use one of words, "):
        Corpus("corpus.txt", format="xml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n \n", "is empty"),
        ("我爱程序员。\n我是祖国的花朵。\n", "not segmented"),
        ("第一条 为了保护民事主体的合法权益，制定本法。\n" * 3, "not segmented"),
        ("北京\n上海\n" * 20, "not segmented"),
        ("我/爱/程序员/。\n", "not segmented"),
        ("我 / 爱 / 程序员\n", "/ or |"),
        ("北京\tns\n很\td\n大\ta\n", "one word and a tag"),
        ("北 B-LOC\n京 I-LOC\n很 O\n大 O\n啊 O\n", "one word and a tag"),
        ("B 北\nE 京\nS 大\n", "one word and a tag"),
        ('"北"\t"B"\n"京"\t"E"\n"大"\t"S"\n', "one word and a tag"),
        ("北京 100\n上海 20\n天津 3\n", "--lexicon"),
        (BMES + "\n好 X", "line 15"),
        (CONLLU + "\noops", "line 14"),
        (JSON + '\n{"text": "我爱你"}', "line 3"),
        ("['我们', '爱', '你']", "line 1"),
        ("北/B-LOC 京/I-LOC 大/O", "line 1"),
        ("今天天气真不错 我们去公园玩吧\n", "not segmented"),
        ('[\n {\n  "words": [\n', "one JSON document"),
        ("我们,爱,你\n", "not segmented"),
        (" ".join(map(chr, range(0x4E00, 0x4E60))), "cut into characters"),
        ("我们爱你\t我们 爱 你\n", "has columns"),
        ("我们爱你\tBESS\n", "has columns"),
        ("我 们 爱 你\tB E S S\n", "has columns"),
        ("好评\t我们 爱 你\n" * 2, "has columns"),
        ("1 我们 爱 你\n2 我们 爱 你\n3 我们 爱 你\n", "number before"),
        ("我们<Nh> 爱<VL> 你<Nh>\n", "unknown style"),
        (PLAIN + CONLLU, "line 602"),
        (PLAIN + BMES, "line 603"),
        (PLAIN + "北京 100\n" * 10, "line 610"),
        (PLAIN + "我们爱你\t我们 爱 你", "line 601"),
        (PLAIN + "我是祖国的花朵。\n" * 30, "line 601: is not segmented"),
        (PLAIN + "我是祖国的花朵。\n我们 爱 你\n" * 50, "line 601: is not segmented"),
    ],
    ids=lambda value: value[-20:],
)
def test_corpus_rejects_invalid_file(working_directory, text, message):
    with pytest.raises(InputError, match=f"^corpus.txt.*({message})"):
        read_corpus(working_directory, text)
