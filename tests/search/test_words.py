"""What a search by words finds, and in which order."""

import random
import re
import unicodedata

import pytest

from stream_er import Deduplicator
from stream_er.errors import InputError
from stream_er.settings.sections import ModelSettings, Settings
from stream_er.synthetic import people

WRITTEN = {
    "german": {"name": "Jürgen Großkopf", "phone": "+49 30 5550 1432"},
    "irish": {"name": "Siobhán O'Rahilly-Vance", "email": "s.rahilly@post.example"},
    "dutch": {"name": "van der Wielen", "note": "flat 12b, R&amp;D"},
    "russian": {"name": "Пётр Щербаков"},
    "greek": {"name": "Οδυσσέας Παπαδόπουλος"},
    "turkish": {"name": "İsmail Işıklı"},
    "arabic": {"name": "مُحَمَّد الخوارزمي"},
    "hindi": {"name": "प्रियंका चतुर्वेदी"},
    "homophone": {"name": "章威"},
    "chinese": {"name": "张伟", "address": "北京市海淀区中关村大街27号"},
    "japanese": {"given": "太郎", "family": "山田", "firm": "ABCコンピュータ株式会社"},
    "korean": {"name": "김철수"},
    "thai": {"name": "สมชายรักเรียน"},
    "long": {"note": "x" * 70_000 + " ombudsman"},
    "street": {"address": "4 Ziggurat Lane"},
    "typo": {"name": "Zigurat"},
    "two typos": {"name": "Zigorat"},
    "surname": {"name": "Ziggurat"},
}
PEOPLE = [record for record, _ in people(300, 3, noise=2)]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    settings = Settings(model=ModelSettings(pinned=True))
    with Deduplicator(tmp_path_factory.mktemp("words"), settings) as opened:
        opened.add(PEOPLE)
        opened.add([{"id": name} | values for name, values in WRITTEN.items()], source="w")
        opened.add([{"id": f"m{n}", "name": "Xanthopoulos", "n": f"n{n}"} for n in range(120)])
        yield opened


def ids(findings):
    return [found.record.key.id for found in findings.found]


@pytest.mark.parametrize(
    ("name", "exact", "similar"),
    [
        ("german", ["GROSSKOPF jurgen", "493055501432"], ["Juergen Groskopf", "030-5550-1432"]),
        ("irish", ["orahilly", "vance siobhan", "S.Rahilly@post.example"], ["s orah"]),
        ("dutch", ["Vanderwielen", "wielen 12B", "wielen r&d"], ["vn der wielne"]),
        ("russian", ["ЩЕРБАКОВ", "shcherbakov"], ["Щербков"]),
        ("greek", ["ΠΑΠΑΔΟΠΟΥΛΟΣ οδυσσεας"], ["παπαδοπολος"]),
        ("turkish", ["ISMAIL IŞIKLI", "ismail isikli"], []),
        ("arabic", ["محمد الخوارزمي"], ["الخوازمي"]),
        ("hindi", ["चतुर्वेदी"], ["चतुवेदी"]),
        ("chinese", ["张伟", "中关村", "海淀 27", "淀"], ["中关大街", "北京市海定区", "張偉 北京"]),
        ("japanese", ["コンピュータ", "ｺﾝﾋﾟｭｰﾀ", "abc 株式会社"], ["山田太郎", "コンピータ"]),
        ("korean", ["철수", unicodedata.normalize("NFD", "김철수")], ["김찰수"]),
        ("thai", ["รักเรียน", "สมชาย"], ["รักเรยน"]),
        ("long", ["ombudsman"], []),
        ("two typos", ["two typos", "w:two typos"], []),
    ],
)
def test_any_script_case_and_spacing_finds_it_and_so_does_a_typo(store, name, exact, similar):
    for text in exact + similar:
        first = [(f.record.key.id, f.is_exact) for f in store.find(text).found[:1]]
        assert first == [(name, text in exact)], text


def test_a_whole_value_comes_first_then_the_word_then_one_typo_then_two(store):
    findings = store.find("ziggurat")
    assert ids(findings) == ["surname", "street", "typo", "two typos"]
    assert (findings.total, findings.exact) == (4, 2)


def test_a_name_in_han_outranks_others_that_sound_the_same(store):
    assert ids(store.find("张伟")) == ["chinese", "homophone"] and store.find("张伟").exact == 1
    assert set(ids(store.find("zhang wei"))) >= {"chinese", "homophone"}


def test_every_word_must_be_there_and_a_short_number_has_no_typo(store):
    assert store.find("ziggurat wielen").total == store.find("wielen 13b").total == 0


def test_every_record_with_a_word_is_found_by_it(store):
    """Against a plain scan."""
    texts = {r.key: " ".join(r.values.values()).lower().replace("'", "") for r in PEOPLE}
    words = {k: set(re.findall("[a-z0-9]+", text)) for k, text in texts.items() if text.isascii()}
    for word in random.Random(1).sample(sorted(set().union(*words.values())), 200):
        findings = store.find(word, limit=1000)
        assert findings.total == len(findings.found)
        found = {item.record.key for item in findings.found if item.is_exact}
        assert found >= {key for key, own in words.items() if word in own}, word
        assert all(word in re.sub("[^a-z0-9]", "", texts[k] + k.id) for k in found & words.keys())


def test_people_are_found_with_a_letter_dropped_from_each_name(store):
    dice, assignments = random.Random(2), store.assignments()
    named = [r for r in PEOPLE if {"first_name", "surname"} <= r.values.keys()][:150]
    assert len(named) == 150
    for record in named:
        names = f"{record.values['first_name']} {record.values['surname']}".split()
        cuts = [dice.randrange(len(name)) if name.isalpha() and name[2:] else 99 for name in names]
        text = " ".join(name[:at] + name[at + 1 :] for name, at in zip(names, cuts, strict=True))
        found = {item.record.key: item.entity_id for item in store.find(text).found}
        assert found.get(record.key) == assignments[record.key], text


@pytest.mark.parametrize("text", ["xanthopoulos", "a", "ziggurat"])
def test_pages_cover_every_record_once(store, text):
    whole = store.find(text, limit=10**12)
    pages = [store.find(text, offset=at, limit=7) for at in range(0, whole.total + 7, 7)]
    assert [found for page in pages for found in page.found] == whole.found
    assert len({found.record.key for found in whole.found}) == whole.total > 3
    assert {page.total for page in pages} == {whole.total}
    assert store.find(text, offset=10**30).found == store.find(text, limit=0).found == []


def test_an_entitys_id_gives_all_its_members(store):
    entity = max(store.entities(), key=lambda entity: len(entity.records))
    assert [f.record for f in store.find(entity.id, offset=1, limit=500).found] == entity.records[
        1:
    ]


@pytest.mark.parametrize("text", ["", " ", "*", '"', "\0", "\ud800", "words:/.*/", "\u0301" * 900])
def test_text_has_no_syntax(store, text):
    assert store.find(text).total == 0


def test_a_bad_request_is_refused(store):
    for request in {"text": "a" * 2000}, {"text": "a", "offset": -1}:
        with pytest.raises(InputError):
            store.find(**request)
    with pytest.raises(InputError, match="does not name the column 'tenant'"):
        store.find("ziggurat", within={"tenant": "a"})
