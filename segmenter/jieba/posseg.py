"""jieba's `posseg`: segmentation with part-of-speech tags."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from itertools import starmap
from typing import Any

from segmenter.files import StrPath
from segmenter.jieba.model import get_model_word_tags
from segmenter.jieba.tokenizer import Text, Tokenizer, strdecode
from segmenter.jieba.tokenizer import dt as default_tokenizer


class pair:
    """A word and its part-of-speech tag, which unpacks as `word, flag`.

    Parameters
    ----------
    word : str
        The word.
    flag : str
        Its tag.
    """

    def __init__(self, word: str, flag: str) -> None:
        self.word = word
        self.flag = flag

    def __iter__(self) -> Iterator[str]:
        return iter((self.word, self.flag))

    def __str__(self) -> str:
        return f"{self.word}/{self.flag}"

    def __repr__(self) -> str:
        return f"pair({self.word!r}, {self.flag!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, pair) and tuple(self) == tuple(other)

    def __lt__(self, other: "pair") -> bool:
        return self.word < other.word

    def __hash__(self) -> int:
        return hash(self.word)

    def encode(self, arg: str) -> bytes:
        """Encode the pair as `word/flag`.

        Parameters
        ----------
        arg : str
            The name of the encoding.

        Returns
        -------
        bytes
            The encoded string.
        """
        return str(self).encode(arg)


class POSTokenizer:
    """A part-of-speech tagger over a `Tokenizer`, to which it delegates all other attributes.

    Parameters
    ----------
    tokenizer : Tokenizer, optional
        The tokenizer whose dictionary is used, including the tags of its main dictionary.
        The default is a new `Tokenizer`.
    """

    def __init__(self, tokenizer: Tokenizer | None = None) -> None:
        self.tokenizer = tokenizer or Tokenizer()
        if self.tokenizer.dictionary:
            self.initialize(self.tokenizer.dictionary)

    def __repr__(self) -> str:
        return f"<POSTokenizer tokenizer={self.tokenizer!r}>"

    def __getattr__(self, name: str) -> Any:
        # `tokenizer` is unset during unpickling, so delegating would recurse indefinitely.
        if name == "tokenizer" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.tokenizer, name)

    def initialize(self, dictionary: StrPath | None = None) -> None:
        """Load the model immediately, rather than on first use.

        Parameters
        ----------
        dictionary : str or path-like, optional
            A file that replaces the main dictionary. Its words get the tags that it lists.
        """
        if dictionary:
            self.tokenizer.set_dictionary(dictionary, with_tags=True)
        self.tokenizer.initialize()

    @property
    def word_tag_tab(self) -> Mapping[str, str]:
        """The tag of each word: the dictionary's, or else the model's for the word in isolation."""
        dictionary = self.tokenizer.words
        return ChainMap(dictionary.tags, dictionary.main_tags, get_model_word_tags())

    def lcut(self, sentence: Text, HMM: bool = True, use_paddle: bool = False) -> list[pair]:
        """Segment and tag a text, and return a list.

        Parameters
        ----------
        sentence : str or bytes
            The text. Bytes are decoded with `strdecode`.
        HMM : bool, default True
            Ignored.
        use_paddle : bool, default False
            Ignored.

        Returns
        -------
        list of pair
            The words with their tags, in order.

        Examples
        --------
        >>> import segmenter.jieba as jieba
        >>> jieba.posseg.lcut("我是程序员")
        [pair('我', 'r'), pair('是', 'v'), pair('程序员', 'n')]
        """
        text = strdecode(sentence)
        tagged_words = self.tokenizer.get_segmenter(text).tag(text)
        user_tags, main_tags = self.tokenizer.words.tags, self.tokenizer.words.main_tags
        if not (user_tags or main_tags):
            return list(starmap(pair, tagged_words))
        # The segmenter lacks the tags of the main dictionary's single characters, and the tags
        # that a program has written to `word_tag_tab`.
        return [
            pair(word, user_tags.get(word) or main_tags.get(word, tag))
            for word, tag in tagged_words
        ]

    def cut(self, sentence: Text, HMM: bool = True, use_paddle: bool = False) -> Iterator[pair]:
        """Segment and tag a text immediately, and return an iterator.

        Parameters
        ----------
        sentence : str or bytes
            The text. Bytes are decoded with `strdecode`.
        HMM : bool, default True
            Ignored.
        use_paddle : bool, default False
            Ignored.

        Returns
        -------
        iterator of pair
            The words with their tags, in order.
        """
        return iter(self.lcut(sentence))


dt = POSTokenizer(default_tokenizer)
cut = dt.cut
lcut = dt.lcut
initialize = dt.initialize
