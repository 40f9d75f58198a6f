"""Features from comparing a pair field by field."""

from typing import Any

from stream_er.encoding.layout import Encoded
from stream_er.kernels import Array, leaf
from stream_er.matching.comparison.alignment import Alignment, is_person_name
from stream_er.matching.comparison.similarity import found_rarity, value_similarity
from stream_er.matching.comparison.vector import ABSENT
from stream_er.values import Kind

_GIVEN_NAME, _SURNAME, _NAME = int(Kind.GIVEN_NAME), int(Kind.SURNAME), int(Kind.NAME)
_DATE, _BIRTH_DATE, _ADDRESS = int(Kind.DATE), int(Kind.BIRTH_DATE), int(Kind.ADDRESS)
_PHONE, _EMAIL, _IDENTIFIER = int(Kind.PHONE), int(Kind.EMAIL), int(Kind.IDENTIFIER)
_CODE, _NUMBER, _COORDINATE = int(Kind.CODE), int(Kind.NUMBER), int(Kind.COORDINATE)
_NEUTRAL = 0.5  # the similarity that neither agrees nor disagrees


@leaf
def add_field_features(
    encoded: Encoded,
    left: Any,
    right: Any,
    pair: Alignment,
    own_fields: Array,
    similarities: Array,
    out: Any,
) -> None:
    """Also leaves in `similarities` that of each of the left record's values, or ABSENT."""
    for slot in range(len(out.field_similarity)):
        out.field_similarity[slot] = ABSENT
    weights = lead = 0.0
    out.least_similarity = 1
    j = 0
    for i in range(left.value_count):
        a = encoded.values[left.value + i]
        while j < right.value_count - 1 and encoded.values[right.value + j].field < a.field:
            j += 1
        b = encoded.values[right.value + j]
        similarities[i] = ABSENT
        if a.field != b.field:
            continue
        similarity = similarities[i] = value_similarity(encoded, left, a, right, b, pair)
        rarity = min(a.rarity, b.rarity)
        weight = (rarity + 0.1) * min(a.damping, b.damping)
        agreement = rarity * max(0.0, similarity - _NEUTRAL) / (1 - _NEUTRAL)
        disagreement = max(0.0, 0.9 - similarity) / 0.9
        out.common_fields += 1
        weights += weight
        out.mean_similarity += weight * similarity
        out.agreement += agreement
        out.disagreement += disagreement * min(a.damping, b.damping)
        out.least_similarity = min(out.least_similarity, similarity)
        _add_by_kind(a.kind, agreement, disagreement, out)
        worth = min(_worth(encoded, left, a), _worth(encoded, right, b))
        if worth > lead:
            lead = worth
            out.lead_similarity = similarity
            a_found, a_total = found_rarity(encoded, left, a, 0, pair)
            b_found, b_total = found_rarity(encoded, right, b, 1, pair)
            out.lead_containment = max(a_found / a_total, b_found / b_total)
            out.lead_shared = min(a_found, b_found)
            out.lead_unshared = min(a_total - a_found, b_total - b_found)
        for slot in range(len(own_fields)):
            if own_fields[slot] == a.field:
                out.field_similarity[slot], out.field_rarity[slot] = similarity, rarity
    if weights > 0:
        out.mean_similarity /= weights
    else:  # the words must speak for the fields
        out.mean_similarity = out.lead_similarity = out.least_similarity = out.word_coverage
        out.lead_containment, out.lead_shared = out.word_containment, out.shared_rarity


@leaf
def _worth(encoded: Encoded, record: Any, value: Any) -> float:
    """How much a value says, where a title says more than a description."""
    rarity = 0.01
    for w in range(record.word + value.word, record.word + value.word + value.word_count):
        rarity += encoded.words[w].rarity
    return rarity * value.damping**2


@leaf
def _add_by_kind(kind: int, agreement: float, disagreement: float, out: Any) -> None:
    out.is_person = max(out.is_person, is_person_name(kind))
    if kind == _GIVEN_NAME:
        out.given_name_agreement += agreement
        out.given_name_disagreement += disagreement
    elif kind in (_SURNAME, _NAME):
        out.name_agreement += agreement
        out.name_disagreement += disagreement
    elif kind in (_DATE, _BIRTH_DATE):
        out.date_agreement += agreement
        out.date_disagreement += disagreement
    elif kind in (_ADDRESS, _COORDINATE):
        out.address_agreement += agreement
        out.address_disagreement += disagreement
    elif kind == _PHONE:
        out.phone_agreement += agreement
        out.phone_disagreement += disagreement
    elif kind in (_EMAIL, _IDENTIFIER):  # which, unlike a phone, a household does not share
        out.personal_agreement += agreement
        out.personal_disagreement += disagreement
    elif kind == _CODE:
        out.code_agreement += agreement
        out.code_disagreement += disagreement
    elif kind == _NUMBER:
        out.number_agreement += agreement
        out.number_disagreement += disagreement
