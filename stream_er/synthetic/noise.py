"""The ways in which one value comes to be written differently."""

from datetime import date

from anyascii import anyascii

from stream_er.synthetic.dice import Dice

_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEIGHBOURS = {
    key: row[max(i - 1, 0) : i] + row[i + 1 : i + 2] for row in _ROWS for i, key in enumerate(row)
}
_SOUND_ALIKE = (
    *(("ph", "f"), ("ck", "k"), ("ey", "y"), ("ie", "y"), ("ll", "l"), ("son", "sen")),
    *(("ou", "ow"), ("ea", "ee"), ("th", "t"), ("c", "k"), ("z", "s"), ("i", "y"), ("m", "n")),
)
_SPELLED_OUT = str.maketrans({"ö": "oe", "ü": "ue", "ä": "ae", "ø": "oe"})
_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)


def typo(text: str, dice: Dice) -> str:
    """One slip of the finger or the ear."""
    if len(text) < 3:
        return text
    at = dice.between(0 if dice.chance(0.3) else 1, len(text) - 2)
    before, letter, after = text[:at], text[at], text[at + 1 :]
    roll = dice.roll()
    if roll < 0.2:
        for heard, written in _SOUND_ALIKE:
            if heard in text:
                return text.replace(heard, written, 1)
    if roll < 0.45:
        return before + after
    if roll < 0.6:
        return before + after[0] + letter + after[1:]
    if roll < 0.72:
        return before + letter + letter + after
    return before + dice.pick(_NEIGHBOURS.get(letter.lower(), "aeiou")) + after


def digit_slip(digits: str, dice: Dice) -> str:
    at = dice.between(0, len(digits) - 2)
    if dice.chance(0.35):
        return digits[:at] + digits[at + 1] + digits[at] + digits[at + 2 :]
    return digits[: at + 1] + str(dice.between(0, 9)) + digits[at + 2 :]


def without_accents(text: str, dice: Dice) -> str:
    return anyascii(text.translate(_SPELLED_OUT) if dice.chance(0.5) else text)


def date_slip(day: date, dice: Dice) -> date:
    roll = dice.roll()
    if roll < 0.25 and day.day <= 12:
        return date(day.year, day.day, day.month)
    if roll < 0.5:
        return day.replace(day=dice.between(1, 28))
    if roll < 0.65:
        return date(day.year, dice.between(1, 12), min(day.day, 28))
    if roll < 0.75:
        return date(day.year, 1, 1)  # only the year was known
    return date(day.year + dice.pick((-10, -2, -1, -1, 1, 1, 2)), day.month, min(day.day, 28))


def respell_date(day: date, dice: Dice) -> str:
    month = _MONTHS[day.month - 1]
    spellings = (
        f"{day.day} {month} {day.year}",
        f"{month[:3]} {day.day}, {day.year}",
        f"{day.month:02}/{day.day:02}/{day.year}",
        f"{day.year}{day.month:02}{day.day:02}",
    )
    return dice.pick(spellings)


def respell_phone(digits: str, dice: Dice) -> str:
    pattern = dice.pick(("{}-{}-{}", "({}) {}-{}", "+1 {} {} {}", "{}.{}.{}", "+1{}{}{}"))
    return pattern.format(digits[:3], digits[3:6], digits[6:])
