import zlib
from collections import Counter, defaultdict
from collections.abc import Callable

import msgspec
import pytest

from stream_er.records import Record
from stream_er.synthetic import companies, people

Generator = Callable[..., list[tuple[Record, str]]]
each_generator = pytest.mark.parametrize("generate", [people, companies])


def entities_by_value(rows: list[tuple[Record, str]], *columns: str) -> list[set[str]]:
    groups = defaultdict(set)
    for record, entity in rows:
        if all(column in record.values for column in columns):
            groups[tuple(record.values[column] for column in columns)].add(entity)
    return list(groups.values())


@each_generator
@pytest.mark.parametrize("count", [0, 1, 777])
def test_gives_exactly_count_records_with_distinct_keys(generate: Generator, count: int) -> None:
    rows = generate(count, 1, columns=["phone"], noise=3)
    assert len({record.key for record, _ in rows}) == len(rows) == count
    assert all(list(record.values) == ["phone"] for record, _ in rows)


@pytest.mark.parametrize(("generate", "checksum"), [(people, 654291752), (companies, 3097945462)])
def test_a_seed_gives_the_same_records_everywhere(generate: Generator, checksum: int) -> None:
    assert zlib.crc32(msgspec.json.encode(generate(300, 7))) == checksum
    assert generate(300, 8) != generate(300, 7)


@pytest.mark.parametrize("share", [0, 0.2, 0.7])
def test_the_duplicate_share_is_met(share: float) -> None:
    entities = {entity for _, entity in people(4000, 1, duplicates=share)}
    assert 1 - len(entities) / 4000 == pytest.approx(share, abs=0.03)


@each_generator
def test_duplicates_differ_only_with_noise(generate: Generator) -> None:
    def spellings_per_entity(noise: float) -> float:
        rows = generate(2000, 1, noise=noise)
        spellings = {(entity, *record.values.items()) for record, entity in rows}
        return len(spellings) / len({entity for _, entity in rows})

    assert spellings_per_entity(0) == 1
    assert spellings_per_entity(1) > 1.5


@pytest.mark.parametrize(
    "shared",
    [("surname", "dob", "street"), ("first_name", "surname"), ("street", "phone")],
    ids=["twins", "namesakes", "households"],
)
def test_different_people_look_alike(shared: tuple[str, ...]) -> None:
    groups = entities_by_value(people(3000, 1, noise=0), *shared)
    assert sum(len(group) > 1 for group in groups) >= 10


def test_companies_have_large_clusters_and_shared_addresses() -> None:
    rows = companies(3000, 1, noise=0)
    assert max(Counter(entity for _, entity in rows).values()) >= 30
    assert any(len(group) > 1 for group in entities_by_value(rows, "street", "city"))
    assert all(len(group) == 1 for group in entities_by_value(rows, "company"))


@each_generator
@pytest.mark.parametrize("option", [{"columns": ["hat"]}, {"duplicates": 1}, {"noise": -1}])
def test_bad_options_are_named(generate: Generator, option: dict[str, object]) -> None:
    with pytest.raises(ValueError, match=next(iter(option))):
        generate(10, 1, **option)
