import json

import pytest
from helpers import any_text
from hypothesis import example, given

from segmenter import Segmenter
from segmenter.tagging.universal_tags import to_universal_tag

EDGE_CASE_TEXT = '"\\\x00\b\f\t\r\x1f\x7f\x85\u2028\u2029 我 \t的a\t b$，𠀀\n\n \n' + "我，" * 3000
texts = any_text.map(lambda text: text.encode(errors="ignore").decode())


@pytest.fixture(scope="module")
def segmenter_with_rules():
    return Segmenter(patterns=[r"a\s+b?"], stop_words=["的"], user_words={"我": 'A"B'})


def format_text(segmenter, output_format, text, search=False, tags=False):
    write = segmenter.engine.make_writer(output_format, " ", search=search, full=False, tags=tags)
    return write(text + "\n").decode()


@pytest.mark.parametrize("options", [{}, {"search": True}, {"tags": True}])
@given(text=texts)
@example(text=EDGE_CASE_TEXT)
def test_json_writer_matches_tokens_of_each_line(segmenter_with_rules, options, text):
    if "tags" in options:
        token_lists = segmenter_with_rules.tag_tokens(text.split("\n"))
    else:
        token_lists = segmenter_with_rules.tokenize_batch(text.split("\n"), **options)
    lines = format_text(segmenter_with_rules, "jsonl", text, **options).splitlines()
    expected = [{"tokens": list(map(list, tokens))} for tokens in token_lists]
    assert list(map(json.loads, lines)) == expected


@given(text=texts)
@example(text=EDGE_CASE_TEXT)
def test_write_conllu_matches_tagged_tokens_of_each_line(segmenter_with_rules, text):
    expected = ""
    for tokens in segmenter_with_rules.tag_tokens(text.split("\n")):
        words = [token for token in tokens if not token.word.isspace()]
        comment = rows = ""
        for word_id, (word, _, end, tag) in enumerate(words, 1):
            form = " ".join(word.split())
            has_space_after = word_id == len(words) or words[word_id].start > end
            universal_tag = to_universal_tag(word, tag) or "_"
            misc = "_" if has_space_after else "SpaceAfter=No"
            comment += f"{form} " if has_space_after else form
            rows += f"{word_id}\t{form}\t_\t{universal_tag}\t{tag}\t_\t_\t_\t_\t{misc}\n"
        if words:
            expected += f"# text = {comment.rstrip()}\n{rows}\n"
    assert format_text(segmenter_with_rules, "conllu", text, tags=True) == expected
