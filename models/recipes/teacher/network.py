"""BERT with one linear output head per annotation standard. Each character is one token."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

BASE_MODEL = "google-bert/bert-base-chinese"
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_HEAD_DROPOUT = 0.1
_PADDING_ID = 0
# Substitutes for punctuation that BERT's vocabulary lacks.
_SUBSTITUTES = dict(zip("“”‘’—…", "「」『』─⋯", strict=True))


class Network(torch.nn.Module):
    """One member of the ensemble. `heads` maps each head's name to its label set."""

    def __init__(self, heads: Mapping[str, Sequence[str]]) -> None:
        super().__init__()
        self.bert = AutoModel.from_pretrained(
            BASE_MODEL, add_pooling_layer=False, dtype=torch.float32
        )
        # Frozen, so that characters absent from the training data stay comparable to the others.
        self.bert.embeddings.requires_grad_(False)
        self.dropout = torch.nn.Dropout(_HEAD_DROPOUT)
        hidden_size = self.bert.config.hidden_size
        self.outputs = torch.nn.ModuleDict(
            {head: torch.nn.Linear(hidden_size, len(labels)) for head, labels in heads.items()}
        )

    def forward(self, token_ids: torch.Tensor) -> dict[str, torch.Tensor]:
        """Return each head's logits, of shape (texts, max text length, labels)."""
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=DEVICE.type == "cuda"):
            output = self.bert(token_ids, attention_mask=token_ids != _PADDING_ID)
        states = self.dropout(output.last_hidden_state[:, 1:-1].float())
        return {head: linear(states) for head, linear in self.outputs.items()}


class Teacher(torch.nn.Module):
    """An ensemble of networks. `fold` maps characters to their simplified forms."""

    def __init__(
        self, heads: dict[str, list[str]], fold: Mapping[str, str], networks: Iterable[Network]
    ) -> None:
        super().__init__()
        self.heads, self.fold = heads, dict(fold)
        self.networks = torch.nn.ModuleList(networks)
        vocabulary = AutoTokenizer.from_pretrained(BASE_MODEL).get_vocab()
        self._start_id, self._end_id = vocabulary["[CLS]"], vocabulary["[SEP]"]
        self._unknown_id = vocabulary["[UNK]"]
        self._vocabulary: dict[str, int] = vocabulary
        self._token_id_cache: dict[str, int] = {}

    @classmethod
    def load(cls, path: Path) -> "Teacher":
        """Load a checkpoint written by `save` onto `DEVICE`, in evaluation mode."""
        checkpoint = torch.load(path, map_location="cpu")
        networks = [Network(checkpoint["heads"]) for _ in range(checkpoint["network_count"])]
        teacher = cls(checkpoint["heads"], checkpoint["fold"], networks)
        teacher.load_state_dict(checkpoint["weights"])
        return teacher.to(DEVICE).eval()

    def save(self, path: Path) -> None:
        """Write a checkpoint, of about 400 MB per network."""
        checkpoint = {
            "heads": self.heads,
            "fold": self.fold,
            "network_count": len(self.networks),
            "weights": self.state_dict(),
        }
        torch.save(checkpoint, path)

    def encode_texts(self, texts: Sequence[str]) -> torch.Tensor:
        """Return padded token IDs on `DEVICE`, of shape (texts, max text length + 2)."""
        cache = self._token_id_cache
        for character in set("".join(texts)).difference(cache):
            folded = self.fold.get(character, character)
            token = _SUBSTITUTES.get(folded, folded).lower()
            cache[character] = self._vocabulary.get(token, self._unknown_id)
        token_ids = np.full((len(texts), max(map(len, texts)) + 2), _PADDING_ID)
        for row, text in zip(token_ids, texts, strict=True):
            row[: len(text) + 2] = [self._start_id, *map(cache.__getitem__, text), self._end_id]
        return torch.from_numpy(token_ids).to(DEVICE)

    def forward(self, texts: Sequence[str]) -> dict[str, torch.Tensor]:
        """Return each head's mean probabilities, of shape (texts, max text length, labels)."""
        token_ids = self.encode_texts(texts)
        logits = [network(token_ids) for network in self.networks]
        return {
            head: torch.stack([member[head] for member in logits]).softmax(-1).mean(0)
            for head in self.heads
        }


def batch_by_length(texts: Sequence[str], token_count: int) -> list[list[int]]:
    """Group the indices of `texts` by length, into batches of about `token_count` tokens."""
    batches: list[list[int]] = []
    for index in sorted(range(len(texts)), key=lambda index: len(texts[index])):
        if not batches or len(batches[-1]) * (len(texts[index]) + 2) >= token_count:
            batches.append([])
        batches[-1].append(index)
    return batches
