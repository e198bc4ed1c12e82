"""Regular expressions for the Chinese words, counts and tags in word lists and corpora."""

import re

HAN_RANGES = r"\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # for use inside [ ]
HAN_CHARACTER = re.compile(f"[{HAN_RANGES}]")

COUNT = re.compile(
    r"""
    (?: \d{1,3} (?:,\d{3}){1,6} | \d{1,24} )  # with or without thousands separators
    (?: \.\d{1,24} )?
    (?: [eE][-+]?\d\d? )?
    """,
    re.VERBOSE,
)
# Any string that could be a tag in a user-defined tag set.
TAG = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,23}")
# The tags of the common tag sets. A match is strong evidence that a field is a tag.
KNOWN_TAG = re.compile(
    r"""
    # jieba, and the ICTCLAS set that it follows
      [a-z] | [abdmnrtvz]g | a[dn] | df | mq | n[rstxzw] | nr(?:fg|t|f|j) | nsf | nt[couhs]
    | r[rz] | u[dgjlvz] | v[dinq] | eng
    # Universal Dependencies
    | NOUN | PROPN | VERB | ADJ | ADV | ADP | AUX | PRON | DET | NUM | PART | [CS]CONJ | PUNCT
    # the Chinese Treebank
    | N[NRT] | V[VACE] | DE[CGRV] | AD | JJ | PN | PU | LC
    # named-entity types
    | PER | PERSON | ORG | LOC | GPE | TIME
    """,
    re.VERBOSE,
)
