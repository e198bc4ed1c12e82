from dataclasses import replace

import pytest
from helpers import randomize_weights

from segmenter import Model, Segmenter
from segmenter.model import compiler
from segmenter.model.loader import CompiledModel
from segmenter.model.schema import WEIGHT_UNIT
from segmenter.model.vocabulary import LearnedWord


def test_model_with_new_learned_words_reuses_tables_of_compiled_base(model, monkeypatch):
    base = CompiledModel.load(model)
    assert "我爱" not in Segmenter(base).cut("我爱程序员")
    monkeypatch.delattr(compiler, "compile_table")
    adapted = replace(model, own_words={"我爱": LearnedWord()}, compiled_base=base)
    assert "我爱" in Segmenter(adapted).cut("我爱程序员")


def test_model_with_other_scores_ignores_compiled_base(model):
    base = CompiledModel.load(model)
    changed = replace(model, temperature=2.0, compiled_base=base)
    assert CompiledModel.load(changed).table.unit == pytest.approx(base.table.unit / 2)


def test_quantized_weights_keep_their_unit_after_reloading(model):
    unquantized = randomize_weights(model, 0, 3)
    quantized = unquantized.with_weights(
        unquantized.weights, {"step": "quantise"}, has_quantized_weights=True
    )
    assert CompiledModel.load(unquantized).table.unit < WEIGHT_UNIT
    for variant in (
        quantized,
        replace(quantized, history=()),
        Model.from_bytes(quantized.to_bytes()),
    ):
        assert CompiledModel.load(variant).table.unit == WEIGHT_UNIT
