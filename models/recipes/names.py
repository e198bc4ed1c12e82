"""Generated person names, in folded characters and in the forms found in news and fiction.

A model that repeatedly sees a few thousand names memorizes them. One that seldom sees a name twice
must learn the structure of names and their contexts.
"""

from collections.abc import Callable, Mapping
from itertools import accumulate
from random import Random

from .sources import WordLists

# Counts are raised to this power, because fiction uses rarer characters than real names do.
_SAMPLING_EXPONENT = 0.7
# A dictionary word can be a given name if each of its characters is this frequent in given names.
_MIN_GIVEN_NAME_CHAR_COUNT = 300
_SINGLE_CHAR_NAME_PROBABILITY = 0.3

_TITLES = ["先生", "女士", "老师", "同学", "小姐", "教授", "医生", "经理", "同志", "主任"]
# In a template, S stands for a surname, G for a given-name character, and N for a birth-order
# numeral. A repeated letter stands for the same character.
_NICKNAME_TEMPLATE_WEIGHTS = {
    **{"小S": 4, "老S": 4, "小G": 4, "阿G": 4, "GG": 3, "SGG": 2, "G儿": 4, "G子": 2, "小G子": 2},
    **{"S哥": 1, "G哥": 1, "S姐": 1, "G姐": 1, "S爷": 1, "G妹": 1, "G娘": 1, "G嫂": 1, "G叔": 1},
    **{"SN": 2, "SN爷": 1, "SN娘": 1, "S老N": 1, "S小N": 1, "S某": 1, "S某某": 1},
}
_BIRTH_ORDER_NUMERALS = "二三四五六七八九"

Sampler = Callable[[], str]


class NameGenerator:
    """A generator of person names from the open word lists. Its output is determined by `seed`."""

    def __init__(self, word_lists: WordLists, seed: int) -> None:
        self._random = Random(seed)
        self._dictionary = word_lists.read_dictionary_words()
        surnames = word_lists.read_counts("surnames")
        char_counts = word_lists.read_counts("given-name-characters")
        self._sample_surname = self._build_sampler(
            {surname: count for surname, count in surnames.items() if len(surname) == 1}
        )
        self._sample_compound_surname = self._build_sampler(
            {surname: 1 for surname in surnames if len(surname) == 2}
        )
        self._sample_char = self._build_sampler(char_counts)
        min_char_counts = {
            word: min(char_counts[char] for char in word)
            for word in self._dictionary
            if len(word) == 2
        }
        self._sample_word = self._build_sampler(
            {
                word: count
                for word, count in min_char_counts.items()
                if count >= _MIN_GIVEN_NAME_CHAR_COUNT
            }
        )
        self._sample_nickname_template = self._build_sampler(_NICKNAME_TEMPLATE_WEIGHTS, exponent=1)

        modern_names = word_lists.read_counts("hanlp-persons", tags=["nr"])
        self._modern_names = _filter_chinese_names(modern_names, surnames)
        historical_names = word_lists.read_counts("names-historical")
        self._historical_names = _filter_chinese_names(historical_names, surnames)
        self._foreign_names = sorted(word_lists.read_counts("hanlp-foreign-names"))

        self._sample_name = self._build_mixture(
            {
                self.generate_full_name: 52,
                self._generate_given_name: 16,
                self._generate_nickname: 12,
                self._generate_transliteration: 17,
                self._generate_foreign_full_name: 3,
            }
        )
        self._sample_full_name = self._build_mixture(
            {
                lambda: self._sample_surname() + self._random.choice(self._modern_names)[1:]: 30,
                lambda: self._sample_surname() + self._sample_given_name_chars(): 32,
                lambda: self._sample_surname() + self._sample_word(): 8,
                lambda: self._sample_compound_surname() + self._sample_given_name_chars(): 6,
                lambda: self._random.choice(self._historical_names): 24,
            }
        )

    def generate_name(self) -> str:
        """Generate a full name, a given name, a nickname or a transliterated foreign name."""
        return self._sample_name()

    def generate_mention(self) -> list[str]:
        """Generate the words of a mention: usually one name, else a name and title or two names."""
        forms = [
            [self.generate_name],
            [self.generate_full_name, self._sample_title],
            [self.generate_full_name, self.generate_full_name],
        ]
        [samplers] = self._random.choices(forms, weights=[91, 6, 3])
        return [sample_word() for sample_word in samplers]

    def generate_full_name(self) -> str:
        """Generate a modern or historical full name: 周晓岚, 马胜利, 欧阳澈, 史邦载."""
        return self._sample_outside_dictionary(self._sample_full_name)

    def _generate_given_name(self) -> str:
        """Generate a two-character given name or courtesy name: 晓岚, 邦载."""

        def sample_candidate() -> str:
            names = self._random.choice([self._modern_names, self._historical_names])
            name = self._random.choice(names)
            return name[1:] if len(name) == 3 else self._sample_char() + self._sample_char()

        return self._sample_outside_dictionary(sample_candidate)

    def _generate_nickname(self) -> str:
        """Generate a nickname: 老周, 阿岚, 岚岚, 岚儿, 周三爷."""

        def sample_candidate() -> str:
            numeral = self._random.choice(_BIRTH_ORDER_NUMERALS)
            values = {"S": self._sample_surname(), "G": self._sample_char(), "N": numeral}
            return "".join(values.get(char, char) for char in self._sample_nickname_template())

        return self._sample_outside_dictionary(sample_candidate)

    def _generate_transliteration(self) -> str:
        """Generate a foreign name from the first half of one and the second half of another."""

        def sample_candidate() -> str:
            first, second = self._random.choices(self._foreign_names, k=2)
            return first[: len(first) // 2] + second[len(second) // 2 :]

        return self._sample_outside_dictionary(sample_candidate)

    def _generate_foreign_full_name(self) -> str:
        """Generate a foreign given name and surname, separated by a middle dot."""
        return f"{self._generate_transliteration()}·{self._generate_transliteration()}"

    def _sample_title(self) -> str:
        return self._random.choice(_TITLES)

    def _sample_given_name_chars(self) -> str:
        """Sample one or two independent given-name characters."""
        length = 1 if self._random.random() < _SINGLE_CHAR_NAME_PROBABILITY else 2
        return "".join(self._sample_char() for _ in range(length))

    def _sample_outside_dictionary(self, sampler: Sampler) -> str:
        """Call `sampler` until its result is not a dictionary word, such as 高兴 or 小心."""
        while (name := sampler()) in self._dictionary:
            pass
        return name

    def _build_sampler(
        self, counts: Mapping[str, int], exponent: float = _SAMPLING_EXPONENT
    ) -> Sampler:
        """Return a function that samples a key of `counts` with weight `count ** exponent`."""
        keys = sorted(counts)
        cumulative_weights = list(accumulate(counts[key] ** exponent for key in keys))
        return lambda: self._random.choices(keys, cum_weights=cumulative_weights)[0]

    def _build_mixture(self, sampler_weights: Mapping[Sampler, int]) -> Sampler:
        """Return a function that calls a key of `sampler_weights`, chosen by its weight."""
        samplers = list(sampler_weights)
        cumulative_weights = list(accumulate(sampler_weights.values()))
        return lambda: self._random.choices(samplers, cum_weights=cumulative_weights)[0]()


def _filter_chinese_names(names: Mapping[str, int], surnames: Mapping[str, int]) -> list[str]:
    """Return the sorted `names` that consist of a one-character surname and a given name."""
    return sorted(name for name in names if len(name) in (2, 3) and name[0] in surnames)
