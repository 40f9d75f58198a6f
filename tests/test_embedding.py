"""Word vectors and their composition, checked against fastText itself and plain numpy."""

from collections import Counter

import fasttext
import numpy as np
import pytest

from stream_er.encoding.corpus import Corpus
from stream_er.encoding.embedding import SIF_SMOOTHING, Embedding
from stream_er.encoding.layout import DIMENSIONS
from stream_er.encoding.pooling import embed_together, pair_vectors
from stream_er.encoding.pretrained import read_pretrained, read_vectors
from stream_er.encoding.word_vectors import TRAINING_WORDS, train_fasttext
from stream_er.encoding.words import split_words, word_hash
from stream_er.errors import InputError
from stream_er.records import Record, RecordKey
from stream_er.values import infer_schema

ROUNDING = 1.5 / 127  # an embedding is stored in bytes


def records(texts):
    return [Record(RecordKey("s", str(row)), {"text": text}) for row, text in enumerate(texts)]


def encode(texts):
    made = records(texts)
    return split_words(made, infer_schema(made, {"text": "text"}))


def embed(embedding, texts):
    encoded = encode(texts)
    embedding.embed(encoded)
    return encoded.records["embedding"] / 127


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def invented_texts(count, seed, topics=10):
    """Each text draws six of one topic's twelve words."""
    random = np.random.default_rng(seed)
    letters = random.choice(list("bdfgklmnprstaeiou"), (topics, 12, 7))
    words = np.array([["".join(word) for word in topic] for topic in letters])
    return [" ".join(random.choice(words[row % topics], 6, replace=False)) for row in range(count)]


TEXTS = invented_texts(1000, 0)
WORDS = sorted({word for text in TEXTS for word in text.split()})


@pytest.fixture(scope="module")
def trained():
    return Embedding.train(encode(TEXTS))


@pytest.fixture(scope="module")
def reference():
    """The fastText model behind `trained`, since training is repeatable."""
    return train_fasttext(Corpus.of(encode(TEXTS)).sentences(TRAINING_WORDS), {})


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    """A folder with one 50-dimensional model as `.bin` and `.vec`, and the model."""
    folder = tmp_path_factory.mktemp("pretrained")
    (folder / "corpus.txt").write_text("\n".join(TEXTS))
    model = fasttext.train_unsupervised(
        str(folder / "corpus.txt"), dim=50, bucket=2000, epoch=20, t=1, thread=1, verbose=0
    )
    model.save_model(str(folder / "model.bin"))
    lines = [f"{w} {' '.join(map(str, model.get_word_vector(w)))} " for w in model.get_words()]
    (folder / "model.vec").write_text("\n".join([f"{len(lines)} 50", *lines, ""]))
    return folder, model


def test_an_unknown_word_gets_fasttexts_own_vector(trained, reference):
    unknown = ["q", "zx", "abc", "misspeling", WORDS[0][:-1], WORDS[1] + "s"]
    uncentred = Embedding(
        trained.hashes, trained.vectors, trained.subword_vectors, np.zeros(DIMENSIONS, np.float32)
    )
    expected = unit(np.array([reference.get_word_vector(word) for word in unknown]))
    assert np.allclose(embed(uncentred, unknown), expected, atol=ROUNDING)


def test_records_are_composed_by_smooth_inverse_frequency(trained, reference):
    counts = Counter(word for text in TEXTS for word in text.split())
    weighted = {
        word: reference.get_word_vector(word) / (1 + count / counts.total() / SIF_SMOOTHING)
        for word, count in counts.items()
    }
    means = unit(np.array([np.mean([weighted[w] for w in text.split()], 0) for text in TEXTS]))
    first = np.linalg.svd(means, full_matrices=False).Vh[0]
    assert abs(first @ trained.common_direction) == pytest.approx(1, abs=1e-4)
    direction = trained.common_direction
    expected = unit(means - np.outer(means @ direction, direction))
    assert (np.sum(embed(trained, TEXTS) * expected, axis=1) > 0.99).all()


def test_a_word_too_rare_to_train_is_the_mean_of_its_contexts():
    texts = [
        f"{WORDS[0]} seldom {WORDS[1]} unheard",
        f"seldom {' '.join(WORDS[2:9])}",  # only the next five words are its context
        f"{WORDS[9]} seldom",
    ]
    encoded = encode([*TEXTS, *texts])
    embedding, corpus = Embedding.train(encoded), Corpus.of(encoded)
    assert np.array_equal(embedding.hashes, corpus.hashes)
    unweighted = embedding.vectors * (1 + corpus.frequencies / SIF_SMOOTHING)[:, None]
    vector = dict(zip(corpus.spellings, unweighted, strict=True))
    contexts = [WORDS[:2], WORDS[2:7], WORDS[9:10]]
    expected = np.mean([np.mean([vector[word] for word in each], 0) for each in contexts], 0)
    assert np.allclose(vector["seldom"], expected, atol=2e-3)


def test_only_words_that_three_records_share_are_kept():
    texts = [" ".join(["secret"] * 9), *[f"twice {WORDS[0]}"] * 2, *[f"thrice {WORDS[0]}"] * 3]
    kept = set(Embedding.train(encode([*TEXTS, *texts])).hashes.tolist())
    assert kept == {word_hash(word) for word in [*WORDS, "thrice"]}


@pytest.mark.parametrize(
    "texts",
    [[], [""], ["one record"], WORDS, ["same"] * 50, ["echo " * 9] * 3, ["two words"] * 4],
    ids=["none", "blank", "one", "unique", "one word", "one repeated word", "too few"],
)
def test_too_little_text_gives_the_empty_embedding(texts):
    embedding = Embedding.train(encode(texts))
    assert embedding.hashes.size == embedding.subword_vectors.size == 0
    assert not embed(embedding, ["any words"]).any()


@pytest.mark.parametrize("name", ["model.bin", "model.vec"])
def test_pretrained_vectors_are_read_as_fasttext_reads_them(pretrained, name):
    folder, model = pretrained
    found = read_vectors(folder / name, [*WORDS, "unlisted"])
    assert sorted(found) == WORDS
    assert all(np.allclose(unit(found[w]), model.get_word_vector(w), atol=1e-5) for w in WORDS)


@pytest.mark.parametrize("dimension", [3, DIMENSIONS, 300])
def test_projection_keeps_the_angles_between_words(tmp_path, dimension):
    vectors = np.random.default_rng(0).normal(size=(20, dimension))
    lines = [f"W{row} {' '.join(map(str, vector))}" for row, vector in enumerate(vectors)]
    (tmp_path / "cased.vec").write_text("\n".join([f"20 {dimension}", *lines]))
    found = read_pretrained(tmp_path / "cased.vec", [f"w{row}" for row in range(20)])
    projected = unit(np.array(list(found.values())))
    assert projected.shape == (20, DIMENSIONS)
    assert np.allclose(projected @ projected.T, unit(vectors) @ unit(vectors).T)


@pytest.mark.parametrize("copies", [3, 6], ids=["too few to train", "trained further"])
def test_a_pretrained_start_relates_words_that_the_records_never_put_together(pretrained, copies):
    first, second = TEXTS[0].split()[:3], TEXTS[0].split()[3:]
    other_topic = TEXTS[1].split()[:3]
    encoded = encode(WORDS * copies)

    def margin(start):
        embedding = Embedding.train(encoded, start)
        ours, alike, unlike = embed(embedding, map(" ".join, (first, second, other_topic)))
        return ours @ alike - ours @ unlike

    assert margin(pretrained[0] / "model.bin") > 0.6 > margin(None)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.bin", lambda data: data[:30], "cut short"),
        ("model.bin", lambda data: data[:300], "cut short"),
        ("model.bin", lambda data: data[: len(data) // 2], "cut short"),
        ("model.vec", lambda data: data[: data.index(b"\n", 5000) + 1], "cut short"),
        ("model.vec", lambda data: data.replace(b" 50\n", b" 49\n", 1), "50 numbers, not 49"),
        ("model.vec", lambda data: b"id,name\n1,Ada\n", "word count and the dimension"),
        ("model.vec", lambda data: b"", "word count and the dimension"),
        ("model.vec", lambda data: f"1 2\n{WORDS[0]} nan 1\n".encode(), "NaN"),
    ],
)
def test_a_bad_pretrained_file_is_named(pretrained, tmp_path, name, damage, message):
    (tmp_path / name).write_bytes(damage((pretrained[0] / name).read_bytes()))
    with pytest.raises(InputError, match=f"{name} is not a usable.*{message}"):
        Embedding.train(encode(TEXTS), tmp_path / name)


def test_a_missing_pretrained_file_is_reported_even_with_no_records(tmp_path):
    with pytest.raises(InputError, match="absent.bin: cannot read"):
        Embedding.train(encode([]), tmp_path / "absent.bin")


def test_sets_embedded_together_share_one_space():
    source, target = embed_together([records(TEXTS), records(TEXTS[100:400])])
    assert np.array_equal(source[100:400], target)
    assert np.allclose(np.linalg.norm(source, axis=1), 1, atol=0.02)
    same_topic, other_topic = (pair_vectors(target[:100], target[at:][:100]) for at in (10, 1))
    assert same_topic.mean() < other_topic.mean()


def test_pair_vectors_are_the_difference_or_the_product():
    left, right = np.array([[1.0, -2.0]]), np.array([[3.0, 4.0]])
    assert pair_vectors(left, right).tolist() == [[2, 6]]
    assert pair_vectors(left, right, "hadamard").tolist() == [[3, -8]]
    with pytest.raises(ValueError, match="use 'difference' or 'hadamard'"):
        pair_vectors(left, right, "sum")
