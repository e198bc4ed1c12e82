"""Character folding, which maps variant characters to one canonical form.

A *fold* is a mapping from a variant character, such as a traditional or full-width one, to its
canonical character. Each model stores one. This module converts it to the forms that are applied.

Decoding also folds *radicals*: the Kangxi radicals, the CJK Radicals Supplement and the CJK
compatibility ideographs, which text from a PDF often has in place of identical-looking unified
ideographs. That mapping is in no model's file, so it applies to stored models too. Estimation does
not fold radicals, because the bundled files were estimated from text that has a few; `train`
applies `replace_radicals` to its input instead.
"""

import functools
import json
import re
import unicodedata
from array import array
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from operator import methodcaller
from types import MappingProxyType

from segmenter.bundled import FOLD_PATH
from segmenter.native.constants_kernel import FOLD_TABLE_SIZE

# Not compiled here, to keep imports fast.
_RADICAL_PATTERN = "[\u2e80-\u2fdf\uf900-\ufaff\U0002f800-\U0002fa1f]"
# NFKC maps these to unified ideographs: the Kangxi radicals, and two compatibility blocks.
_DECOMPOSABLE_RANGES = (range(0x2F00, 0x2FD6), range(0xF900, 0xFB00), range(0x2F800, 0x2FA1E))
# Each character of the CJK Radicals Supplement, followed by its Equivalent_Unified_Ideograph in
# Unicode 14. NFKC maps only two of them, and neither unicodedata nor regex has that property.
_SUPPLEMENT_PAIRS = (
    "⺁厂 ⺂乛 ⺃乚 ⺄乙 ⺅亻 ⺆冂 ⺇𠘨 ⺈刀 ⺉刂 ⺊卜 ⺋㔾 ⺌小 ⺍小 ⺎兀 ⺏尣 "
    "⺐尢 ⺑𡯂 ⺒巳 ⺓幺 ⺔彑 ⺕彐 ⺖忄 ⺗心 ⺘扌 ⺙攵 ⺛旡 ⺜日 ⺝月 ⺞歺 ⺟母 "
    "⺠民 ⺡氵 ⺢氺 ⺣灬 ⺤爫 ⺥爫 ⺦丬 ⺧牛 ⺨犭 ⺩王 ⺪𤴔 ⺫目 ⺬示 ⺭礻 ⺮𥫗 "
    "⺯糹 ⺰纟 ⺱罓 ⺲罒 ⺳㓁 ⺴冗 ⺵𦉫 ⺶羊 ⺷𦍌 ⺸𦍋 ⺹耂 ⺺肀 ⺻聿 ⺼肉 ⺽𦥑 "
    "⺾艹 ⺿艹 ⻀艹 ⻁虎 ⻂衤 ⻃覀 ⻄西 ⻅见 ⻆角 ⻇𧢲 ⻈讠 ⻉贝 ⻊𧾷 ⻋车 ⻌辶 "
    "⻍辶 ⻎辶 ⻏邑 ⻐钅 ⻑長 ⻒镸 ⻓长 ⻔门 ⻕𨸏 ⻖阝 ⻗雨 ⻘青 ⻙韦 ⻚页 ⻛风 "
    "⻜飞 ⻝食 ⻞𩙿 ⻟飠 ⻠饣 ⻡𩠐 ⻢马 ⻣骨 ⻤鬼 ⻥鱼 ⻦鸟 ⻧卤 ⻨麦 ⻩黄 ⻪黾 "
    "⻫斉 ⻬齐 ⻭歯 ⻮齿 ⻯竜 ⻰龙 ⻱龜 ⻲亀 ⻳龟 "
)


def load_default_fold() -> dict[str, str]:
    """Return the bundled model's fold, which every new model starts from."""
    return json.loads(FOLD_PATH.read_bytes())


def add_radicals(fold: Mapping[str, str]) -> dict[str, str]:
    """Return a copy of `fold` that also maps each radical as it maps the unified ideograph."""
    radical_fold = {
        radical: fold.get(ideograph, ideograph)
        for radical, ideograph in _get_ideograph_by_radical().items()
    }
    return {**radical_fold, **fold}


def replace_radicals(text: str) -> str:
    """Replace each radical in `text` with its unified ideograph, and change nothing else."""
    ideographs = _get_ideograph_by_radical()
    return re.sub(_RADICAL_PATTERN, lambda match: ideographs.get(match[0], match[0]), text)


def replace_word_radicals(words: Sequence[str]) -> Sequence[str]:
    """Apply `replace_radicals` to each of `words`, or return `words` itself if none has one."""
    text = "".join(words)  # one search is much faster than one for each word
    return words if replace_radicals(text) == text else list(map(replace_radicals, words))


def make_fold_function(fold: Mapping[str, str]) -> Callable[[str], str]:
    """Return a function that maps each character of a string through exactly `fold`.

    To fold a string as decoding does, pass `add_radicals(fold)`.
    """
    return methodcaller("translate", str.maketrans(dict(fold)))


def build_fold_table(fold: Mapping[str, str], *, fold_radicals: bool = True) -> "array[int]":
    """Return an array that maps each code point below FOLD_TABLE_SIZE through `fold`.

    If `fold_radicals`, the mapping is `add_radicals(fold)`. Any other character maps to itself.
    Kernels read the array with `fold_char`.
    """
    table = array("I", range(FOLD_TABLE_SIZE))
    for variant, canonical in (add_radicals(fold) if fold_radicals else fold).items():
        if ord(variant) < FOLD_TABLE_SIZE:
            table[ord(variant)] = ord(canonical)
    return table


@functools.cache
def _get_ideograph_by_radical() -> Mapping[str, str]:
    """Return a read-only mapping from each radical to its unified ideograph."""
    ideographs = {pair[0]: pair[1] for pair in _SUPPLEMENT_PAIRS.split()}
    for char in map(chr, chain(*_DECOMPOSABLE_RANGES)):
        if (ideograph := unicodedata.normalize("NFKC", char)) != char:
            ideographs[char] = ideograph
    return MappingProxyType(ideographs)
