"""Tables of products, of numbered items, and of payments."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from itertools import count, product

from stream_er.synthetic.dice import Dice
from stream_er.synthetic.tables import rewriting as by
from stream_er.synthetic.tables.subject import Column, Row, Subject, differing_in
from stream_er.synthetic.vocabulary import (
    BRAND_ENDINGS,
    PLACE_ENDINGS,
    SURNAME_ENDINGS,
    TRADES,
    Prose,
    Words,
    invent,
)

_SPECS = 6
_LETTERS = "ABCDEFGHKLMNPRSTVWXZ"


def products(dice: Dice) -> Subject:
    """A range comes in variants, which differ in a word or two or in a column of their own."""
    are_apart, specs = dice.chance(0.4), range(_SPECS * dice.chance(0.15))
    errors = (by.typo, by.add_words, by.pad, by.reorder, by.respace)
    styles = [by.rehyphenate, *(by.pad, by.pad, by.drop_word) * dice.chance(0.4)]
    are_shops = dice.chance(0.45)  # each of which describes a product in its own words
    styles += [by.clip_code, by.without_code, by.reword] * are_shops
    columns = [
        Column("title name product", 1, errors, styles, shown=_advertised if are_shops else None),
        *([Column("option size colour", 1), Column("edition vintage grade", 1)] * are_apart),
        Column("brand manufacturer maker", 0.6, [by.drop_word, by.typo], [by.shorten]),
        Column("model sku part", 0.45, (), [by.rehyphenate, *[by.clip_code] * are_shops], 0.1),
        Column("gtin ean", 0.15),
        Column("price", 0.7, (), [by.drift]),
        Column("category", 0.35, change=0.3),
        Column(
            "description details",
            0.35,
            [by.truncate, by.fewer_items],
            change=0.1,
            is_context=True,
            shown=by.paraphrase if are_shops else None,
        ),
        Column("weight shipping_weight", 0.2, (), [by.drift], 0.2, is_context=True),
        Column("dimensions measures", 0.15, [by.wrong_digit], change=0.3, is_context=True),
        *(
            Column(f"spec_{n}", 0.8, [by.pad], [by.rehyphenate], 0.1, is_context=True)
            for n in specs
        ),
    ]
    return Subject(columns, _ranges(dice, are_apart), near_twin=_other_variant)


def items(dice: Dice) -> Subject:
    """Machines, tickets or orders. Only a code tells them apart, and the next one is one off."""
    columns = [
        Column(
            "serial_number asset_tag ticket_no order_number reference item_id code",
            1,
            (),
            [by.rehyphenate],
        ),
        Column("model type product", 0.8, [by.typo]),
        Column("site location depot", 0.6, [by.typo], change=0.2),
        Column("owner customer vendor", 0.4, [by.typo], [by.shorten], 0.1),
        Column("date issued", 0.4),
        Column("amount total", 0.4),
        Column("status", 0.3, change=0.5),
    ]
    return Subject(columns, _items(dice))


def payments(dice: Dice) -> Subject:
    """Rent and wages recur, and a refund mirrors its charge, so date and sign decide."""
    columns = [
        Column("date booked posted_on", 1),
        Column(
            "payee merchant counterparty", 1, [by.typo, by.add_words, by.truncate], [by.shorten]
        ),
        Column("amount value", 1),
        Column("memo notes purpose", 0.6, [by.add_words], change=0.1),
        Column("account channel", 0.6),
    ]
    return Subject(columns, _payments(dice), near_twin=differing_in("date", "amount"))


def _advertised(title: str, dice: Dice) -> str:
    for _ in range(dice.between(0, 2)):
        title = dice.pick((by.drop_word, by.drop_word, by.pad, by.add_words))(title, dice)
    return title


def _other_variant(row: Row, other: Row, dice: Dice) -> Row:
    """In a table with few variants, the columns that tell them apart look like any others."""
    axis = dice.pick(("option", "edition"))
    if row[axis] == other[axis]:
        return row
    title = row["title"].replace(f" {row[axis]}", f" {other[axis]}")
    own = {key: other[key] for key in (axis, "model", "gtin", *["price"] * dice.chance(0.5))}
    is_shown = row["are_apart"] or title != row["title"]
    return row | own | {"title": title.replace(row["model"], other["model"])} if is_shown else row


def _code_maker(dice: Dice) -> Callable[[int], str]:
    prefix = "".join(dice.some(_LETTERS, dice.between(0, 3))) + dice.pick(("", "-", "-24-", "/"))
    start, width = dice.pick((0, int(dice.digits(dice.between(4, 9))))), dice.between(4, 7)
    return lambda number: f"{prefix}{start + number:0{width}}".lstrip("-/")


def _options(dice: Dice, prose: Prose) -> list[str]:
    unit = dice.pick(("GB", " ml", "W", " inch", " kg", "mm", " pack"))
    return dice.pick(
        (
            [prose.terms(1, 1) for _ in range(dice.between(3, 14))],
            [invent(dice, BRAND_ENDINGS) for _ in range(dice.between(3, 9))],
            ["S", "M", "L", "XL", "XXL"],
            [f"{size}{unit}" for size in (2, 4, 8, 12, 16, 32, 64, 128, 250, 500, 750)],
            [str(year) for year in range(2005, 2024)],
            [str(size) for size in range(dice.between(1, 36), 48)],
            ["", "Pro", "Plus", "Mini", "Max"],
        )
    )


def _ranges(dice: Dice, are_apart: bool) -> Iterator[list[Row]]:
    prose, brands = Prose(dice), Words(dice, BRAND_ENDINGS, int(dice.scale(10, 3000)), 5)
    kinds = [prose.terms(1, 2) for _ in range(int(dice.scale(3, 200)))]
    axes = [(_options(dice, prose), _options(dice, prose)) for _ in range(dice.pick((1, 1, 5)))]
    kinship, widest, wordiness = (
        dice.pick((0, 0.03, 0.2, 0.6, 1.0)),
        dice.between(2, 6),
        dice.rank(12, 1),
    )
    specs = [_options(dice, prose) for _ in range(_SPECS)]
    code, numbers, has_model = _code_maker(dice), count(), dice.chance(0.4)
    while True:
        brand, kind, price = brands.draw(), dice.favourite(kinds), dice.scale(5, 900)
        line = dice.pick((invent(dice, BRAND_ENDINGS), prose.terms(1, 2)))
        stem, blurb = "".join(dice.some(_LETTERS, 2)) + dice.digits(3), prose.terms(0, wordiness)
        sizes = [dice.between(1, widest) if dice.chance(kinship) else 1 for _ in range(2)]
        chosen = [dice.some(axis, size) for axis, size in zip(dice.pick(axes), sizes, strict=True)]
        features = ", ".join(prose.sentence(2, 6) for _ in range(dice.between(2, 9)))
        shared = {f"spec_{n}": dice.favourite(values) for n, values in enumerate(specs)} | {
            "weight": f"{dice.scale(0.1, 40):.1f}",
            "dimensions": " x ".join(f"{dice.scale(1, 40):.1f}" for _ in range(3)),
        }
        step, family = dice.pick((0, 0, 0.15)), []
        for place, (option, edition) in enumerate(product(*chosen)):
            model = f"{stem}-{place + 1}{_LETTERS[place % 7]}" if has_model else code(next(numbers))
            variant = "" if are_apart else f"{option} {edition}"
            title = f"{brand} {line} {kind} {variant} {model * has_model} {blurb}"
            family.append(
                {
                    "title": " ".join(title.split()),
                    "are_apart": "yes" * are_apart,
                    "option": option or "standard",
                    "edition": edition or "standard",
                    "brand": f"{brand} {list(TRADES)[len(brand)]} Ltd",
                    "model": model,
                    "gtin": dice.digits(13),
                    "price": f"{price * (1 + step * place):.2f}",
                    "category": kind,
                    "description": f"{line} {kind}, {features}",
                    **shared,
                }
            )
        yield family


def _items(dice: Dice) -> Iterator[list[Row]]:
    prose, code, stride = Prose(dice), _code_maker(dice), dice.pick((1, 1, 1, 3, 40, 5000))
    models = [
        f"{prose.terms(1, 2)} {dice.pick(('', dice.digits(2)))}"
        for _ in range(int(dice.scale(2, 80)))
    ]
    sites = Words(dice, PLACE_ENDINGS, int(dice.scale(2, 60)), 5)
    owners = Words(dice, SURNAME_ENDINGS, int(dice.scale(10, 3000)), 10)
    prices, longest, number = [dice.digits(2) for _ in range(5)], int(dice.scale(1, 30)), 0
    while True:
        owner, day = owners.draw(), date(2023, 1, 1) + timedelta(dice.between(0, 700))
        batch = {
            "model": dice.favourite(models),
            "site": sites.draw(),
            "owner": f"{owner} {list(TRADES)[len(owner)]}",
            "date": day.isoformat(),
            "amount": dice.pick(prices) if dice.chance(0.6) else f"{dice.scale(5, 5000):.2f}",
            "status": dice.favourite(("open", "closed", "held")),
        }
        family = []
        for _ in range(dice.between(1, longest)):
            number += dice.between(1, stride)
            family.append(batch | {"serial_number": code(number)})
        yield family


def _payments(dice: Dice) -> Iterator[list[Row]]:
    prose, payees = Prose(dice), Words(dice, SURNAME_ENDINGS, int(dice.scale(30, 5000)), 10)
    memos, kinship = [prose.terms(1, 2) for _ in range(20)], dice.scale(0.01, 0.5)
    while True:
        payee, day = payees.draw(), date(2023, 1, 1) + timedelta(dice.between(0, 700))
        first = {
            "date": day.isoformat(),
            "payee": f"{payee} {list(TRADES)[len(payee)]}",
            "amount": f"{dice.scale(2, 2000):.{dice.pick((0, 2, 2))}f}",
            "memo": dice.favourite(memos),
            "account": dice.favourite(("card", "cheque", "transfer")),
        }
        family = [first]
        if dice.chance(kinship / 3):
            family.append(first | {"amount": f"-{first['amount']}"})
        elif dice.chance(kinship):
            period = dice.pick((1, 7, 30, 31))
            days = (day + timedelta(period * n) for n in range(1, dice.between(2, 12)))
            family += [first | {"date": later.isoformat()} for later in days]
        yield family
