"""Each rule of clustering, on scores that the test chooses."""

import numpy as np
import pytest

from stream_er.entities.arrivals import MAX_DEBT
from stream_er.entities.clustering import LINKS_PER_OBJECTION, OBJECTION_SCORE
from stream_er.entities.graph import DEBT, DISTINCT, MATCH, NONE, REVIEW, SCORED
from stream_er.entities.resolver import Resolver
from stream_er.entities.statuses import MAX_OPEN_REVIEWS
from stream_er.entities.stepping import REMOVAL, Plan, RowStep
from tests.entities.oracle import partition


class Scene:
    """Records are letters. Capitals are of a unique source."""

    def __init__(self, unseen=None):
        self.resolver, self.names = Resolver(np.array([0.0, 1, 2, 1, 0, 0])), []
        self._unseen = unseen or {}  # the scores of pairs that blocking does not offer

    def add(self, name, **scores):
        row = np.array([len(self.names)])
        self.names.append(name)
        self.resolver.describe_rows(row, row * 2, np.array([name.isupper()]))
        scored = self._scored({(name, other): score for other, score in scores.items()})
        self.resolver.admit(row, scored, self._look)
        return self

    def add_clique(self, names):
        for count, name in enumerate(names):
            self.add(name, **dict.fromkeys(names[:count], 800))
        return self

    def delete(self, name):
        plan = Plan.of([RowStep(REMOVAL, [self.names.index(name)])], [()], self._scored({}), [0])
        self.resolver.follow(plan, self._look, is_checked=True)

    def judge(self, a, b, judgement):
        self.resolver.judge(self.names.index(a), self.names.index(b), judgement)
        self.resolver.recluster()

    @property
    def entities(self):
        groups = partition(dict(zip(self.names, self.resolver.entities.tolist(), strict=False)))
        return {"".join(sorted(group)) for group in groups}

    @property
    def reviews(self):
        pairs = self.resolver.all_pairs()
        ends = pairs[pairs["status"] == REVIEW][["earlier", "later"]].tolist()
        return {self.names[a] + self.names[b] for a, b in ends}

    def id_of(self, name):
        return self.resolver.entities[self.names.index(name)]

    def _look(self, rows, partners):
        asked = [{self.names[a], self.names[b]} for a, b in zip(rows, partners, strict=True)]
        return self._scored({ends: s for ends, s in self._unseen.items() if set(ends) in asked})

    def _scored(self, scores):
        lines = [(*map(self.names.index, ends), score) for ends, score in scores.items()]
        return np.array(lines, SCORED)


def test_a_weak_link_does_not_join_two_groups():
    scene = Scene().add_clique("abcd").add_clique("wxyz").add("m", a=800, b=800, w=120)
    assert scene.entities == {"abcdm", "wxyz"}
    assert scene.reviews == {"wm"}


@pytest.mark.parametrize(
    "size, expected", [(2, {"abmwx"}), (5, {"abcdem", "vwxyz"})], ids=["loose", "well-knit"]
)
def test_a_link_must_be_a_fair_share_of_what_holds_the_weaker_group_together(size, expected):
    left, right = "abcde"[:size], "wxyzv"[:size]
    scene = Scene().add_clique(left).add_clique(right).add("m", a=800, b=800, w=350)
    assert scene.entities == expected


def test_pairs_that_were_never_compared_are_no_evidence_against():
    scene = Scene().add_clique("abcd").add_clique("wxyz").add("m", a=800, w=700)
    assert scene.entities == {"abcdmwxyz"}


def test_a_record_between_two_strangers_has_them_compared():
    scene = Scene({"ab": -900}).add("a").add("b").add("m", a=600, b=200)
    assert scene.entities == {"am", "b"}


@pytest.mark.parametrize("scores", [(500, 500), (500, 470)])
def test_a_record_that_fits_two_incompatible_entities_stays_alone_and_goes_to_review(scores):
    scene = Scene({"ab": OBJECTION_SCORE}).add("a").add("b").add("m", a=scores[0], b=scores[1])
    assert scene.entities == {"a", "b", "m"}
    assert scene.reviews >= {"am", "bm"}
    scene.judge("m", "b", MATCH)
    assert scene.entities == {"a", "bm"}


@pytest.mark.parametrize("links", [LINKS_PER_OBJECTION - 1, LINKS_PER_OBJECTION])
def test_an_objection_bars_a_merge_until_enough_links_outvote_it(links):
    names = [f"r{number}" for number in range(links + 1)]
    scores = dict.fromkeys(names[1:], 500)
    scene = Scene().add_clique(names).add("m", r0=OBJECTION_SCORE, **scores)
    assert ("m" in scene.entities) == (links < LINKS_PER_OBJECTION)
    assert len(Scene().add_clique(names).add("m", r0=OBJECTION_SCORE + 1, **scores).entities) == 1


def test_one_stray_link_does_not_keep_a_well_knit_group_from_its_like():
    scene = Scene().add_clique("abcdef").add("m", a=-900, b=-900, c=-900)
    for count, name in enumerate("vwxyz"):
        scene.add(name, d=500, e=500, **dict.fromkeys("vwxyz"[:count], 800))
    scene.add("n", m=900, v=500)
    assert scene.entities == {"abcdefvwxyz", "mn"}


def test_a_better_partner_displaces_a_worse_one_until_it_is_deleted():
    scene = Scene().add("A").add("x", A=300)
    assert scene.entities == {"Ax"}
    scene.add("B", x=900)
    assert scene.entities == {"A", "Bx"}
    scene.delete("B")
    assert scene.id_of("A") == scene.id_of("x")


def test_judgements_outrank_scores_objections_and_unique_sources():
    scene = Scene().add("A").add("B").add("c", A=OBJECTION_SCORE).add("d", c=2000)
    scene.judge("A", "B", MATCH)
    scene.judge("A", "c", MATCH)
    assert scene.entities == {"ABcd"}
    scene.judge("B", "d", DISTINCT)
    assert scene.entities == {"ABc", "d"} and not scene.reviews
    scene.judge("B", "d", NONE)
    assert scene.entities == {"ABcd"}


def test_a_distinct_judgement_in_a_well_knit_entity_takes_out_one_record():
    names, scene = "abcdefghijkl", Scene()
    for count, name in enumerate(names):  # near ones score best, so that two halves form first
        scene.add(name, **{other: 800 - 10 * (count - n) for n, other in enumerate(names[:count])})
    scene.judge("b", "l", DISTINCT)
    assert scene.entities == {"abcdefghijk", "l"}


def test_a_distinct_judgement_parts_two_groups_that_few_links_join():
    scene = Scene().add_clique("abcd").add_clique("wxyz").add("m", a=800, b=800, c=800, w=700)
    assert len(scene.entities) == 1
    scene.judge("d", "z", DISTINCT)
    assert scene.entities == {"abcdm", "wxyz"}


def test_the_oldest_id_survives_a_merge_and_the_largest_part_keeps_it():
    scene = Scene().add("a").add_clique("xyz")
    oldest, retired = scene.id_of("a"), scene.id_of("x")
    scene.judge("a", "x", MATCH)
    assert scene.id_of("x") == oldest
    scene.judge("a", "x", NONE)
    assert scene.id_of("x") == oldest and scene.id_of("a") > retired


def test_a_filling_review_queue_takes_only_pairs_near_the_threshold():
    scene = Scene()
    for number in range(MAX_OPEN_REVIEWS * 2):
        score = -139 if number < MAX_OPEN_REVIEWS else -1
        scene.add(f"a{number}").add(f"b{number}", **{f"a{number}": score})
        if number == MAX_OPEN_REVIEWS - 1:
            assert len(scene.reviews) == MAX_OPEN_REVIEWS // 2
    assert MAX_OPEN_REVIEWS * 0.99 < len(scene.reviews) <= MAX_OPEN_REVIEWS


def test_joining_a_large_entity_leaves_one_bond():
    names = [f"r{number}" for number in range(300)]
    scene = Scene()
    for count, name in enumerate(names):
        scene.add(name, **dict.fromkeys(names[:count][-3:], 900))
    pairs = scene.resolver.all_pairs()
    assert len(scene.entities) == 1
    assert sorted(pairs[pairs["later"] >= 64]["later"]) == list(range(64, 300))
    assert pairs[pairs["later"] >= 64]["bond"].all()


def test_a_doubtful_record_is_reclustered_until_the_budget_is_spent():
    names = [f"r{number}" for number in range(100)]
    scene = Scene().add_clique(names).add("t", r0=OBJECTION_SCORE, r1=800)
    scene.add("m", r1=800, t=800)
    assert scene.resolver.debt > 0 and len(scene.resolver.pairs_of(np.array([101]))) == 2
    scene.resolver.graph.counters[DEBT] = 2 * MAX_DEBT
    scene.add("n", r2=780, t=800).add("o", r3=800, r4=OBJECTION_SCORE)
    assert scene.id_of("n") == scene.id_of("r2") and "o" in scene.entities
    assert scene.resolver.pairs_of(np.array([102]))["bond"].tolist() == [True]
    assert scene.resolver.debt < 2 * MAX_DEBT
