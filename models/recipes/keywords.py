"""Build the bundled IDF table and stop words: `python -m models.recipes.keywords DATA`.

Terms are selected with the bundled model and tagger, so build those first.
"""

import gzip
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import click
import msgspec
import regex

from segmenter import Segmenter
from segmenter.extraction.idf_compiler import IdfFile
from segmenter.extraction.ranker_kernel import DEFAULT_IDF
from segmenter.text.normalization import load_default_fold

from .. import IDF_PATH, STOP_WORDS_PATH
from . import sources
from .sources import WordLists

# wordfreq has no documents, so an IDF is estimated as if each document had this many words.
_WORDS_PER_DOCUMENT = 55
_WORDFREQ_TOTAL = 1e9  # wordfreq's counts are per billion words
_IDF_STEPS_PER_UNIT = 5  # IDFs are rounded to multiples of 0.2
_TERM_LISTS = ["titles-wikipedia", "medical-diagnoses", "medical-drugs"]
_TERM_LISTS += [f"thuocl-{field}" for field in ("it", "medical", "caijing", "law", "food", "car")]
_TERM_PATTERN = regex.compile(r"(?=.*\p{Han})[\p{Han}a-z]{2,8}")
_TERM_TAGS = frozenset(["n", "vn", "v", "a", "an", "b", "nz", "eng"])
_NAME_TAGS = frozenset(["nr", "ns", "nt", "nz"])
_MAX_WORDS_PER_TERM = 3

# Removed from the public stop list, because they carry information about a text's topic.
_CONTENT_WORDS = """
    人 人们 好 大 小 结果 开始 当地 本地 对比 对待 对方 区 阿 巴 巴巴 腾 管 望 冲 冒 打 吓 乘 借 赶
    归 光 一般 全体 上下 前后 眨眼 贼死 借傥然 关于具体地说
"""
# Added to the public stop list.
_FUNCTION_WORDS = """
    没 没有 未 太 挺 非常 比较 十分 特别 真 真的 已经 正在 曾经 应 应当 应该 必须 不能 不会 不要
    不得 可能 需要 进行 予以 一下 一点 一直 一定 一起 有点 有点儿 这种 那种 这项 此类 之后 之前
    之间 之中 以下 以后 以前 以内 以外 里 外 前 间 两 次 种 条 项 位 只能 只好 才是 都是 也是 还能
    其实 确实 具有 能够 所谓 一类 没有什么 实在 并非 并不 不再 算 觉得
    嘅 咗 啲 喺 係 唔 佢 我哋 你哋 佢哋 呢个 嗰个
"""
_ENGLISH_STOP_WORDS = """
    a an and are as at be been but by can do does for from had has have he her his how i if in into
    is it its my no not of on or our she so than that the their them then there these they this to
    was we were what when which who will with would you your
"""
# Entities such as &nbsp; are common in scraped text. Those that are also words (amp) are omitted.
_HTML_ENTITIES = "nbsp emsp ensp quot ldquo rdquo lsquo rsquo hellip mdash ndash middot"


def build_stop_words(word_lists: WordLists) -> list[str]:
    """Return Chinese function words in both scripts, English ones, and HTML entity names."""
    data_directory = word_lists.data_directory
    public_list = sources.read_text(data_directory, "words/stopwords.txt").split()
    words = {word for word in public_list if regex.fullmatch(r"\p{Han}+", word)}
    words = words.difference(_CONTENT_WORDS.split()).union(_FUNCTION_WORDS.split())

    folded_words = set(map(word_lists.fold_text, words))
    traditional_text = sources.read_text(data_directory, "raw/wiki-traditional.txt")
    variants = [word for word, *_ in sources.read_rows(data_directory, "cedict-traditional")]
    variants += _unfold_words(folded_words, traditional_text, word_lists)
    words.update(word for word in variants if word_lists.fold_text(word) in folded_words)

    english_words = _ENGLISH_STOP_WORDS.split()
    english_words += [word.capitalize() for word in english_words]
    return sorted(words) + sorted(english_words + _HTML_ENTITIES.split())


def build_idf_file(word_lists: WordLists, stop_words: Iterable[str]) -> IdfFile:
    """Build the IDF file: IDFs estimated from wordfreq's counts, the terms, and `stop_words`."""
    counts: Counter[str] = Counter()
    for word, count in word_lists.read_counts("wordfreq").items():
        counts[word.lower()] += count
    words_by_idf = defaultdict(list)
    for word, count in counts.items():
        exact_idf = math.log(_WORDFREQ_TOTAL / _WORDS_PER_DOCUMENT / count)
        idf = max(round(_IDF_STEPS_PER_UNIT * exact_idf), 1) / _IDF_STEPS_PER_UNIT
        if idf < DEFAULT_IDF:
            words_by_idf[idf].append(word)
    return IdfFile(
        idf={idf: _serialize_words(words) for idf, words in sorted(words_by_idf.items())},
        terms=_serialize_words(_select_terms(word_lists)),
        stop_words=_serialize_words(word_lists.fold_text(word).lower() for word in stop_words),
    )


def _unfold_words(words: Iterable[str], text: str, word_lists: WordLists) -> list[str]:
    """Rewrite folded `words` with each character's most frequent variant in `text`."""
    # In ascending order of frequency, so that the most frequent variant overwrites the others.
    variants = {
        word_lists.fold_text(char): char for char, _ in reversed(Counter(text).most_common())
    }
    return ["".join(variants.get(char, char) for char in word) for word in words]


def _select_terms(word_lists: WordLists) -> list[str]:
    """Return the words and phrases of titles and glossaries that are keyword candidates.

    A dictionary lists every common word, so only its phrases are included. Names are excluded,
    because their tags already identify them as terms.
    """
    topics = {word.lower() for name in _TERM_LISTS for word in word_lists.read_counts(name)}
    headwords = {word.lower() for word in word_lists.read_counts("cedict-simplified")}
    entries = sorted(filter(_TERM_PATTERN.fullmatch, topics | headwords))
    terms = []
    for entry, tagged_words in zip(entries, Segmenter().tag_batch(entries), strict=True):
        tags = [tag for _, tag in tagged_words]
        if len(tags) == 1:
            is_term = entry in topics and tags[0] not in _NAME_TAGS
        else:
            is_term = len(tags) <= _MAX_WORDS_PER_TERM and _TERM_TAGS.issuperset(tags)
        if is_term:
            terms.append(entry)
    return terms


def _serialize_words(words: Iterable[str]) -> str:
    """Join the sorted, distinct `words`, each followed by a space. Skip any with whitespace."""
    return "".join(word + " " for word in sorted(set(words)) if word.split() == [word])


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    word_lists = WordLists(data, load_default_fold())
    stop_words = build_stop_words(word_lists)
    STOP_WORDS_PATH.write_text("".join(word + "\n" for word in stop_words), "utf-8")
    idf_json = msgspec.json.encode(build_idf_file(word_lists, stop_words))
    IDF_PATH.write_bytes(gzip.compress(idf_json, mtime=0))


if __name__ == "__main__":
    main()
