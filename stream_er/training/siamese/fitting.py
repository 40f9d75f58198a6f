"""The losses, mining, and the loop that fits a network."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from stream_er.encoding import Encoded
from stream_er.training.siamese.examples import Examples, take
from stream_er.training.siamese.network import SiameseNetwork, terms_of
from stream_er.training.siamese.recipe import Recipe

_SAMPLE = 20_000  # records from which the towers are chosen
_BATCH = 128  # triplets
_LEARNING_RATE = 0.003
_FASTER_RATES = {"table": 0.01, "log_weights": 0.03, "heads": 0.1}  # by part of the network
# The article's shares of a batch.
_HARDEST_NEGATIVES, _EASIEST_POSITIVES = 0.05, 0.01


def fit(encoded: Encoded, examples: Examples, recipe: Recipe) -> SiameseNetwork:
    random = np.random.default_rng(recipe.seed)
    sample = random.permutation(len(encoded.records))[:_SAMPLE]
    triplets = examples.triplets(recipe.steps * _BATCH, random)
    with _repeatable(recipe.seed):
        network = SiameseNetwork(take(encoded, sample))
        groups = [
            {"params": each, "lr": _FASTER_RATES.get(name.split(".")[0], _LEARNING_RATE)}
            for name, each in network.named_parameters()
        ]
        optimiser = torch.optim.Adam(groups, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, max(recipe.steps, 1))
        for batch in triplets.reshape(-1, _BATCH, 3):
            rows = batch.T.ravel()
            terms = terms_of(network.towers, take(encoded, rows))
            embeddings = network(terms)
            near, far = mine(embeddings, torch.from_numpy(examples.entities[rows]), recipe)
            loss = distance_loss(near, far, recipe)
            loss += recipe.reconstruction * network.reconstruction_loss(terms, embeddings)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return network.eval()


def mine(embeddings: Tensor, entities: Tensor, recipe: Recipe) -> tuple[Tensor, Tensor]:
    """The distances from anchors to positives and to negatives, for the triplets that count.

    `embeddings` has the anchors, then their positives, then their negatives.
    """
    anchors, positives, negatives = embeddings.chunk(3)
    if recipe.mining == "nearest":
        is_own = entities[: len(anchors), None] == entities
        cosines = (anchors @ embeddings.T).detach().masked_fill(is_own, -2)
        negatives = embeddings[cosines.argmax(1)]
    near, far = (torch.pairwise_distance(anchors, others) for others in (positives, negatives))
    if recipe.mining == "hardest":
        kept = (far <= far.quantile(_HARDEST_NEGATIVES)) & (
            near >= near.quantile(_EASIEST_POSITIVES)
        )
        return near[kept], far[kept]
    return near, far


def distance_loss(near: Tensor, far: Tensor, recipe: Recipe) -> Tensor:
    if recipe.loss == "triplet":
        losses = torch.relu(near - far + recipe.margin)
    else:
        losses = (near.square() + torch.relu(recipe.margin - far).square()) / 2
    return losses.sum() / max(len(losses), 1)


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """One thread and one seed, with the caller's own put back afterwards."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
