"""Invented words, and the few real ones that give them a familiar shape."""

import re
from collections.abc import Sequence

from stream_er.synthetic.dice import Dice


def _listed(text: str) -> list[str]:
    return text.split()


def _with_variants(text: str) -> dict[str, list[str]]:
    """From entries such as `Robert/Bob/Rob`."""
    return {word: variants for word, *variants in (entry.split("/") for entry in text.split())}


WOMEN = _with_variants("""
    Mary/Molly/Polly Elizabeth/Liz/Beth/Betty Sarah/Sally Emma Anna/Annie Jennifer/Jenny/Jen Olivia
    Margaret/Peggy/Maggie/Meg Susan/Sue/Susie Maria Katherine/Kate/Kathy Laura Patricia/Pat/Trish
    Jessica/Jess Emily Rebecca/Becky Barbara/Barb Linda Helen/Nell Deborah/Debbie/Deb Sofia Grace
    Victoria/Vicky/Tori Christine/Chris/Tina Alice Dorothy/Dot/Dolly Hannah Samantha/Sam Julia Amy
    Alexandra/Alex/Sandra Abigail/Abby Fatima Claire Pamela/Pam Cynthia/Cindy Ruth Eleanor/Ellie
    Priya Frances/Fran Judith/Judy Mei Chloé Theresa/Tess/Terry Ingrid Amanda/Mandy Inés Yuki Zoë
""")
MEN = _with_variants("""
    James/Jim/Jimmy John/Jack/Johnny Robert/Bob/Rob Michael/Mike/Mick William/Bill/Will David/Dave
    Thomas/Tom/Tommy Richard/Dick/Rick Daniel/Dan/Danny Joseph/Joe Charles/Charlie/Chuck Paul Mark
    Christopher/Chris Matthew/Matt Anthony/Tony Andrew/Andy/Drew Peter/Pete Edward/Ed/Ted George
    Stephen/Steve Benjamin/Ben José Samuel/Sam Nicholas/Nick Alexander/Alex Henry/Harry/Hank Omar
    Kenneth/Ken Timothy/Tim Patrick/Pat Ronald/Ron Gregory/Greg Luis Lawrence/Larry Wei Oliver/Ollie
    Frederick/Fred Ahmed Jeffrey/Jeff Ivan Raymond/Ray Douglas/Doug André Rahul Jürgen Björn Søren
""")
STREET_TYPES = _with_variants("""
    Street/St Road/Rd Avenue/Ave Lane/Ln Drive/Dr Court/Ct Place/Pl Way Close/Cl Terrace/Ter
    Crescent/Cres Square/Sq Boulevard/Blvd Row Hill
""")
TRADES = _with_variants("""
    Services/Svcs Consulting Engineering/Eng Construction/Constr Holdings/Hldgs Properties/Props
    Trading Technologies/Tech Systems/Sys Logistics Management/Mgmt Solutions Foods Motors Design
    Manufacturing/Mfg Electrical/Elec Associates/Assoc Media Transport Plumbing Roofing Capital
    Insurance/Ins Medical/Med Software Catering Printing Laboratories/Labs Bakery Dental Joinery
    Equipment/Equip Supplies Recruitment Brewing Textiles Marine Flooring Security Energy Travel
""")
QUALIFIERS = _with_variants("""
    International/Intl National/Natl General/Gen United/Utd Global Northern Southern Central City
    Premier Advanced/Adv Allied Royal First Modern Quality Commercial/Comml Industrial/Ind Coastal
""")

_ONSETS = _listed(
    "b br c ch cl d dr f fl g gr h j k l l m m n p pr qu r r s sh st t t th tr v w y z"
)
_VOWELS = _listed("a a a e e e i i o o u ai ea ou")
_CODAS = ["", "", "", "", "l", "n", "r", "s", "m", "ck", "nd", "rt", "ll"]
SURNAME_ENDINGS = _listed(
    "son er ley ton man ez ini ov ski berg ford well ard o a s ett ura ström én"
)
GIVEN_ENDINGS = {"F": _listed("a ia elle ine ie ara yn"), "M": _listed("o an us en ik el im")}
PLACE_ENDINGS = _listed("ton ville by ford bury field wick ham port dale mouth stead")
BRAND_ENDINGS = _listed("ex ia on ix a um is ent era o")
_TERM_ENDINGS = _listed("e ion al ic ing y s ed ity er ent ive")
_SMALL_WORDS = _listed("of the and in for a with on to from by an")
# Chance would otherwise put rude words in the demo.
_RUDE = re.compile("[fcsd][aeiou]+ck|shit|nig|fag|rap[ei]|tit|turd|ars|cum|naz|spic|whor|wank")


class Words:
    """Up to `size` invented words, a few of them common and most of them rare."""

    def __init__(self, dice: Dice, endings: Sequence[str], size: int, flatness: int) -> None:
        self._dice = dice
        self._endings = endings
        self._size = size
        self._flatness = flatness
        self._by_rank: dict[int, str] = {}

    def draw(self) -> str:
        rank = self._dice.rank(self._size, self._flatness)
        if rank not in self._by_rank:
            self._by_rank[rank] = invent(self._dice, self._endings)
        return self._by_rank[rank]


class Prose:
    """Text in an invented language, with English for its small words."""

    def __init__(self, dice: Dice) -> None:
        self._dice = dice
        self._words = Words(dice, _TERM_ENDINGS, int(dice.scale(1500, 40_000)), dice.between(3, 30))

    def terms(self, fewest: int, most: int) -> str:
        return " ".join(self._words.draw() for _ in range(self._dice.between(fewest, most))).lower()

    def sentence(self, fewest: int, most: int) -> str:
        dice = self._dice
        places = range(dice.between(fewest, most))
        small = (dice.favourite(_SMALL_WORDS) if at and dice.chance(0.27) else "" for at in places)
        return " ".join(word or self._words.draw() for word in small).lower()


def invent(dice: Dice, endings: Sequence[str]) -> str:
    word = dice.pick(_ONSETS) + dice.pick(_VOWELS)
    if dice.chance(0.55):
        word += dice.pick(_CODAS[:8]) + dice.pick(_ONSETS) + dice.pick(_VOWELS[:11])
    ending = dice.favourite(endings)
    coda = dice.pick(_CODAS[4:] if ending[0] in "aeioué" else _CODAS)
    word += coda + ending
    return invent(dice, endings) if _RUDE.search(word) else word.capitalize()
