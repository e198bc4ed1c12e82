"""End-to-end builds of the model and tagger from a minimal corpus."""

from dataclasses import fields, replace

import numpy as np
import pytest

from models.recipes import build, sources
from models.recipes.labels import Labels, compute_checksum
from models.recipes.tagging.build import build_tagger
from segmenter import InputError, Segmenter

TEACHER_SENTENCES = [
    "张三/NR 说/VV 人工/JJ 智能/NN 很/AD 好/VA 。/PU",
    "他/PN 买/VV 了/AS 三/CD 本/M 书/NN 。/PU",
    "她/PN 在/P 電視台/NN 学/VV 人工/JJ 智能/NN 。/PU",
    "我/PN 看/VV 了/AS 两/CD 台/M 电视/NN 。/PU",
    "北京/NR 人/NN 看/VV 书/NN 很/AD 安静/VA 。/PU",
]
WORD_LISTS = {
    "thuocl-diming": "金钟路\t1\n",
    "thuocl-animal": "马鹿\t1\n王蝶\t1\n",
    "thuocl-lishimingren": "李白\t1\n",
    "cedict-simplified": "人工智能\t1\n电视台\t1\n电视\t1\n工智\t1\n",
    "hanlp-persons": "李小红\t1\tnr\n王刚\t1\tnr\n",
    "hanlp-foreign-names": "史密斯\t0\tnrf\n",
    "surnames": "李\t90\n王\t90\n欧阳\t5\n",
    "given-name-characters": "电\t400\n视\t400\n岚\t900\n",
    "names-historical": "王邦载\t0\n",
    "thuocl-chengyu": "一如既往\t9\n",
    "cedict-traditional": "工作\t1\n书本\t1\n好看\t1\n茶\t1\n喝\t1\n",
    "hanlp-core": "工作\t9\tn\n书本\t9\tn\n好看\t9\ta\n茶\t9\tn\n喝\t9\tv\n",
    "divisions": "河北省\t1\tns\n保定市\t1\tns\n白沟镇\t1\tns\n",
    "companies-brands": "华美\t0\n",
}
PLACEHOLDER_LISTS = """cedict-traditional jieba wordfreq jionlp hanlp-core hsk30-pos divisions
jieba-pos titles-wiktionary medical-diagnoses companies-brands brands-osm
titles-wikipedia thuocl-it thuocl-medical thuocl-caijing thuocl-law thuocl-food thuocl-car"""
PLACEHOLDER_LISTS += (
    " thuocl-animal thuocl-diming thuocl-lishimingren medical-drugs jargon brands-osm"
)
SIZES = build.Sizes(
    **{field.name: 5 for field in fields(build.Sizes)} | {"name_count": 20, "max_row_count": 300}
)


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def write_labels(data_directory, lines):
    """Store `lines` as a raw text, and their words and tags as the teacher's labels."""
    tokens = [[token.split("/") for token in line.split()] for line in lines]
    sentences = ["".join(word for word, _ in line) for line in tokens]
    write_file(data_directory / "open/raw/stories.txt", "\n".join(["没有标注的一句。", *sentences]))
    words, tags = zip(*(token for line in tokens for token in line), strict=True)
    tag_set, tag_ids = np.unique(tags, return_inverse=True)
    word_ends = np.array([end for word in words for end in [False] * (len(word) - 1) + [True]])
    entities = {"张三": [1, 2], "北京": [3, 4]}  # indices into BIO_LABELS
    label_ids = np.concatenate([entities.get(word, [0] * len(word)) for word in words])
    is_labelled = np.arange(len(sentences) + 1) > 0
    Labels(compute_checksum(sentences), is_labelled, word_ends, tag_ids, tag_set, label_ids).save(
        data_directory / "stories.npz"
    )


@pytest.fixture
def data_directory(tmp_path, sentences):
    for name in build.GOLD_CORPORA:
        write_file(tmp_path / f"open/gold/{name}.txt", "\n".join(map(" ".join, sentences)))
    for name in (name for names in build.OTHER_STANDARDS for name in names):
        write_file(tmp_path / f"open/gold/{name}.txt", "他 在 电视 台 工作 。\n" * 40)
    for name, text in (
        dict.fromkeys(PLACEHOLDER_LISTS.split(), "工作\t9\tn\n") | WORD_LISTS
    ).items():
        write_file(tmp_path / f"open/words/{name}.tsv", text)
    write_file(tmp_path / "open/words/opencc-TSCharacters.txt", "電\t电\n視\t视\n")
    write_labels(tmp_path, TEACHER_SENTENCES * 5)
    return tmp_path


def build_model(data_directory):
    recipe = build.Recipe(data_directory, data_directory, SIZES)
    return recipe.finalize_model(recipe.train())


def test_recipe_is_deterministic(data_directory):
    assert build_model(data_directory).to_bytes() == build_model(data_directory).to_bytes()


def test_recipe_builds_pruned_model_with_compounds(data_directory):
    model = build_model(data_directory)
    assert model.history[-2] == {"step": "prune", "rows": SIZES.max_row_count}
    assert Segmenter(model, granularity="fine").cut("人工智能") == ["人工", "智能"]
    assert Segmenter(model).cut("人工智能，一如既往") == ["人工智能", "，", "一如既往"]


def test_recipe_prefers_main_standard_over_other_standards(data_directory, monkeypatch):
    assert "电视台" in Segmenter(build_model(data_directory), granularity="fine").cut(
        "他在电视台工作。"
    )
    other_corpora = [name for names in build.OTHER_STANDARDS for name in names]
    monkeypatch.setattr(build, "GOLD_CORPORA", build.GOLD_CORPORA + other_corpora)
    assert "电视台" not in Segmenter(build_model(data_directory), granularity="fine").cut(
        "他在电视台工作。"
    )


def test_build_tagger_assigns_jieba_tags_to_model_words(data_directory):
    model = build_model(data_directory)
    segmenter = Segmenter(
        replace(model, tagger=build_tagger(data_directory, data_directory, model))
    )
    expected = [
        ("张三", "nr"),
        ("说", "v"),
        ("人工智能", "n"),
        ("很", "d"),
        ("好", "a"),
        ("。", "x"),
    ]
    assert segmenter.tag("张三说人工智能很好。") == expected
    assert segmenter.tag("一如既往") == [("一如既往", "i")]


def test_recipe_rejects_labels_for_different_text(data_directory):
    write_file(
        data_directory / "open/raw/stories.txt",
        sources.read_text(data_directory, "raw/stories.txt").replace("张", "王"),
    )
    with pytest.raises(InputError, match="not the text that was labelled"):
        build_model(data_directory)
