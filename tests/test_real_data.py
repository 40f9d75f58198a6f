"""The same people, sent as systems really send them, resolve as well as in a clean table."""

import random
import uuid
from datetime import date

import pytest

from stream_er import Deduplicator
from stream_er.evaluation.labelled import LabelledSet
from stream_er.evaluation.pairwise import pairwise_quality
from stream_er.records import Rules
from stream_er.settings import Settings
from stream_er.synthetic import people

OTHER_NAMES = {
    "first_name": "Vorname",
    "surname": "LastName",
    "dob": "Date of Birth",
    "street": "addr_line1",
    "city": "town",
    "postcode": "ZIP",
    "email": "E-Mail",
    "phone": "tel",
}


def with_bookkeeping(number, values):
    dice = random.Random(number)
    loaded = f"{date(2026, 1, 1 + number % 3)}T10:{dice.randrange(60):02}:{dice.randrange(60):02}Z"
    row_id = str(uuid.UUID(int=dice.getrandbits(128), version=4))
    return {**values, "ingested_at": loaded, "row_uuid": row_id, "batch": "nightly"}


def renamed_in_half(number, values):
    return (
        {"source": "b", **{OTHER_NAMES[k]: v for k, v in values.items()}} if number % 2 else values
    )


def nested(number, values):
    place = {key: values[key] for key in ("street", "city", "postcode") if key in values}
    rest = {key: value for key, value in values.items() if key not in place}
    return {**rest, "address": place, "phone": [values["phone"]] if "phone" in values else []}


def f1_of(directory, count, reshape):
    labelled = people(count, 107)
    rows = [{"id": r.key.id, **reshape(n, r.values)} for n, (r, _) in enumerate(labelled)]
    with Deduplicator(directory, Settings()) as store:
        store.add(rows)
        found = {key.id: entity for key, entity in store.assignments().items()}
    truth = LabelledSet.of("people", labelled, Rules(), "people")
    return pairwise_quality(truth, [found[record.key.id] for record in truth.records]).f1


@pytest.mark.parametrize("count", [150, 1500], ids=["new store", "adapted"])
@pytest.mark.parametrize("reshape", [with_bookkeeping, renamed_in_half, nested])
def test_the_shape_of_the_data_costs_nothing(tmp_path, count, reshape):
    clean = f1_of(tmp_path / "clean", count, lambda number, values: values)
    assert clean > 0.95
    assert f1_of(tmp_path / "reshaped", count, reshape) >= clean - 0.01


@pytest.mark.parametrize(("copies", "others"), [(2000, 0), (2000, 1000), (100, 3000)])
def test_near_copies_stay_one_entity_when_the_model_adapts(deduplicator, copies, others):
    dice, values = random.Random(0), people(1, 108, noise=0)[0][0].values

    def slip(text):
        at = dice.randrange(len(text))
        return text[:at] + dice.choice("abcdefghijklmnop") + text[at + 1 :]

    columns = [dice.choice(["first_name", "surname", "street", "city"]) for _ in range(copies)]
    rows = [{"id": n, **values, c: slip(values[c])} for n, c in enumerate(columns)]
    deduplicator.add([*rows, *(record for record, _ in people(others, 109))])
    found = deduplicator.assignments()
    assert len({entity for key, entity in found.items() if key.source == "records"}) == 1


def test_rows_from_one_template_are_not_copies(deduplicator):
    shared = {
        f"note_{n}": f"standard terms apply in region {word}" for n, word in enumerate("abcde")
    }
    deduplicator.add({"id": n, "product": f"Hex bolt M{n + 100}", **shared} for n in range(600))
    assert len(set(deduplicator.assignments().values())) == 600
