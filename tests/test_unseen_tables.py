"""Tables of kinds that a matcher of people gets confidently wrong, with default settings."""

import random
from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from stream_er import Record, RecordKey, Rules
from stream_er.encoding.columns import IDLE
from stream_er.evaluation.labelled import LabelledSet
from stream_er.evaluation.pairwise import pairwise_quality
from stream_er.matching.candidates import Candidates
from stream_er.synthetic import people
from stream_er.synthetic.dice import Dice
from stream_er.synthetic.vocabulary import SURNAME_ENDINGS, invent


def words(count, seed=0):
    dice = Dice(seed)
    return list({invent(dice, SURNAME_ENDINGS): None for _ in range(2 * count)})[:count]


def berths():
    for quay, number in product(words(20), range(1, 41)):
        yield {"address": f"{number} {quay} Quay", "town": "Marlow", "zip": f"{len(quay)}0417"}


def rooms():
    for (hall, number), room in product(zip(words(25), range(11, 99), strict=False), range(1, 31)):
        yield {"address": f"{number} {hall} Street Unit {room}", "town": "Penwick"}


def meters():
    for number in range(800):
        yield {"meter": f"M{7_304_100 + number}", "make": words(3)[number % 3], "area": "North"}


def boots():
    for line, colour, size in product(words(30), ("tan", "grey", "navy"), range(38, 47)):
        yield {"product": f"{line} walking boot {colour} {size}", "price": f"{len(line)}9.50"}


def refunds():
    dice = random.Random(0)
    for payee in words(700):
        row = {"payee": payee, "date": f"2023-03-{dice.randint(10, 28)}", "account": "card"}
        amount = f"{dice.uniform(5, 400):.2f}"
        yield row | {"amount": amount}
        if dice.random() < 0.2:
            yield row | {"amount": f"-{amount}"}


def abstracts():
    """Their first 80 words are a publisher's notice."""
    dice, vocabulary = random.Random(0), words(3000)
    notice = " ".join(vocabulary[:80])
    for _ in range(400):
        yield {"text": f"{notice} {' '.join(dice.sample(vocabulary, 30))}"}


def quality(store, labelled, rules=Rules()):  # noqa: B008
    store.add([record for record, _ in labelled], rules=rules)
    found = store.assignments()
    truth = LabelledSet.of("", labelled, rules, "")
    return pairwise_quality(truth, [found[record.key] for record in truth.records])


def as_labelled(rows):
    random.Random(0).shuffle(rows)
    return [(Record(RecordKey("s", str(n)), row), str(e)) for n, (e, row) in enumerate(rows)]


@pytest.mark.parametrize("table", [berths, rooms, meters, boots, refunds, abstracts])
def test_neighbours_stay_apart_and_copies_meet(deduplicator, table):
    rows = list(enumerate(table()))
    rows += [(entity, {c: v.upper() for c, v in row.items()}) for entity, row in rows[::15]]
    assert quality(deduplicator, as_labelled(rows)).f1 > 0.95


@pytest.mark.parametrize(
    "columns, most_joined",
    [
        (("full_name", "city", "dob"), 0.01),
        (("full_name", "street", "phone"), 0.025),  # namesakes can pass for someone who has moved
    ],
)
def test_a_table_may_have_no_duplicates(deduplicator, columns, most_joined):
    records = [record for record, _ in people(3000, 41, columns=columns, duplicates=0)]
    deduplicator.add(records)
    assert len(set(deduplicator.assignments().values())) > (1 - most_joined) * len(records)


def test_columns_of_the_event_are_found_idle_and_cost_little(deduplicator):
    dice = random.Random(0)
    labelled = [
        (
            Record(
                r.key,
                r.values | {"fare": str(dice.randint(100, 9999)), "seat": dice.choice("ABCDEF")},
            ),
            entity,
        )
        for r, entity in people(1500, 42, noise=0.5)
    ]
    assert quality(deduplicator, labelled).f1 > 0.93
    columns = deduplicator.model().encoder.columns
    weights = zip(columns.fields, columns.weights, strict=True)
    assert {field.name for field, weight in weights if weight == IDLE} == {"fare", "seat"}


def test_namesakes_do_not_make_a_birthday_idle(deduplicator):
    dice, given, surnames = random.Random(0), words(150, seed=2), words(150, seed=3)
    rows = [
        {
            "first_name": dice.choice(given[: dice.randint(1, 150)]),
            "surname": dice.choice(surnames[: dice.randint(1, 150)]),
            "by": dice.randint(1940, 1999),
            "bm": dice.randint(1, 12),
            "bd": dice.randint(1, 28),
        }
        for _ in range(9000)
    ]
    deduplicator.add(rows)
    assert (deduplicator.model().encoder.columns.weights > IDLE).all()


def test_columns_that_vary_together_count_once(deduplicator):
    deduplicator.add([record for record, _ in people(3000, 43, duplicates=0)])
    columns = deduplicator.model().encoder.columns
    names = [field.name for field in columns.fields]
    given_postcode = columns.novelty[:, names.index("postcode")]
    assert (
        given_postcode[names.index("city")] < 0.2 < 0.7 < given_postcode[names.index("given_name")]
    )


def test_a_person_in_one_column_is_read_in_parts(deduplicator):
    labelled = [
        (Record(record.key, {"line": " ".join(record.values.values())}), entity)
        for record, entity in people(1500, 44, noise=0.5)
    ]
    assert quality(deduplicator, labelled).f1 > 0.9
    assert deduplicator.model().encoder.schema.columns["line"].is_whole_record


def test_customers_with_many_records_come_together(deduplicator):
    assert quality(deduplicator, people(3000, 45, duplicates=0.95, noise=0.3)).f1 > 0.93


def test_records_that_share_an_email_a_birth_date_and_a_surname_always_meet(deduplicator):
    """Directly or through others, as an entity may have more records than one has candidates."""
    records, truth = zip(*people(3000, 47, duplicates=0.95), strict=True)
    deduplicator.add(records)
    model, truth = deduplicator.model(), np.array(truth)
    rows, partners = Candidates(model.encoder, model.bands, Rules()).add(records)
    is_true = truth[rows] == truth[partners]
    links = coo_matrix((is_true[is_true], (rows[is_true], partners[is_true])), (3000, 3000))
    parts = defaultdict(list)
    for record, entity, part in zip(records, truth, connected_components(links)[1], strict=True):
        if all(shared := tuple(map(record.values.get, ("email", "dob", "surname")))):
            parts[entity, shared].append(part)
    assert max(map(len, parts.values())) > 8
    assert {len(set(found)) for found in parts.values()} == {1}


def test_a_listing_in_one_column_is_read_in_parts(deduplicator):
    dice, chains, rows = random.Random(0), words(12, seed=1), []
    for street in words(400):
        place = f"{dice.randint(1, 999)} {street} Street Marlow"
        for chain in dice.sample(chains, dice.choice((1, 1, 1, 2))):  # two may share a building
            text = f"{chain} {place} 202-555-{dice.randint(1000, 9999)} www.{chain}.example"
            rows.append((entity := len(rows), {"text": text}))
            if dice.random() < 0.2:
                rows.append((entity, {"text": f"{text.replace('Street', 'St')}/menu/{street}"}))
    assert quality(deduplicator, as_labelled(rows)).f1 > 0.9
    assert deduplicator.model().encoder.schema.columns["text"].is_listing


def test_an_exact_match_outscores_a_near_one_when_a_unique_source_comes_later(deduplicator):
    crowd = [record for record, _ in people(600, 46)]
    person = {"first_name": "Ilse", "surname": "Varnhagen", "dob": "1971-06-14", "city": "Corle"}
    near = Record(RecordKey("people", "near"), person | {"dob": "1971-06-15"})
    deduplicator.add([*crowd, near, Record(RecordKey("people", "exact"), person)])
    master = Record(RecordKey("master", "1"), person)
    deduplicator.add([master], rules=Rules(unique_sources=frozenset({"master"})))
    scores = [
        deduplicator.explain(master.key, ("people", name)).steps[0].score
        for name in ("exact", "near")
    ]
    assert scores[0] >= max(scores[1], 0.5)


def test_one_national_number_in_two_countries_is_two_phones(deduplicator):
    phones = {"uk": "+44 20 7946 0958", "local": "020 7946 0958", "us": "+1 207 946 0958"}
    deduplicator.add([{"id": key, "phone": p} for key, p in phones.items()])
    scores = {
        key: deduplicator.explain(("records", "uk"), ("records", key)).steps[0].score
        for key in ("local", "us")
    }
    assert scores["us"] < 0.5 <= scores["local"]
