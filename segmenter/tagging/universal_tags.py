"""Mapping from the common Chinese tag sets to Universal Dependencies (UPOS) tags."""

import unicodedata

# Left: jieba's tags and the few that People's Daily adds. Right: the Penn Chinese Treebank's.
_TAGS_BY_UNIVERSAL_TAG = {
    "NOUN": "n vn an t s f q j Ng Tg    NN NT M",
    "PROPN": "nr ns nt nz nrt nrfg      NR",
    "VERB": "v i Vg                     VV VE",
    "AUX": "                            VC SB LB AS",
    "ADJ": "a b z Ag Bg                 VA JJ",
    "ADV": "d ad vd Dg                  AD",
    "NUM": "m Mg                        CD OD",
    "PRON": "r Rg                       PN",
    "DET": "                            DT",
    "ADP": "p                           P LC BA",
    "CCONJ": "c                         CC",
    "SCONJ": "                          CS",
    "PART": "u uj ul uz ug uv ud y h k  DEC DEG DER DEV SP MSP ETC",
    "INTJ": "e o                        IJ ON",
    "PUNCT": "x w                       PU",
    "SYM": "",
    "X": "eng l nx                      FW",
}
_UNIVERSAL_TAG_BY_TAG = {
    tag: universal_tag
    for universal_tag, tags in _TAGS_BY_UNIVERSAL_TAG.items()
    for tag in [universal_tag, *tags.split()]
}
_UNIVERSAL_TAG_BY_MAJOR_CATEGORY = {"P": "PUNCT", "S": "SYM"}


def to_universal_tag(word: str, tag: str) -> str | None:
    """Return the UPOS tag closest to `tag` for `word`, or None if `tag` is in no known tag set."""
    # "x" covers every token that is not Chinese, numeric or alphabetic, so Unicode decides.
    if tag == "x":
        major_category = unicodedata.category(word[0])[0]
        return _UNIVERSAL_TAG_BY_MAJOR_CATEGORY.get(major_category, "X")
    return _UNIVERSAL_TAG_BY_TAG.get(tag)
