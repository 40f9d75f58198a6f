"""Ways in which two records of one entity come to differ in a value."""

import re
from datetime import date

from stream_er.synthetic import noise
from stream_er.synthetic.dice import Dice
from stream_er.synthetic.tables.subject import Rewrite
from stream_er.synthetic.vocabulary import MEN, QUALIFIERS, STREET_TYPES, TRADES, WOMEN, invent

_NICKNAMES = MEN | WOMEN
_SHORT_FORMS = (
    TRADES
    | QUALIFIERS
    | STREET_TYPES
    | {"North": ["N"], "South": ["S"], "East": ["E"], "West": ["W"], "and": ["&"], "of": [""]}
    | {"Apt": ["#", "Unit", "Apartment"], "Flat": ["Fl", "Apt"], "Suite": ["Ste", "#"]}
    | {"Ltd": ["Limited", ""], "Inc": ["Incorporated", ""], "The": [""]}
)
_LOOK_ALIKE = str.maketrans("lo5mnbe", "105nwhc")
_SOUNDS = [
    pair.split(">")
    for pair in [
        "v>w",
        "w>v",
        "i>y",
        "y>ii",
        "k>c",
        "c>ts",
        "h>kh",
        "sh>sz",
        "ou>u",
        "e>ie",
        "s>ss",
    ]
    + ["ll>l", "o>a", "j>y", "g>h", "z>s", "ai>ay", "t>th", "u>oo", "ch>tch"]
]
_PLAIN_WORD = re.compile(r"[^\W\d]{4,}")
_STOCK_WORDS = [word.lower() for word in (*QUALIFIERS, *TRADES)]
_EXTRAS = ("(new)", "- online", "[copy]", "official", "(see notes)", "etc", "the", "and others")


def _on_a_plain_word(text: str, dice: Dice, change: Rewrite) -> str:
    """Numbers and very short words are left alone: with those changed, it is another thing."""
    found = list(_PLAIN_WORD.finditer(text))
    if not found:
        return text
    word = dice.pick(found)
    return text[: word.start()] + change(word[0], dice) + text[word.end() :]


def typo(text: str, dice: Dice) -> str:
    return _on_a_plain_word(text, dice, noise.typo)


def garble(text: str, dice: Dice) -> str:
    """As bad handwriting, scanning or another transliteration does."""
    if dice.chance(0.4):
        return _on_a_plain_word(
            text, dice, lambda word, _: word[0] + word[1:].translate(_LOOK_ALIKE)
        )
    return _on_a_plain_word(text, dice, lambda word, _: noise.typo(noise.typo(word, dice), dice))


def respace(text: str, dice: Dice) -> str:
    if " " in text and dice.chance(0.5):
        return text.replace(" ", "", 1)
    return _on_a_plain_word(text, dice, lambda word, _: f"{word[:3]} {word[3:]}")


def shorten(text: str, dice: Dice) -> str:
    words = (dice.pick(_SHORT_FORMS.get(word) or [word]) for word in text.split())
    return " ".join(filter(None, words)) or text


def abbreviate(text: str, dice: Dice) -> str:
    return " ".join(
        w[: dice.between(3, 5)] if w.isalpha() else w for w in text.split() if w != "of"
    )


def acronym(text: str, dice: Dice) -> str:
    words = [word for word in text.split() if len(word) > 3]
    return "".join(word[0] for word in words).upper() if len(words) > 2 else text


def drop_word(text: str, dice: Dice) -> str:
    if len(text.split()) < 3:
        return text
    return " ".join(_on_a_plain_word(text, dice, lambda *_: "").split())


def add_words(text: str, dice: Dice) -> str:
    extra = dice.pick(_EXTRAS) if dice.chance(0.6) else f"({invent(dice, ['a', 'on', 'ley'])})"
    return f"{text} {extra}"


def pad(text: str, dice: Dice) -> str:
    """As a seller does who lists features, or a parser that takes in what stands nearby."""
    makers = (
        lambda: dice.favourite(_STOCK_WORDS),
        lambda: invent(dice, ["e", "al"]),
        lambda: dice.digits(2),
    )
    extra = " ".join(dice.favourite(makers)() for _ in range(dice.between(1, 7)))
    return f"{text} {extra}" if dice.chance(0.75) else f"{extra} {text}"


def reword(text: str, dice: Dice) -> str:
    """Another word for the last long one, which says what sort of thing it is."""
    words = text.split()
    places = [at for at, word in enumerate(words) if at and _PLAIN_WORD.fullmatch(word)]
    if len(words) > 2 and places:
        words[dice.pick(places[-2:])] = " ".join(dice.some(_STOCK_WORDS, dice.pick((1, 1, 2))))
    return " ".join(words)


def rename(text: str, dice: Dice) -> str:
    """A sponsor's or a patron's name in front, perhaps in place of a word."""
    rest = drop_word(text, dice) if dice.chance(0.6) else text
    return f"{invent(dice, ['ex', 'son', 'ia'])} {rest}"


def wrong_digit(text: str, dice: Dice) -> str:
    at = dice.between(max(0, len(text) - 2), len(text) - 1)
    return f"{text[:at]}{dice.between(1, 9)}{text[at + 1 :]}"


def reorder(text: str, dice: Dice) -> str:
    words = text.split()
    at = dice.between(0, len(words))
    return " ".join(words[at:] + words[:at])


def truncate(text: str, dice: Dice) -> str:
    return text[: max(20, int(len(text) * (0.6 + 0.35 * dice.roll())))]


def digit_slip(text: str, dice: Dice) -> str:
    found = list(re.finditer(r"\d{3,}", text))
    if not found:
        return text
    run = dice.pick(found)
    return text[: run.start()] + noise.digit_slip(run[0], dice) + text[run.end() :]


def off_by_one(text: str, dice: Dice) -> str:
    return str(max(1, int(text) + dice.pick((-1, 1)))) if text.isdigit() else text


def drift(text: str, dice: Dice) -> str:
    return f"{float(text) * (1 + (dice.roll() - 0.5) * dice.scale(0.02, 0.8)):.2f}"


def resurvey(text: str, dice: Dice) -> str:
    return f"{float(text) + (dice.roll() - 0.5) * dice.scale(0.0001, 0.05):.{dice.between(3, 7)}f}"


def date_slip(text: str, dice: Dice) -> str:
    return noise.date_slip(date.fromisoformat(text), dice).isoformat()


def nickname(text: str, dice: Dice) -> str:
    first, *rest = text.split()
    if known := _NICKNAMES.get(first):
        if dice.chance(0.1):
            return " ".join([first, f"({dice.pick(known)})", *rest])
        return " ".join([dice.pick(known), *rest])
    return " ".join([first[: dice.between(3, 4)] + dice.pick(("", "", "y")), *rest])


def initial(text: str, dice: Dice) -> str:
    first, *rest = text.split()
    return " ".join([first[0], *rest])


def middle_name(text: str, dice: Dice) -> str:
    first, *rest = text.split()
    if len(rest) == 2 and len(rest[1]) > 3:
        return " ".join([first, dice.pick(("", rest[0][0])), rest[1]])
    middle = list(_NICKNAMES)[sum(first.encode()) % len(_NICKNAMES)]  # the same in every record
    return " ".join([first, dice.pick((middle[0], middle)), *rest])


def new_surname(text: str, dice: Dice) -> str:
    *given, surname = text.split()
    return " ".join([*given, f"{surname}-" * dice.chance(0.5) + invent(dice, ["son", "ley"])])


def surname_first(text: str, dice: Dice) -> str:
    *given, surname = text.split()
    return f"{surname}{dice.pick((', ', ', ', ' '))}{' '.join(given)}"


def author_style(text: str, dice: Dice) -> str:
    """Of a list written as `Ann Lee; Bo Tarn`."""
    names = [name.split() for name in text.split("; ")]
    pattern = dice.pick(("{1}, {0[0]}.", "{0[0]} {1}", "{1} {0[0]}", "{1}, {0}"))
    written = [pattern.format(name[0], name[-1]) for name in names if name]
    if len(written) > 3 and dice.chance(0.25):
        return f"{', '.join(written[: dice.between(1, 3)])} et al"
    return dice.pick((" and ", "; ", ", ")).join(written)


def page_style(text: str, dice: Dice) -> str:
    first, _, last = text.partition("-")
    return dice.pick((first, f"{first}-{last[-2:]}", f"pp. {first} - {last}"))


def rehyphenate(text: str, dice: Dice) -> str:
    if "-" in text:
        return text.replace("-", dice.pick(("", " ")))
    return re.sub(r"(?<=\d)(?=[A-Za-z])|(?<=[A-Z])(?=\d)", dice.pick("- "), text, count=1)


def fewer_items(text: str, dice: Dice) -> str:
    items = text.split(", ")
    return ", ".join(dice.some(items, dice.between(1, len(items))))


def some_items(most: int) -> Rewrite:
    """Each record names a few of a list, as each source credits other actors."""

    def shown(text: str, dice: Dice) -> str:
        items = text.split(", ")
        return ", ".join(dice.some(items, 1 + dice.rank(min(most, len(items)), 3)))

    return shown


def paraphrase(text: str, dice: Dice) -> str:
    """Another writer's words for the same thing, which keep the opening more often."""
    share, words = dice.scale(0.1, 0.8), text.split()
    kept = [word for at, word in enumerate(words) if dice.chance(0.8 if at < 2 else share)]
    for _ in range(dice.rank(len(words) // 3 + 2, 2)):
        kept = pad(" ".join(kept), dice).split()
    return " ".join(kept)


def transliterate(text: str, dice: Dice) -> str:
    """By another country's rules, which change several letters at once."""
    for one, other in dice.some(_SOUNDS, 7):
        text = text.replace(one, other)
    return text


def article_last(text: str, dice: Dice) -> str:
    return f"{text[4:]}, The" if text.startswith("The ") else text


def with_page(text: str, dice: Dice) -> str:
    """A link to somewhere on the same site, or a list of links."""
    page = "/".join(dice.favourite(_STOCK_WORDS) for _ in range(dice.between(1, 4)))
    link = f"{text}/{page}{dice.pick(('', '?ref=' + dice.digits(6), '/' + dice.digits(4)))}"
    return f"{text}, {link}" if dice.chance(0.4) else link


def readdress(text: str, dice: Dice) -> str:
    """The same door, with the wrong type of street, or with a detail more or less."""
    words = text.split()
    if dice.chance(0.4):
        return " ".join(dice.pick(list(STREET_TYPES)) if w in STREET_TYPES else w for w in words)
    if dice.chance(0.5):
        return " ".join(word for word in words if word not in STREET_TYPES) or text
    return f"{text} {dice.pick(('N', 'SW', 'Rear', 'Ground Floor', 'PO Box ' + dice.digits(3)))}"


def clip_code(text: str, dice: Dice) -> str:
    """Shops add their own letters to a maker's code."""
    ending = dice.pick(("B", "-R", "BK", "/A", "US"))
    return re.sub(r"[A-Z]{2}\S*\d\S*", lambda code: code[0] + ending, text, count=1)


def without_code(text: str, dice: Dice) -> str:
    return re.sub(r" [A-Z]{2}\S*\d\S*", "", text, count=1)


NAME_ERRORS = (typo, typo, typo, garble, transliterate)
TEXT_ERRORS = (typo, typo, garble, respace, drop_word, add_words, pad, reorder, truncate)
