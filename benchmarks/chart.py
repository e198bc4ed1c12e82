"""Draw docs/chart.svg: accuracy against speed."""

from pathlib import Path
from statistics import mean

import matplotlib
from matplotlib.figure import Figure

import segmenter
from benchmarks import peers
from benchmarks.accuracy import evaluate_segmenter
from benchmarks.harness import TEST_SETS, Bench, make_loop_job, time_interleaved

CHART_PATH = Path(__file__).parent.parent / "docs/chart.svg"


def run_section(bench: Bench) -> None:
    """Measure each segmenter's F1 and throughput, and write the scatter plot to `CHART_PATH`."""
    systems = {
        "hmmseg": segmenter.Segmenter(granularity="fine").cut,
        **peers.FAST_SEGMENTERS,
        "jieba": peers.cut_with_jieba,
        "THULAC": peers.load_thulac(),
    }
    gold_sets, lines = (
        list(map(bench.read_gold, TEST_SETS)),
        bench.read_raw_lines("wiki-simplified")[:5000],
    )
    mean_f1 = {
        name: mean(100 * evaluate_segmenter(cut, gold).f1 for gold in gold_sets)
        for name, cut in systems.items()
    }
    timings = time_interleaved(
        {name: make_loop_job(cut, lines) for name, cut in systems.items()}, round_count=3
    )
    figure = Figure((6.4, 3.4), layout="tight")
    axes = figure.subplots()
    for name in systems:
        point = sum(map(len, lines)) / timings[name].median / 1e6, mean_f1[name]
        axes.scatter(*point, s=70, color="#d9541e" if name == "hmmseg" else "#6b7785")
        axes.annotate(name, point, (0, 8), textcoords="offset points", ha="center")
    axes.set(xscale="log", ylabel="F1, mean of four test sets")
    axes.set_xlabel("million characters a second, one thread")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.12)
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.hashsalt": "", "svg.fonttype": "none"}):
        figure.savefig(CHART_PATH, metadata={"Date": None})
    print(f"\nDrew docs/{CHART_PATH.name}.")
