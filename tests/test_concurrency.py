import threading

import pytest

import segmenter
from segmenter.concurrency import run_ordered

TIMEOUT_SECONDS = 30


class DataFrame:
    """A mock of pandas' DataFrame, which iterates over its column names."""

    columns = ("id", "review")

    def __iter__(self):
        return iter(self.columns)


@pytest.mark.parametrize(
    "name",
    [
        "count",
        "keywords",
        "cut_batch",
        "tokenize_batch",
        "tag_batch",
        "tag_tokens",
        "discover",
        "adapt",
        "train_unsupervised",
    ],
)
def test_texts_must_not_be_data_frame_or_mapping(bundled, name):
    function = getattr(bundled, name, None) or getattr(segmenter, name)
    with pytest.raises(TypeError, match="not a whole DataFrame: pass the column"):
        function(DataFrame())
    with pytest.raises(TypeError, match="not a whole dict: pass its values"):
        function({"a.txt": "房间"})


def test_run_ordered_preserves_order_when_later_item_finishes_first():
    later_item_started, consumed = threading.Event(), []

    def process_item(item):
        if item == 1:
            assert later_item_started.wait(TIMEOUT_SECONDS)
        if item == 3:
            later_item_started.set()
        return item

    run_ordered(range(20), process_item, consumed.append, jobs=2)
    assert consumed == list(range(20))


@pytest.mark.parametrize("failing_step", ["process", "consume"])
def test_run_ordered_consumes_nothing_after_error(failing_step):
    consumed = []

    def fail_at_step(step, item):
        if (step, item) == (failing_step, 7):
            raise ValueError(step)
        return item

    with pytest.raises(ValueError, match=failing_step):
        run_ordered(
            range(50),
            lambda item: fail_at_step("process", item),
            lambda item: consumed.append(fail_at_step("consume", item)),
            jobs=3,
        )
    assert consumed == list(range(7))


@pytest.mark.parametrize("first_failing_item", range(6))
def test_run_ordered_raises_earliest_error(first_failing_item):
    def process_item(item):
        if item >= first_failing_item:
            raise ValueError(f"item {item}")

    with pytest.raises(ValueError, match=f"item {first_failing_item}$"):
        run_ordered(range(50), process_item, [].append, jobs=2)
