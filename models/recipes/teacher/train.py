"""Fine-tune the teacher: `python -m models.recipes.teacher.train DATA CHECKPOINT`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import click
import numpy as np
import torch
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from segmenter.text.alphabet import build_fold

from .. import sources
from ..labels import BIO_LABELS
from .augmentation import MentionGenerator, concatenate_clauses
from .examples import (
    AISHELL_ENTITIES,
    TREEBANK,
    UNIVERSAL_ENTITIES,
    Example,
    build_entity_example,
    read_entity_corpus,
    read_treebank_examples,
)
from .mixture import MAX_SENTENCE_LENGTH
from .network import DEVICE, Network, Teacher, batch_by_length

NETWORK_COUNT = 4
_WARMUP_STEP_COUNT = 100
_MAX_GRADIENT_NORM = 1.0
_IGNORED_TARGET = -1


@dataclass(frozen=True)
class Hyperparameters:
    """The training settings of each network."""

    epoch_count: int = 5
    batch_token_count: int = 2000
    encoder_learning_rate: float = 6e-5
    head_learning_rate: float = 1e-3
    # Sampling rate, per epoch, of the treebanks that follow other segmentation standards.
    auxiliary_rate: float = 0.4
    # Probability, per epoch, that an entity sentence also yields a copy with replaced mentions.
    replacement_rate: float = 0.3


def train_teacher(
    data: Path, fold: Mapping[str, str], seeds: Iterable[int], hyperparameters: Hyperparameters
) -> Teacher:
    """Fine-tune one network for each of `seeds`, and return their ensemble."""
    treebank_examples = list(read_treebank_examples(data))
    teacher = Teacher(_collect_label_sets(treebank_examples), fold, []).to(DEVICE)
    for seed in seeds:
        torch.manual_seed(seed)
        batches = list(_generate_batches(data, treebank_examples, hyperparameters, Random(seed)))
        teacher.networks.append(_train_network(teacher, batches, hyperparameters))
    return teacher.eval()


def _collect_label_sets(treebank_examples: Iterable[Example]) -> dict[str, list[str]]:
    label_sets = defaultdict(set)
    for example in treebank_examples:
        for head, labels in example.labels.items():
            label_sets[head].update(labels)
    heads = {head: sorted(labels) for head, labels in label_sets.items()}
    return heads | {head: list(BIO_LABELS) for head in (AISHELL_ENTITIES, UNIVERSAL_ENTITIES)}


def _generate_batches(
    data: Path,
    treebank_examples: Sequence[Example],
    hyperparameters: Hyperparameters,
    random: Random,
) -> Iterator[list[Example]]:
    """Yield the batches of all epochs. Sampling and augmentation differ in each epoch."""
    clauses = read_entity_corpus(data, "aishell")
    universal_sentences = read_entity_corpus(data, "gsdsimp") + read_entity_corpus(data, "pud")
    generator = MentionGenerator(data, random)
    for _ in range(hyperparameters.epoch_count):
        examples = [
            example
            for example in treebank_examples
            if TREEBANK in example.labels or random.random() < hyperparameters.auxiliary_rate
        ]
        for head, sentences in (
            (AISHELL_ENTITIES, list(concatenate_clauses(clauses, random))),
            (UNIVERSAL_ENTITIES, universal_sentences),
        ):
            for sentence in sentences:
                examples.append(build_entity_example(sentence, head))
                if random.random() < hyperparameters.replacement_rate:
                    replaced = generator.replace_mentions(sentence)
                    if replaced != sentence:
                        examples.append(build_entity_example(replaced, head))
        examples = [example for example in examples if len(example.text) <= MAX_SENTENCE_LENGTH]
        random.shuffle(examples)
        texts = [example.text for example in examples]
        batches = batch_by_length(texts, hyperparameters.batch_token_count)
        random.shuffle(batches)
        yield from ([examples[index] for index in batch] for batch in batches)


def _train_network(
    teacher: Teacher, batches: Sequence[list[Example]], hyperparameters: Hyperparameters
) -> Network:
    network = Network(teacher.heads).to(DEVICE).train()
    parameter_groups = [
        {"params": network.bert.encoder.parameters(), "lr": hyperparameters.encoder_learning_rate},
        {"params": network.outputs.parameters(), "lr": hyperparameters.head_learning_rate},
    ]
    optimizer = torch.optim.AdamW(parameter_groups, fused=True)
    scheduler = get_linear_schedule_with_warmup(optimizer, _WARMUP_STEP_COUNT, len(batches))
    for batch in tqdm(batches, "fine-tuning", mininterval=10):
        loss = _compute_loss(teacher, network, batch) / hyperparameters.batch_token_count
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM)
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
    return network


def _compute_loss(teacher: Teacher, network: Network, batch: Sequence[Example]) -> torch.Tensor:
    """Return the cross-entropy summed over every labelled character of every head."""
    texts = [example.text for example in batch]
    targets = np.full((len(teacher.heads), len(batch), max(map(len, texts))), _IGNORED_TARGET)
    for head_targets, (head, label_set) in zip(targets, teacher.heads.items(), strict=True):
        for row, (text, labels) in zip(head_targets, batch, strict=True):
            if head in labels:
                row[: len(text)] = list(map(label_set.index, labels[head]))
    device_targets = torch.from_numpy(targets).to(DEVICE)
    logits = network(teacher.encode_texts(texts))
    losses = [
        torch.nn.functional.cross_entropy(
            logits[head].flatten(0, 1),
            head_targets.flatten(),
            ignore_index=_IGNORED_TARGET,
            reduction="sum",
        )
        for head, head_targets in zip(teacher.heads, device_targets, strict=True)
    ]
    return torch.stack(losses).sum()


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("checkpoint", type=Path)
@click.option(
    "--networks",
    "network_count",
    type=click.IntRange(min=1),
    default=NETWORK_COUNT,
    show_default=True,
    help="The number of networks in the ensemble.",
)
def main(data: Path, checkpoint: Path, network_count: int) -> None:
    fold = build_fold(sources.read_simplification_table(data))
    train_teacher(data, fold, range(network_count), Hyperparameters()).save(checkpoint)


if __name__ == "__main__":
    main()
