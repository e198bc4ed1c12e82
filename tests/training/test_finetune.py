import random
from dataclasses import replace

import pytest
from helpers import ROOT, TAGGED_SENTENCES

from segmenter import Corpus, InputError, Model, Segmenter, evaluate, evaluate_tags, train
from segmenter.model.loader import CompiledModel
from segmenter.model.vocabulary import LearnedWord
from segmenter.tagging.finetune import MIN_REPLACEMENT_WORDS

UNRELATED_TEXTS = list(map("".join, Corpus(ROOT / "tests/bundled/gcdt-test-slice.txt")))
MIXED_SCRIPT_CORRECTIONS = [
    "患者 使用 PD-1抑制剂 治疗 。",
    "缺乏 维生素B12 会 贫血 。",
    "5-氟尿嘧啶 是 药 。",
]
CORRECTIONS = [
    "人工 智能 正在 改变 世界 。",
    "你 好 ， 我 是 小王 。",
    "他 在 电视 台 工作 。",
    "我们 的 程序 员 一 如 既 往 地 加班 。",
    "这 是 深度学习框架 的 文档 。",
    "我的 朋友 很好 。",
    "这 件 事 很 重 要 。",
    *MIXED_SCRIPT_CORRECTIONS,
]


@pytest.fixture(scope="module")
def corrected_model():
    return CompiledModel.load(train(CORRECTIONS, base="bundled"))


@pytest.fixture(scope="module")
def tagged_model():
    return train(TAGGED_SENTENCES * 5, tags=True)


def collect_mismatches(corpus, base, **options):
    """Fine-tune `base` on `corpus`, and return the arguments of each `on_miss` call."""
    mismatches = []
    train(corpus, base=base, on_miss=mismatches.append, **options)
    return mismatches


def format_words(segmenter, text):
    return " ".join(segmenter.cut(text))


def format_tagged_words(segmenter, text):
    return " ".join(map("/".join, segmenter.tag(text)))


@pytest.mark.parametrize("granularity", ["coarse", "fine"])
@pytest.mark.parametrize("correction", CORRECTIONS)
def test_finetune_reproduces_correction(bundled, corrected_model, correction, granularity):
    text = correction.replace(" ", "")
    assert format_words(bundled, text) != correction
    assert format_words(Segmenter(corrected_model, granularity=granularity), text) == correction


@pytest.mark.parametrize(
    "expected", ["哪个 深度学习框架 好", "他 对 PD-1抑制剂 和 5-氟尿嘧啶 过敏"]
)
def test_finetune_applies_corrected_term_in_new_context(corrected_model, expected):
    assert format_words(Segmenter(corrected_model), expected.replace(" ", "")) == expected


def test_finetune_does_not_split_longer_alphanumeric_token(corrected_model):
    assert format_words(Segmenter(corrected_model), "维生素B123") == "维生素 B123"


@pytest.mark.parametrize("expected", ["这 是 重要 的 会议", "这 是 我 的 书"])
def test_finetune_leaves_frequent_word_unchanged_in_new_context(corrected_model, expected):
    assert format_words(Segmenter(corrected_model), expected.replace(" ", "")) == expected


def test_finetune_leaves_unrelated_text_unchanged(bundled, corrected_model):
    expected = bundled.cut_batch(UNRELATED_TEXTS)
    assert Segmenter(corrected_model).cut_batch(UNRELATED_TEXTS) == expected


def test_finetune_generalizes_frequent_word_corrected_in_several_contexts():
    corrections = ["他 在 电视 台 工作 。", "电视 台 的 节目 很 好看 。", "这 是 一 家 电视 台 。"]
    segmenter = Segmenter(train(corrections, base="bundled"))
    assert format_words(segmenter, "我们去电视台参观") == "我们 去 电视 台 参观"


def test_finetune_on_correct_sentence_adds_no_weights(model, sentences):
    assert len(train(sentences[:1], base=model).weights.keys) == 0


def test_finetune_learns_new_standard_from_many_corrections():
    """In this synthetic language, the new standard attaches a particle to the preceding word."""
    rng = random.Random(0)
    words = [chr(0x5000 + offset) + chr(0x6000 + offset) for offset in range(400)]

    def generate_corpus(vocabulary, separator):
        return [
            " ".join(f"{word}{separator}的" for word in rng.sample(vocabulary, 5))
            for _ in range(300)
        ]

    base = train(generate_corpus(words, " "), refine=True)
    test_corpus = generate_corpus(words[200:], "")
    after_one = train(generate_corpus(words[:200], "")[:1], base=base)
    after_many = train(generate_corpus(words[:200], ""), base=base)
    assert evaluate(test_corpus, Segmenter(after_one)).f1 < 0.05
    assert evaluate(test_corpus, Segmenter(after_many)).f1 > 0.9


def test_finetune_adds_corpus_counts_to_base(sentences):
    finetuned = train(sentences[20:], base=train(sentences[:20]))
    expected = train(sentences)
    assert finetuned.counts.events.keys.tolist() == expected.counts.events.keys.tolist()
    assert finetuned.counts.events.values.tolist() == expected.counts.events.values.tolist()
    assert finetuned.vocabulary.get_counts() == expected.vocabulary.get_counts()
    assert evaluate(sentences, Segmenter(finetuned)).f1 == 1


@pytest.mark.parametrize(
    "path",
    sorted(ROOT.glob("tests/model/format-*/*.gz")),
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_finetune_accepts_every_stored_model_format(path):
    assert collect_mismatches(CORRECTIONS, path) == []


def test_finetune_stores_mixed_script_words_as_learned_words(model):
    reloaded = Model.from_bytes(train(MIXED_SCRIPT_CORRECTIONS, base=model).to_bytes())
    assert set(reloaded.own_words) == {"PD-1抑制剂", "维生素B12", "5-氟尿嘧啶"}


def test_finetune_removes_learned_word_that_later_correction_splits(model):
    base = train(MIXED_SCRIPT_CORRECTIONS, base=model)
    finetuned = train(["缺乏 维生素 B12 。"], base=base)
    assert set(finetuned.own_words) == {"PD-1抑制剂", "5-氟尿嘧啶"}
    assert format_words(Segmenter(finetuned), "缺乏维生素B12。") == "缺乏 维生素 B12 。"


@pytest.mark.parametrize("correction", ["青 禾 很 好", "青禾科技 很 好", "万年青 禾苗"])
def test_correction_overrides_learned_word(model, correction):
    base = replace(model, own_words={"青禾": LearnedWord()})
    assert collect_mismatches([correction], base) == []


def test_on_miss_reports_unlearnable_segmentations(model):
    corpus = [
        "他 去 New York 的 cafe\u0301 bar 说 안녕 친구",
        "",
        "他 有 3 5 本",
        "研究 生命",
        "研究生 命",
    ]
    adjacent_digits, contradiction = collect_mismatches(corpus, model)
    assert adjacent_digits.number == 2
    assert adjacent_digits.expected == ["他", "有", "3", "5", "本"]
    assert "".join(adjacent_digits.found) == "他有35本"
    assert contradiction.number in (3, 4)


def test_on_miss_reports_unlearnable_tag(tagged_model):
    corpus = ["他/r 研究/v", "他/r 研究/v", "他/r 研究/n"]
    [mismatch] = collect_mismatches(corpus, tagged_model, tags=True)
    assert mismatch == (3, ["他/r", "研究/n"], ["他/r", "研究/v"])


def test_finetune_updates_bundled_tagger(bundled):
    corrections = [
        "我/r 买/v 了/ul 云岭/BRAND 手机/n 。/x",
        "法相/nr 笑/v 了/ul 。/x",
        "他/r 的/uj 研究/v 很/d 重要/n 。/x",
    ]
    original_tags = bundled.tag_batch(UNRELATED_TEXTS)
    model = train([*corrections, *original_tags[:30]], base="bundled", tags=True)
    segmenter = Segmenter(model)
    assert model.history[-1]["base_tagger"] == "continued"
    assert evaluate_tags(original_tags[30:], segmenter).accuracy >= 0.98
    assert evaluate_tags(corrections, segmenter).accuracy == 1
    expected = "这项/r 研究/vn 非常/d 重要/a 啊/y"
    assert format_tagged_words(segmenter, "这项研究非常重要啊") == expected
    expected_tags = {"法相": "nr", "喜欢": "v", "云岭": "BRAND"}
    assert dict(segmenter.tag_words(["法相", "喜欢", "云岭"])) == expected_tags


def test_finetuned_tagger_retains_tags_absent_from_corpus(tagged_model):
    model = train(["他/r 研究/v 云岭/BRAND"], base=tagged_model, tags=True)
    segmenter = Segmenter(Model.from_bytes(model.to_bytes()))
    assert format_tagged_words(segmenter, "他研究云岭") == "他/r 研究/v 云岭/BRAND"
    assert evaluate_tags(TAGGED_SENTENCES, segmenter).accuracy == 1


def test_different_tag_set_replaces_tagger_and_clears_learned_tags(tagged_model):
    base = replace(tagged_model, own_words={"青禾": LearnedWord(tag="n")})
    model = train(
        ["他/PN 研究/VV 花/NN 。/PU"] * (MIN_REPLACEMENT_WORDS // 4), base=base, tags=True
    )
    assert model.history[-1]["base_tagger"] == "replaced"
    assert set(model.tagger.tags) == {"PN", "VV", "NN", "PU"}
    assert model.own_words == {"青禾": LearnedWord()}


def test_foreign_tag_in_short_correction_is_rejected():
    with pytest.raises(InputError, match=r"'w' \(in 。/w, where the base has 。/x\).* got 6\."):
        train(["我/r 今天/t 吃/v 了/ul 苹果/n 。/w"], base="bundled", tags=True)


def test_different_tag_set_below_minimum_size_is_rejected(tagged_model):
    corpus = ["他/PN 研究/VV 花/NN 。/PU"] * (MIN_REPLACEMENT_WORDS // 4 - 1)
    with pytest.raises(InputError, match=r"'PN'.*'VV'.*'NN'.*'PU'.*5,000 tagged words, got 4,996"):
        train(corpus, base=tagged_model, tags=True)


def test_corrected_tag_overrides_learned_tag(tagged_model):
    base = replace(tagged_model, own_words={"青禾": LearnedWord(tag="v")})
    assert collect_mismatches(["他/r 研究/v 青禾/n"], base, tags=True) == []


def test_untagged_word_does_not_extend_tag_set(tagged_model):
    model = train(["他/r 研究/v 青禾 。/w", "他/r 花/v 钱/n"], base=tagged_model, tags=True)
    assert model.tagger.tags == tagged_model.tagger.tags
