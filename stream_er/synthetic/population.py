"""Invented people, in the groups that make different people look alike."""

from collections.abc import Iterable, Iterator
from datetime import date

import msgspec
from anyascii import anyascii
from msgspec.structs import replace

from stream_er.synthetic.dice import Dice
from stream_er.synthetic.places import Address, Places
from stream_er.synthetic.vocabulary import GIVEN_ENDINGS, MEN, SURNAME_ENDINGS, WOMEN, Words

_REAL_NAMES = {"F": list(WOMEN), "M": list(MEN)}
_DOMAINS = ("example.com", "example.org", "example.net", "mail.example.com", "post.example.org")
_MAILBOXES = ("{g}.{s}", "{g}{s}{n}", "{i}{s}{n}", "{g}.{s}{n}", "{s}{n}", "{g}{n}", "{g}_{s}")
_YEAR = 365
_EARLIEST, _LATEST = date(1935, 1, 1).toordinal(), date(2006, 12, 31).toordinal()


class Person(msgspec.Struct, frozen=True, gc=False):
    given: str
    surname: str
    gender: str
    born: int  # a date's ordinal
    address: Address
    email: str
    phone: str
    national_id: str
    suffix: str = ""


class Population:
    """`real_names` is the share of given names that come from a short list of real ones."""

    def __init__(self, dice: Dice, surnames: int = 100_000, real_names: float = 0.6) -> None:
        self._dice, self._real_names = dice, real_names
        self._places = Places(dice)
        self._surnames = Words(dice, SURNAME_ENDINGS, size=surnames, flatness=12)
        self._given = {g: Words(dice, ends, 4000, 30) for g, ends in GIVEN_ENDINGS.items()}

    def __iter__(self) -> Iterator[Person]:
        while True:
            yield from self.group()

    def group(self, kinship: float = 1.0) -> Iterable[Person]:
        """One person, or some who look alike. `kinship` scales how often it is the latter."""
        first = self._person()
        roll = self._dice.roll() / kinship
        if roll < 0.2:
            return self._household(first)
        if roll < 0.22:
            return first, self._relative(first, first.born)  # twins
        if roll < 0.24:
            return self._father_and_son(first)
        if roll < 0.25:
            return self._building(first)
        return (first, self._namesake(first)) if roll < 0.28 else (first,)

    def later(self, person: Person, pace: float) -> Person:
        """The same person after some of life's changes."""
        dice = self._dice
        if dice.chance(0.1 * pace):
            person = replace(person, address=self._places.move(person.address))
        if dice.chance((0.04 if person.gender == "F" else 0.004) * pace):
            new = self._surnames.draw()
            person = replace(person, surname=dice.pick((new, new, f"{person.surname}-{new}")))
        if dice.chance(0.12 * pace):
            person = replace(person, email=self._email(person.given, person.surname))
        if dice.chance(0.12 * pace):
            person = replace(person, phone=self._places.phone())
        return person

    def _person(
        self, surname: str = "", address: Address | None = None, given: str = "", gender: str = ""
    ) -> Person:
        dice = self._dice
        gender = gender or dice.pick("FM")
        given = given or self._given_name(gender)
        surname = surname or self._surnames.draw()
        return Person(
            given,
            surname,
            gender,
            dice.between(_EARLIEST, _LATEST),
            address or self._places.address(),
            self._email(given, surname),
            self._places.phone(),
            # No social security number starts with 9.
            str(dice.between(900_000_000, 999_999_998)),
        )

    def _given_name(self, gender: str) -> str:
        if self._dice.chance(self._real_names):
            return self._dice.favourite(_REAL_NAMES[gender])
        return self._given[gender].draw()

    def _email(self, given: str, surname: str) -> str:
        dice = self._dice
        mailbox = dice.pick(_MAILBOXES).format(g=given, i=given[0], s=surname, n=dice.rank(999, 30))
        return f"{anyascii(mailbox).lower()}@{dice.favourite(_DOMAINS)}"

    def _relative(self, of: Person, born: int) -> Person:
        dice = self._dice
        surname = of.surname if born == of.born or dice.chance(0.8) else ""
        person = self._person(surname, of.address)
        while person.given == of.given:
            person = self._person(surname, of.address)
        phone = of.phone if dice.chance(0.4) else person.phone
        email = of.email if dice.chance(0.05) else person.email
        return replace(person, born=born, phone=phone, email=email)

    def _household(self, head: Person) -> Iterator[Person]:
        dice = self._dice
        members = {head.given: head}
        for place in range(1 + dice.rank(4, 1)):
            is_child = place > 0 and head.born + 22 * _YEAR < _LATEST
            years = dice.between(20, 35) if is_child else dice.between(-5, 5)
            member = self._relative(head, head.born + years * _YEAR + dice.between(1, 364))
            members.setdefault(member.given, member)
        yield from members.values()

    def _father_and_son(self, like: Person) -> Iterator[Person]:
        dice = self._dice
        father = self._person(like.surname, like.address, gender="M")
        son = self._person(like.surname, like.address, father.given, "M")
        born = dice.between(_EARLIEST, _LATEST - 38 * _YEAR)
        is_marked = dice.chance(0.7)
        yield replace(father, born=born, suffix="Sr" if is_marked else "")
        yield replace(
            son,
            born=born + dice.between(20 * _YEAR, 38 * _YEAR),
            suffix="Jr" if is_marked else "",
            phone=father.phone if dice.chance(0.3) else son.phone,
        )

    def _building(self, first: Person) -> Iterator[Person]:
        """A hall of residence or a care home, with one switchboard."""
        yield first
        for _ in range(2 + self._dice.rank(30, 2)):
            person = self._person(address=first.address)
            phone = first.phone if self._dice.chance(0.6) else person.phone
            yield replace(person, phone=phone, born=first.born + self._dice.between(-1500, 1500))

    def _namesake(self, of: Person) -> Person:
        return self._person(of.surname, self._places.move(of.address), of.given, of.gender)
