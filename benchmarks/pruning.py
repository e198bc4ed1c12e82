"""Accuracy of the bundled model against its size. This section trains the model, so it is slow."""

from collections.abc import Iterator
from statistics import mean

from benchmarks.harness import TEST_SETS, Bench, print_table, split_halves
from models.recipes import labels
from models.recipes.build import Recipe, Sizes
from segmenter import Model, Segmenter, evaluate


def run_section(bench: Bench) -> None:
    """Train the bundled model and print the pruning table."""
    recipe = Recipe(bench.data_directory, labels.LABEL_DIRECTORY, Sizes())
    header = ["n-grams", "file, MB", "F1", "crossings"]
    print_table(
        "On the first halves of the four sets",
        header,
        _measure_pruned_models(bench, recipe, recipe.train()),
    )


def _measure_pruned_models(
    bench: Bench, recipe: Recipe, unpruned_model: Model
) -> Iterator[list[str]]:
    """Yield the file size and accuracy of `unpruned_model` after pruning and quantization."""
    first_halves = [split_halves(bench.read_gold(name))[0] for name in TEST_SETS]
    models = {
        f"{ngram_count:,}": recipe.build_pruned_model(unpruned_model, ngram_count)
        for ngram_count in (300_000, Sizes.max_row_count)
    }
    models[f"{Sizes.max_row_count:,}, sharing rows"] = recipe.build_quantized_model(
        models[f"{Sizes.max_row_count:,}"], unpruned_model
    )
    for name, model in models.items():
        word_segmenter = Segmenter(model, granularity="fine")
        set_scores = [evaluate(gold, word_segmenter) for gold in first_halves]
        yield [
            name,
            f"{len(model.to_bytes()) / 1e6:.1f}",
            f"{mean(100 * scores.f1 for scores in set_scores):.2f}",
            f"{mean(scores.crossings_per_1000 for scores in set_scores):.2f}",
        ]
