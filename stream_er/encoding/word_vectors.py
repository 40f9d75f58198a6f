"""Training a vector for each word of a corpus, with fastText."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stream_er.encoding.corpus import Corpus
from stream_er.encoding.layout import DIMENSIONS
from stream_er.encoding.pretrained import read_pretrained, subwords
from stream_er.kernels import Array

SUBWORD_BUCKETS = 8192
MIN_SUBWORD, MAX_SUBWORD = 3, 4
TRAINING_WORDS = 120_000  # fastText is dear, so it reads a sample
_MIN_WORD_COUNT = 5
# One bold pass finds duplicates as well as fastText's five gentle ones, in a quarter of the time.
# From a rate of about 0.6, training can diverge.
_EPOCHS, _LEARNING_RATE = 1, 0.25
_STARTING_LENGTH = 2.0  # roughly what training gives a vector, so that it moves one as usual


class WordVectors(NamedTuple):
    words: Array  # places in the corpus's vocabulary, ascending
    vectors: Array
    subword_vectors: Array


def train_word_vectors(corpus: Corpus, pretrained: Path | None = None) -> WordVectors:
    """Words too rare to train get their vectors from their contexts, if they have any."""
    start = {} if pretrained is None else read_pretrained(pretrained, corpus.spellings)
    model = train_fasttext(corpus.sentences(TRAINING_WORDS), start)
    if model is None:
        trained, subword_vectors = start, np.zeros((SUBWORD_BUCKETS, DIMENSIONS))
    else:
        # Unlike the original fastText, this one scales each word's vector to a length of 1.
        trained = {word: model.get_word_vector(word) for word in model.get_words()}
        subword_vectors = model.get_input_matrix()[len(trained) :]
    known = np.array([word in trained for word in corpus.spellings], bool)
    vectors = np.zeros((len(known), DIMENSIONS), np.float32)
    for place in np.flatnonzero(known):
        vectors[place] = trained[corpus.spellings[place]]
    inferred, inferred_vectors = corpus.from_contexts(vectors, known)
    vectors[inferred], known[inferred] = inferred_vectors, True
    return WordVectors(np.flatnonzero(known), vectors[known], subword_vectors)


def train_fasttext(sentences: list[list[str]], start: dict[str, Array]) -> Any:
    """A fastText model, or None if there is too little to learn from."""
    counts = Counter(word for sentence in sentences for word in sentence)
    # With one word, fastText searches for a negative example for ever.
    if sum(count >= _MIN_WORD_COUNT for count in counts.values()) < 2:
        return None
    import fasttext

    with tempfile.TemporaryDirectory() as folder:
        text, start_file = Path(folder, "corpus.txt"), Path(folder, "start.vec")
        text.write_text("".join(" ".join(sentence) + "\n" for sentence in sentences))
        start_file.write_text(_as_starting_rows(start))
        try:
            return fasttext.train_unsupervised(
                str(text),
                dim=DIMENSIONS,
                minCount=_MIN_WORD_COUNT,
                minn=MIN_SUBWORD,
                maxn=MAX_SUBWORD,
                bucket=SUBWORD_BUCKETS,
                t=1e-3,
                epoch=_EPOCHS,
                lr=_LEARNING_RATE,
                pretrainedVectors=str(start_file) if start else "",
                thread=1,  # makes the result repeatable
                verbose=0,
            )
        except RuntimeError as error:
            if "NaN" not in str(error):
                raise
            return None  # training diverged, and matching works without an embedding


def _as_starting_rows(start: dict[str, Array]) -> str:
    """fastText averages a word's row with its subwords', which start near zero: make up for it."""
    lines = [f"{len(start)} {DIMENSIONS}"]
    for word, vector in start.items():
        row = vector * _STARTING_LENGTH * (1 + len(subwords(word, MIN_SUBWORD, MAX_SUBWORD)))
        lines.append(" ".join([word, *(f"{number:.5f}" for number in row.tolist())]))
    return "\n".join(lines) + "\n"
