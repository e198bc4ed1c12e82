from segmenter.tagging.universal_tags import to_universal_tag


def test_to_universal_tag_covers_bundled_tag_set(bundled):
    assert all(to_universal_tag("字", tag) for tag in bundled.tag_set)


def test_to_universal_tag_resolves_x_by_unicode_category():
    assert [to_universal_tag(word, "x") for word in "，😄さ"] == ["PUNCT", "SYM", "X"]
