"""Customers with a field for every type of tower."""

import numpy as np

from stream_er.encoding.words import field_hash, split_words
from stream_er.evaluation.labelled import LabelledSet
from stream_er.records import Record, RecordKey, Rules
from stream_er.synthetic import people
from stream_er.values import infer_schema

KINDS = {"spent": "number", "joined": "date", "plan": "code", "note": "text"}


def record(**values):
    return Record(RecordKey("shop", "1"), values)


ODD_RECORDS = [
    record(never_seen="a new column"),
    record(spent="ask at the till", joined="some day", plan="platinum"),
    record(spent="9" * 60, joined="9999-12-31"),
    record(note="word " * 5000),
    record(**{f"column_{i}": f"value{i} " * 20 for i in range(400)}),
    record(note="Ünïcödé 名前 🎹"),
    record(note="x"),
]


class Shop:
    """`note` is noise. The other added fields agree, or nearly, within an entity."""

    def __init__(self, count, seed):
        labelled = LabelledSet.of("shop", people(count, seed, noise=2), Rules(), "people")
        self.entities, random = labelled.entities, np.random.default_rng(seed)
        spent, joined, plan = random.random((3, self.entities.max() + 1))[:, self.entities]
        self.records = [
            Record(
                RecordKey("shop", str(row)),
                each.values
                | {
                    "spent": f"{10 + 900 * spent[row] + random.random():.2f}",
                    "joined": f"{1990 + int(30 * joined[row])}-06-{random.integers(1, 29):02}",
                    "plan": ["gold", "silver", "bronze"][int(3 * plan[row])],
                    "note": "".join(random.choice(list("abcdefgh"), 12)),
                },
            )
            for row, each in enumerate(labelled.records)
        ]
        self.schema = infer_schema(self.records, KINDS)

    def encode(self, records=None):
        return split_words(self.records if records is None else records, self.schema)

    def embed(self, embedder, records=None):
        encoded = self.encode(records)
        embedder.embed(encoded)
        return encoded.records["embedding"].astype(float)

    def tower_of(self, towers, column):
        return towers.fields.tolist().index(field_hash(self.schema.field("shop", column)))

    def found(self, embedder, strangers):
        """The share of another shop's duplicated records whose nearest is a duplicate."""
        vectors, entities = self.embed(embedder, strangers.records), strangers.entities
        nearest = (vectors @ vectors.T - 1e6 * np.eye(len(vectors))).argmax(1)
        return (entities[nearest] == entities)[np.bincount(entities)[entities] > 1].mean()
