"""Speed of `HMM` against hmmlearn's faster implementation, with an alphabet of 4,000 symbols."""

from collections.abc import Iterator

from hmmlearn.hmm import CategoricalHMM

from benchmarks.harness import Bench, print_table, time_interleaved
from segmenter import HMM

_ALPHABET_SIZE = 4000
_SHORT_SEQUENCE_LENGTH = 20


def run_section(bench: Bench) -> None:
    """Print the table of speedups over hmmlearn."""
    header = [
        "states",
        "input",
        "likelihood",
        "Viterbi",
        "targets",
        "Baum-Welch, 3 iterations",
        "target",
    ]
    rows = (
        row
        for state_count, symbol_count in ((4, 1_800_000), (32, 200_000))
        for row in _measure_speedups(bench, state_count, symbol_count)
    )
    print_table("`HMM` over hmmlearn", header, rows)


def _measure_speedups(bench: Bench, state_count: int, symbol_count: int) -> Iterator[list[object]]:
    """Yield rows for `symbol_count` observations, as short sequences and as one sequence."""
    hmm = HMM.random(state_count, _ALPHABET_SIZE)
    observations, _ = hmm.sample(symbol_count)

    def build_hmmlearn_model() -> CategoricalHMM:
        model = CategoricalHMM(
            state_count,
            n_features=_ALPHABET_SIZE,
            implementation="scaling",
            n_iter=3,
            tol=0,
            init_params="",
        )
        model.startprob_ = hmm.start
        model.transmat_ = hmm.transition
        model.emissionprob_ = hmm.emission
        return model

    def measure_sequence_length(length: int) -> list[object]:
        sequences = list(observations.reshape(-1, length))
        hmmlearn_input = observations[:, None], [length] * len(sequences)
        speedups = []
        for hmmseg_job, peer_job in [
            (
                lambda: [hmm.log_likelihood(sequence) for sequence in sequences],
                lambda: build_hmmlearn_model().score(*hmmlearn_input),
            ),
            (
                lambda: [hmm.viterbi(sequence) for sequence in sequences],
                lambda: build_hmmlearn_model().decode(*hmmlearn_input),
            ),
            (
                lambda: hmm.baum_welch(sequences, iterations=3),
                lambda: build_hmmlearn_model().fit(*hmmlearn_input),
            ),
        ]:
            timings = time_interleaved({"hmmseg": hmmseg_job, "peer": peer_job}, round_count=5)
            speedups.append(timings["hmmseg"].compute_speedup(timings["peer"]))
        (likelihood, viterbi, baum_welch), formatted_speedups = zip(*speedups, strict=True)
        name = f"{len(sequences):,} x {length:,}"
        inference_target_cell = bench.check_target(
            f"HMM, {state_count} states, {name}", min(likelihood, viterbi), minimum=2
        )
        target_cell = (
            bench.check_target(f"Baum-Welch, {name}", baum_welch, minimum=5)
            if state_count == 4
            else ""
        )
        return [
            state_count,
            name,
            *formatted_speedups[:2],
            inference_target_cell,
            formatted_speedups[2],
            target_cell,
        ]

    yield from map(measure_sequence_length, (_SHORT_SEQUENCE_LENGTH, symbol_count))
