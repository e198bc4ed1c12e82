"""The paths of the bundled data files, installed as `segmenter.bundled`.

README.md in this directory is the model card.
"""

from pathlib import Path

_DIRECTORY = Path(__file__).parent

MODEL_PATH = _DIRECTORY / "bundled.json.gz"
# A separate file, so that a process that only segments never reads the tagger.
TAGGER_PATH = _DIRECTORY / "tagger.json.gz"
# A separate copy of the model's character folding, because every new model starts from it.
FOLD_PATH = _DIRECTORY / "fold.json"
IDF_PATH = _DIRECTORY / "idf.json.gz"  # for keyword extraction
PERSON_CLASSIFIER_PATH = _DIRECTORY / "people.json"  # the person-name classifier of `adapt`
STOP_WORDS_PATH = _DIRECTORY / "stopwords.txt"
# The compounds that only `segmenter.jieba` merges: folded, with counts per billion words.
JIEBA_WORDS_PATH = _DIRECTORY / "jieba-words.txt"
PREBUILT_DIRECTORY = _DIRECTORY / "prebuilt"  # written by `segmenter.prebuild`

# Release 0.1.0 pickled only the fingerprint of its bundled model, so its pickles need this file.
# It is compressed with xz, which keeps the wheel small enough to include the prebuilt table.
MODEL_0_1_0_PATH = _DIRECTORY / "bundled-0.1.0.json.xz"
MODEL_0_1_0_FINGERPRINT = "ac8e7949acbad50530edc5066607b9f7711d44f69bd3130da443c52a17be287f"
