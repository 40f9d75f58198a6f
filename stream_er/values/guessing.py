"""A column's kind, from its header and the look of its values."""

from collections.abc import Mapping

from stream_er.values.field import Field
from stream_er.values.headers import Header
from stream_er.values.kinds import DATE_KINDS, Kind
from stream_er.values.profiling import ColumnProfile

_ENOUGH_TO_OVERRULE = 10  # values
_NEEDS_DIGITS = DATE_KINDS | {Kind.PHONE, Kind.IDENTIFIER}
# Headers that leave open what the column holds.
_VAGUE = frozenset({"", "name", "id", "code", "bookkeeping", "uuid"})


def guess_kind(header: Header, profile: ColumnProfile) -> Kind:
    """A clear header decides, unless enough values contradict it."""
    kind = header.field.kind
    if not profile.size:
        return kind
    if header.concept not in _VAGUE or kind is Kind.NAME:
        if profile.size < _ENOUGH_TO_OVERRULE or not _contradicts(kind, profile):
            return kind
        if kind is Kind.BIRTH_DATE and profile.shaped("integer") > 0.8:
            return Kind.CODE  # "birth_day" as the day of the month
    found = _kind_by_shape(header, profile)
    if found is None:
        found = _kind_by_words(header, profile)
    return Kind.CODE if found is Kind.TEXT and header.concept in ("id", "code") else found


def settle_bare_name(field: Field, profile: ColumnProfile, beside: Mapping[str, Kind]) -> Field:
    """A column that is just called "name", read by the fields beside it.

    Beside "Vorname" it is the surname, and beside "apellido" the given name.
    """
    has_given, has_surname = "given_name" in beside, "surname" in beside
    if has_given and not has_surname and profile.mean_words < 1.7:
        return Field("surname", Kind.SURNAME)
    if has_surname and not has_given and profile.mean_words < 1.9:
        return Field("given_name", Kind.GIVEN_NAME)
    is_of_people = Kind.BIRTH_DATE in beside.values() or "gender" in beside
    is_short = 1.5 < profile.mean_words < 4 and profile.with_digits < 0.1
    if field.kind is Kind.TEXT and is_of_people and is_short:
        return Field(field.name, Kind.NAME)
    return field


def settle_bare_date(field: Field, profile: ColumnProfile, beside: Mapping[str, Kind]) -> Field:
    """A column that is just called "date" is a birth date, beside people who have no other."""
    is_of_people = Kind.SURNAME in beside.values() and Kind.BIRTH_DATE not in beside.values()
    if field.kind is Kind.DATE and is_of_people and _spans_lifetimes(profile):
        return Field("birth_date", Kind.BIRTH_DATE)
    return field


def _contradicts(kind: Kind, profile: ColumnProfile) -> bool:
    if kind is Kind.BIRTH_DATE and profile.mean_length < 2:
        return True
    if kind in (Kind.NUMBER, Kind.COORDINATE):
        return profile.numbers < 0.3
    if kind in _NEEDS_DIGITS:
        return profile.with_digits < 0.5
    if kind is Kind.EMAIL:
        return profile.shaped("email") < 0.2
    if kind is Kind.ADDRESS:
        return profile.shaped("email") > 0.5
    if kind is Kind.CODE:
        return profile.mean_words > 2 and profile.with_digits < 0.5
    return kind is not Kind.TEXT and profile.numbers > 0.8


def _kind_by_shape(header: Header, profile: ColumnProfile) -> Kind | None:
    if profile.shaped("email") > 0.6 and profile.mean_words < 10:
        return Kind.EMAIL
    if profile.with_digits < 0.6:
        return None
    is_label = header.concept in ("id", "code")
    if not is_label:
        if profile.shaped("date") > 0.7:
            return Kind.BIRTH_DATE if _spans_lifetimes(profile) else Kind.DATE
        if profile.shaped("year") > 0.8:
            return Kind.BIRTH_DATE if _are_birth_years(profile) else Kind.DATE
        if profile.shaped("degrees") > 0.8 and profile.distinct > _ENOUGH_TO_OVERRULE:
            return Kind.COORDINATE
        if _are_phones(profile):
            return Kind.PHONE
        if profile.numbers > 0.7 and not (_are_digit_codes(profile) or _are_days(profile)):
            return Kind.NUMBER
    if profile.shaped("code") > 0.7:
        return Kind.CODE
    return None


def _spans_lifetimes(profile: ColumnProfile) -> bool:
    """Birth dates spread over decades, and few are recent."""
    years = sorted(
        int(word[:4])
        for parts in profile.words
        for word in parts
        if len(word) in (4, 8) and word.isdigit() and word[:2] in ("19", "20")
    )
    if len(years) < _ENOUGH_TO_OVERRULE:
        return False
    low, middle, high = (years[len(years) * tenths // 10] for tenths in (1, 5, 9))
    return high - low >= 25 and middle < 1995


def _are_birth_years(profile: ColumnProfile) -> bool:
    """A table of works or events has more of them in each recent year, so its median is late."""
    years = sorted(profile.integers)
    return _spans_lifetimes(profile) and bool(years) and years[len(years) // 2] < 1985


def _are_days(profile: ColumnProfile) -> bool:
    """Or months: parts of a date, for which near is not similar. Counts are mostly small."""
    numbers = sorted(profile.integers)
    if len(numbers) < max(0.9 * profile.size, 3 * _ENOUGH_TO_OVERRULE):
        return False
    middle, high = numbers[len(numbers) // 2], numbers[len(numbers) * 98 // 100]
    return high in (12, 30, 31) and middle > 0.4 * high


def _are_phones(profile: ColumnProfile) -> bool:
    """Bare digits could be any code, unless some of the values are written as phones are."""
    written = profile.shaped("phone")
    return written > 0.05 and written + profile.shaped("bare phone") > 0.7


def _are_digit_codes(profile: ColumnProfile) -> bool:
    """Quantities vary in length. Codes are long, and all of about one length."""
    is_long = profile.mean_length >= 3.8
    return is_long and profile.shaped("integer") >= 0.9 and profile.of_one_length >= 0.8


def _kind_by_words(header: Header, profile: ColumnProfile) -> Kind:
    if profile.shaped("surname first") > 0.6 and profile.whole_names > 0.1:
        return Kind.NAME
    if profile.addresses > 0.4:
        return Kind.ADDRESS
    if profile.companies > 0.25:
        return Kind.ORGANISATION
    says_name = "name" in header.field.name
    if profile.with_digits > 0.2 or profile.mean_words > 4.5 or profile.lists > 0.15:
        return Kind.TEXT
    if profile.distinct < _ENOUGH_TO_OVERRULE and not says_name:
        return Kind.TEXT
    if profile.whole_names > 0.35:
        return Kind.NAME
    if profile.mean_words < 1.5 and profile.mean_length > 3.5:
        if profile.given_names > 0.3:
            return Kind.GIVEN_NAME
        if profile.common_surnames >= max(4, 0.025 * profile.distinct):
            return Kind.SURNAME
    return Kind.TEXT
