"""Splink on DuckDB with no labels, and a model written for these people.

Its imports are not counted, and it writes no file and keeps no store.
"""

import logging
import math
from collections.abc import Callable
from pathlib import Path

import duckdb
import splink.comparison_level_library as levels
import splink.comparison_library as comparisons
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

from benchmarks.measuring import measured, seconds_of
from benchmarks.speed import people
from benchmarks.speed.jobs import Result, answer, median_round

_BLOCKING = (
    *("phone", "email", "first_name+surname", "dob+surname", "dob+first_name", "dob+postcode"),
    *("street+postcode", "surname+postcode", "first_name+postcode"),
)
# Match weights. Only the truth can tell which is best, so no user could choose it.
_EVEN, _NINE_IN_TEN, _HIGHER = 1e-9, math.log2(9), (5, 6, 7, 8, 10, 12)
_SEARCHES = 60

_Links = list[tuple[str, str]]


def _rules(*specifications: str) -> list:
    return [block_on(*columns.split("+")) for columns in specifications]


def _exact(column: str) -> levels.ExactMatchLevel:
    return levels.ExactMatchLevel(column, term_frequency_adjustments=True)


def _name(column: str, *conditions: str) -> comparisons.CustomComparison:
    swapped = "first_name_l = surname_r or surname_l = first_name_r"
    alike = [_exact(column), levels.JaroWinklerLevel(column, 0.88)]
    custom = map(levels.CustomLevel, (swapped, *conditions))
    return comparisons.CustomComparison(
        [levels.NullLevel(column), *alike, *custom, levels.ElseLevel()], output_column_name=column
    )


def _home() -> comparisons.CustomComparison:
    """The address and the phone are one comparison, because households share both."""
    unknown = levels.And(*map(levels.NullLevel, ("street", "postcode", "phone")))
    same = "phone_l = phone_r or jaro_winkler_similarity(street_l, street_r) >= 0.92"
    return comparisons.CustomComparison(
        [unknown, levels.CustomLevel(same), _exact("postcode"), _exact("city"), levels.ElseLevel()],
        output_column_name="home",
    )


def _trained(folder: Path) -> tuple[duckdb.DuckDBPyConnection, DuckDBAPI, Linker]:
    database = duckdb.connect()
    database.execute("SET threads=1; SET enable_progress_bar=false")
    database.execute(
        "create table records as select * from read_csv(?, all_varchar=true, header=true)",
        [str(folder / "records.csv")],
    )
    settings = SettingsCreator(
        link_type="dedupe_only",
        unique_id_column_name="id",
        blocking_rules_to_generate_predictions=_rules(*_BLOCKING),
        comparisons=[
            _name("first_name", "substr(first_name_l, 1, 1) = substr(first_name_r, 1, 1)"),
            _name("surname"),
            comparisons.LevenshteinAtThresholds("dob", [1, 2]),
            _home(),
            comparisons.ExactMatch("email").configure(term_frequency_adjustments=True),
        ],
        retain_matching_columns=False,
    )
    api = DuckDBAPI(database)
    linker = Linker(api.register("records"), settings, log_level=logging.WARNING)
    sure = _rules("first_name+surname+dob", "email+dob", "phone+dob")
    linker.training.estimate_probability_two_random_records_match(sure, 0.75)
    linker.training.estimate_u_using_random_sampling(max_pairs=5e6, seed=1)
    for rule in _rules("dob", "first_name+surname"):
        linker.training.estimate_parameters_using_expectation_maximisation(
            rule, estimate_without_term_frequencies=True
        )
    return database, api, linker


def resolve(folder: Path) -> Result:
    with measured() as cost:
        linker = _trained(folder)[2]
        pairs = linker.inference.predict(threshold_match_weight=-1)
        cluster = linker.clustering.cluster_pairwise_predictions_at_threshold
        even = cluster(pairs, threshold_match_weight=_EVEN)
    truth = people.read_truth(folder)

    def f1(table) -> float:
        found = dict(table.as_duckdbpyrelation().select("id, cluster_id").fetchall())
        table.drop_table_from_database_and_remove_from_cache()
        return people.f1_of(found, truth)

    scores = [f1(even)]
    for weight in (_NINE_IN_TEN, *_HIGHER):
        scores.append(f1(cluster(pairs, threshold_match_weight=weight)))
        if scores[-1] < scores[-2]:
            break
    return Result(cost, {"F1 at 0.5": scores[0], "at 0.9": scores[1], "at best": max(scores)})


def _matcher(folder: Path, held_out: int) -> Callable[[int, int], _Links]:
    """Scores a slice of the new records against the stored ones. Nothing is inserted."""
    database, api, linker = _trained(folder)
    new = database.sql(f"select * from records order by id limit {held_out}").to_arrow_table()
    database.execute(f"create table stored as select * from records order by id offset {held_out}")
    stored = api.register("stored")
    for column in ("first_name", "surname", "postcode", "city", "email"):
        linker.table_management.compute_tf_table(column)

    def match(start: int, size: int) -> _Links:
        batch = api.register(new.slice(start, size))
        pairs = linker.inference.predict_between(
            stored, batch, threshold_match_probability=0.5, warning_mode="never"
        )
        links = pairs.as_duckdbpyrelation().select("id_l, id_r").fetchall()
        pairs.drop_table_from_database_and_remove_from_cache()
        return links

    match(held_out - 1, 1)  # to warm up
    return match


def _quality(folder: Path, stored: list, asked: list, links: _Links) -> dict[str, float]:
    hits = {row["id"]: [] for row in asked}
    for old, new in links:
        hits[new].append(old)
    return {"F1 of links": people.links_f1(folder, stored, hits)}


def batches(folder: Path) -> Result:
    stored, new = people.split(folder)
    match, size, costs = _matcher(folder, len(new)), len(new) // people.BATCHES, []
    for _ in range(people.BATCH_ROUNDS):
        with measured() as cost:
            links = [link for start in range(0, len(new), size) for link in match(start, size)]
        costs.append(cost)
    return Result(median_round(costs), _quality(folder, stored, new, links))


def search(folder: Path) -> Result:
    stored, new = people.split(folder)
    match, asked, links = _matcher(folder, len(new)), new[:_SEARCHES], []
    with measured() as cost:
        seconds = [seconds_of(lambda n: links.extend(match(n, 1)), n) for n in range(len(asked))]
    return Result(cost, _quality(folder, stored, asked, links), seconds)


if __name__ == "__main__":
    answer(resolve, batches, search)
