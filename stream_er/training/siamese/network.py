"""The network in PyTorch. `SiameseEmbedding` runs the same layers once they are exported."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional

from stream_er.encoding import Encoded
from stream_er.encoding.layout import DIMENSIONS
from stream_er.encoding.siamese.embedding import HIDDEN, SHORTEST, Blocks, SiameseEmbedding
from stream_er.encoding.siamese.terms import CATEGORY, GRAM_BUCKETS, TEXT
from stream_er.encoding.siamese.towers import UNSEEN_RARITY, Towers

_GRAM_DROPOUT = 0.3


def terms_of(towers: Towers, encoded: Encoded) -> csr_array:
    """The terms' weights, with a sparse row for each record and tower."""
    terms, shape = towers.read(encoded), (len(encoded.records) * len(towers), towers.table_length)
    return csr_array((terms.weights, (terms.slots, terms.table_rows)), shape)


class Layers(nn.Module):
    """Several networks of one hidden layer, run at once on inputs by network and record."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.inner = nn.Parameter(torch.randn(count, DIMENSIONS, HIDDEN) * 0.5)
        self.bias = nn.Parameter(torch.zeros(count, HIDDEN))
        self.outer = nn.Parameter(torch.zeros(count, HIDDEN, DIMENSIONS))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.relu(inputs @ self.inner + self.bias[:, None]) @ self.outer / HIDDEN**0.5


class SiameseNetwork(nn.Module):
    """Untrained, it is a random projection of each field, which is already a fair embedding."""

    def __init__(self, sample: Encoded) -> None:
        super().__init__()
        towers = Towers.choose(sample)
        self.towers, count = towers, len(towers)
        self.first_table = _first_table(towers, terms_of(towers, sample))
        self.table = nn.Parameter(self.first_table.clone())
        # A gram that few records share keeps its random vector, so the bundle tells nothing of it.
        may_learn = torch.ones(towers.table_length, 1)
        may_learn[:GRAM_BUCKETS, 0] = torch.from_numpy(towers.gram_rarity != UNSEEN_RARITY)
        self.table.register_hook(lambda gradient: gradient * may_learn)
        self.tower_layers, self.last_layers, self.heads = Layers(count), Layers(1), Layers(count)
        # Text towers start in one space, so that words in the wrong field still count.
        mixing = torch.linalg.qr(torch.randn(count, DIMENSIONS, DIMENSIONS)).Q.contiguous()
        mixing[torch.from_numpy(towers.types == TEXT)] = torch.eye(DIMENSIONS)
        self.mixing = nn.Parameter(mixing)
        self.log_weights = nn.Parameter(torch.zeros(count))

    def forward(self, terms: csr_array) -> Tensor:
        """A unit vector for each record."""
        weights = torch.from_numpy(terms.data)
        dropped = functional.dropout(weights, _GRAM_DROPOUT, self.training)
        weights = torch.where(torch.from_numpy(terms.indices < GRAM_BUCKETS), dropped, weights)
        outputs = _block(self.tower_layers, self._sums(terms, self.table, weights))
        mixed = (outputs * self.log_weights.exp()[:, None, None]) @ self.mixing
        return _block(self.last_layers, mixed.sum(0, keepdim=True))[0]

    def reconstruction_loss(self, terms: csr_array, embeddings: Tensor) -> Tensor:
        """Cross-entropy for categories, and squared error for numbers, dates and text's sketch."""
        targets = self._sums(terms, self.first_table, torch.from_numpy(terms.data))
        guesses = self.heads(embeddings[None])
        errors = (guesses - targets).square().sum(2)
        is_category = torch.from_numpy(self.towers.types == CATEGORY)
        errors[is_category] = -(guesses[is_category].log_softmax(2) * targets[is_category]).sum(2)
        is_present = targets.any(2)
        return (errors * is_present).sum() / is_present.sum().clamp(min=1)

    def _sums(self, terms: csr_array, table: Tensor, weights: Tensor) -> Tensor:
        """By tower and record, the weighted sum of its terms' vectors."""
        rows, starts = (torch.from_numpy(each).long() for each in (terms.indices, terms.indptr))
        sums = functional.embedding_bag(
            rows, table, starts[:-1], mode="sum", per_sample_weights=weights
        )
        return sums.view(-1, len(self.towers), DIMENSIONS).transpose(0, 1)

    @torch.no_grad()
    def export(self) -> SiameseEmbedding:
        layers = self.tower_layers, self.last_layers
        blocks = Blocks(
            torch.cat([each.inner for each in layers]).numpy(),
            torch.cat([each.bias for each in layers]).numpy(),
            torch.cat([each.outer / HIDDEN**0.5 for each in layers]).numpy(),
        )
        table, mixing = self.table.half().numpy(), self.mixing.clone().numpy()
        return SiameseEmbedding(self.towers, table, blocks, mixing, self.log_weights.exp().numpy())


def _block(layers: Layers, inputs: Tensor) -> Tensor:
    outputs = functional.normalize(inputs + layers(inputs), dim=2, eps=SHORTEST)
    return outputs * inputs.any(2, keepdim=True)


def _first_table(towers: Towers, terms: csr_array) -> Tensor:
    """A random vector for each gram, and an axis for each other term of a tower.

    A tower's sum over this table is also what its head must reconstruct.
    """
    table = torch.zeros(towers.table_length, DIMENSIONS)
    table[:GRAM_BUCKETS] = torch.randn(GRAM_BUCKETS, DIMENSIONS) / DIMENSIONS**0.5
    for tower in np.flatnonzero(towers.types != TEXT):
        rows = np.unique(terms[tower :: len(towers)].indices)
        table[rows.tolist()] = torch.eye(DIMENSIONS)[: len(rows)]
    return table
