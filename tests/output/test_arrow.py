import pytest
from helpers import any_text
from hypothesis import given
from hypothesis import strategies as st

from segmenter import InputError, Segmenter

pa = pytest.importorskip("pyarrow")

SEGMENTER_WITH_RULES = Segmenter(
    user_words=["的 我"], patterns=["我们的?"], stop_words=["的"], drop_whitespace=True
)
UTF8_FRAGMENTS = [
    *(char.encode() for char in "é你😄"),  # to_validated_list
    *(b"\xe4\xbd", b"\xf0\x9f"),  # truncated
    *(b"\xc0\x80", b"\xe0\x80\x80", b"\xf0\x80\x80\x80"),  # overlong
    b"\xed\xa0\x80",  # a surrogate
    b"\xf4\x90\x80\x80",  # above U+10FFFF
    *(b"\xff", b"\xa0"),  # invalid first bytes
]
nullable_texts = st.lists(
    st.none() | any_text.map(lambda text: text.encode(errors="ignore").decode()), max_size=5
)


def to_validated_list(array):
    array.validate(full=True)
    return array.to_pylist()


@given(nullable_texts, st.booleans(), st.sampled_from([{}, {"search": True}, {"full": True}]))
def test_cut_arrow_matches_cut_batch(bundled, texts, has_rules, mode):
    instance = SEGMENTER_WITH_RULES if has_rules else bundled
    expected = [text if text is None else instance.cut_batch([text], **mode)[0] for text in texts]
    words = instance.cut_arrow(pa.array(["前", *texts, "后"])[1:-1], **mode)
    assert isinstance(words, pa.Array)
    assert (words.type, to_validated_list(words)) == (pa.list_(pa.string()), expected)


@given(nullable_texts)
def test_cut_arrow_with_tags_matches_tag(texts):
    expected = [
        text if text is None else [pair._asdict() for pair in SEGMENTER_WITH_RULES.tag(text)]
        for text in texts
    ]
    assert (
        to_validated_list(
            SEGMENTER_WITH_RULES.cut_arrow(pa.array(texts, pa.large_string()), tags=True)
        )
        == expected
    )


@given(st.lists(st.binary(max_size=6) | st.sampled_from(UTF8_FRAGMENTS), max_size=3))
def test_cut_arrow_replaces_invalid_utf8_like_python(bundled, data):
    expected = [bundled.cut(row.decode(errors="replace")) for row in data]
    assert (
        to_validated_list(bundled.cut_arrow(pa.array(data, pa.binary()).view(pa.string())))
        == expected
    )


def test_cut_arrow_ignores_bytes_of_null_row(bundled):
    non_null = pa.array(["你好", "藏", "世界"])
    validity_bitmap = pa.py_buffer(bytes([0b101]))
    column = pa.Array.from_buffers(pa.string(), 3, [validity_bitmap, *non_null.buffers()[1:]])
    assert to_validated_list(bundled.cut_arrow(column)) == [["你好"], None, ["世界"]]


def test_cut_arrow_segments_long_and_chunked_columns_in_parallel(bundled, sentences):
    lines = [*map("".join, sentences), "", "研究生命" * 50_000, *[""] * 100_000] * 2
    expected = bundled.cut_batch(lines)
    assert to_validated_list(bundled.cut_arrow(pa.array(lines), jobs=2)) == expected
    chunked = bundled.cut_arrow(pa.chunked_array([lines[:7], [], lines[7:]], pa.string()), jobs=2)
    assert isinstance(chunked, pa.ChunkedArray)
    assert to_validated_list(chunked) == expected


def test_cut_arrow_shares_input_buffer(bundled):
    column = pa.array(["我是电视台的程序员"])
    assert bundled.cut_arrow(column).values.buffers()[2].address == column.buffers()[2].address


def test_cut_arrow_accepts_all_null_column_of_any_type(bundled):
    assert to_validated_list(bundled.cut_arrow(pa.array([None]))) == [None]
    assert to_validated_list(bundled.cut_arrow(pa.array([None], pa.float64()))) == [None]


@pytest.mark.parametrize("column", ["研究", [1, "好"], ["好", 1], pa.array([1]), pa.array([["a"]])])
def test_cut_arrow_rejects_non_text_column(bundled, column):
    with pytest.raises(TypeError, match="column must"):
        bundled.cut_arrow(column)


def test_cut_arrow_returns_empty_array_for_empty_column(bundled):
    words = bundled.cut_arrow(pa.array([], pa.string()))
    assert isinstance(words, pa.Array)
    assert (words.type, to_validated_list(words)) == (pa.list_(pa.string()), [])


def test_cut_arrow_accepts_dictionary_column(bundled):
    column = pa.array(["你好", None, "你好"]).dictionary_encode()
    assert to_validated_list(bundled.cut_arrow(column)) == [["你好"], None, ["你好"]]


def test_cut_arrow_rejects_lone_surrogate(bundled):
    with pytest.raises(InputError, match="lone surrogate"):
        bundled.cut_arrow(["好\ud83d"])
