import os

import pytest

from stream_er.errors import SettingsError
from stream_er.settings import Settings, load_settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith("STREAM_ER_"):
            monkeypatch.delenv(name)

    def load(text="", **variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"STREAM_ER_{name}", value)
        path = tmp_path / "settings.toml"
        path.write_text(text, encoding="utf-8-sig")
        return load_settings(path)

    return load


def test_defaults_ignore_what_kubernetes_injects(load):
    assert load(SERVICE_HOST="10.0.0.1", PORT_80_TCP="tcp://10.0.0.1:80") == Settings()


def test_the_environment_overrides_the_file(load):
    settings = load(
        'input = {id_column = "a", source_column = "b"}\nstore.retention_days = 3',
        INPUT__ID_COLUMN="007",
        STORE__RETENTION_DAYS="",
        RULES__LINK_ONLY="true",
        RULES__UNIQUE_SOURCES="crm, web",
        GOLDEN__FIELDS__EMAIL="newest",
        MODEL__KINDS='{"Date of birth": "ignored"}',
    )
    assert (settings.input.id_column, settings.input.source_column) == ("007", "b")
    assert settings.store.retention_days is None
    assert settings.rules.link_only
    assert settings.rules.unique_sources == {"crm", "web"}
    assert settings.golden.fields == {"email": "newest"}
    assert settings.model.kinds == {"Date of birth": "ignored"}


def test_the_environment_can_name_the_file(load, tmp_path):
    load("rules.link_only = true", SETTINGS=str(tmp_path / "settings.toml"))
    assert load_settings(None).rules.link_only


@pytest.mark.parametrize(
    ("text", "variables", "message"),
    [
        ("input.id_colum = 'a'", {}, "input.id_colum; the nearest is input.id_column"),
        ("[stoer]", {}, "stoer; the nearest is store"),
        ("link_only = true", {}, "the nearest is rules.link_only"),
        ("", {"RULES__LINKONLY": "1"}, "the nearest is STREAM_ER_RULES__LINK_ONLY"),
        ("", {"RULES__LINK_ONLY__X": "1"}, "unknown setting rules.link_only.x"),
        ("rules.link_only = 'yes'", {}, "settings.toml: rules.link_only: expected bool, got str"),
        ("", {"STORE__RETENTION_DAYS": "soon"}, "STREAM_ER_STORE__RETENTION_DAYS: expected float"),
        ("", {"STORE__RETENTION_DAYS": "-1"}, "RETENTION_DAYS: .*expected float > 0"),
        ("golden.fields.a = 'oldest'", {}, "golden.fields.a: expected one of .*newest"),
        ("[input", {}, "not valid TOML"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(load, text, variables, message):
    with pytest.raises(SettingsError, match=message) as raised:
        load(text, **variables)
    assert "\n" not in str(raised.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(SettingsError, match="cannot read the settings file"):
        load_settings(tmp_path / "absent.toml")


def test_the_path_may_be_text(tmp_path):
    (tmp_path / "x.toml").write_text("[store]\nretention_days = 3\n")
    assert load_settings(str(tmp_path / "x.toml")).store.retention_days == 3
