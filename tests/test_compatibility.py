"""Every command, option, setting and import that a release's docs showed is still there.

Add to these lists at each release. Take a name off only with an upgrade step in the changelog.
"""

import inspect
from pkgutil import resolve_name

import msgspec
import pytest

from stream_er.cli import main
from stream_er.settings import Settings

ON_A_STORE = "--state --settings --events"
COMMANDS = {
    "demo": "--state --records",
    "resolve": f"{ON_A_STORE} --out --link-only --no-link-only --unique-sources --id-column "
    "--source-column --pin-model",
    "export": f"{ON_A_STORE} --out --golden",
    **dict.fromkeys(("entity", "search", "delete", "purge", "train"), ON_A_STORE),
    "explain": f"{ON_A_STORE} --json",
    "judge": f"{ON_A_STORE} --by",
    "review export": f"{ON_A_STORE} --count --out",
    "review import": f"{ON_A_STORE} --by",
    "quality sample": f"{ON_A_STORE} --count --seed --out",
    "quality estimate": "",
    **{f"model {name}": ON_A_STORE for name in ("list", "report", "sources")},
    **{f"model {name}": ON_A_STORE for name in ("pin", "unpin", "rollback")},
    "model export": f"{ON_A_STORE} --out",
    "model starter": "--without --out",
    "serve": "--state --host --port --settings",
    "tune-blocking": "--settings --candidates",
    "backup": "--state --out",
    "restore": "--state",
    "check": "--state",
    "worker": "--state --settings",
    "retrainer": "--state --once --settings",
    "produce": "--id-column --source-column --settings",
    "status": "--json --settings",
    "alerts": "--from-start --count --json --settings",
    "dead-letters list": "--topic --values --json --settings",
    "dead-letters replay": "--topic --dry-run --settings",
}
SETTINGS = {
    "input": "id_column source_column encoding delimiter",
    "rules": "link_only unique_sources",
    "store": "retention_days",
    "model": "starter kinds pinned",
    "training": "method sources word_vectors encoder classifier",
    "training.blocking": "family vector bands rows width",
    "golden": "default fields source_order",
    "web": "enabled host port token max_request_bytes lease_seconds webhook_url webhook_secret "
    "webhook_attempts",
    "kafka": "brokers prefix default_source connect_seconds shards session_seconds inputs "
    "schema_registry golden log_format partitions replication retention_days compaction_days "
    "purge_hours rematch_step retrain_seconds",
    "kafka.security": "protocol ca_file verify_host_name certificate_file key_file key_password "
    "mechanism username password",
    "kafka.inputs.crm": "topic format id_from id_field types",
}
CHOICES = {
    "training.method": "self_training instance_weighting fellegi_sunter",
    "training.encoder": "fasttext siamese",
    "training.classifier": "trees ensemble",
    "training.blocking.family": "minhash sign_projection bucketed_projection",
    "training.blocking.vector": "grams embedding",
    "golden.default": "most_frequent newest longest source_priority",
    "kafka.security.protocol": "plaintext ssl sasl_plaintext sasl_ssl",
    "kafka.security.mechanism": "plain scram-sha-256 scram-sha-512",
    "kafka.inputs.crm.format": "json avro debezium debezium_avro",
}
NAMES = {
    "stream_er": "Deduplicator Record RecordKey Rules StreamErError load_settings",
    "stream_er:Deduplicator": "add add_files entity entities assignments search explain delete "
    "purge judge judge_all judgements questions train model models pin unpin",
    "stream_er.encoding.pooling": "embed_together pair_vectors",
    "stream_er.engine.events": "RefusalEvent",
    "stream_er.errors": "ContradictionError",
    "stream_er.evaluation.estimating": "estimate_quality plan_sample",
    "stream_er.queries.consistency": "check",
    "stream_er.records": "Judgement",
    "stream_er.records.export": "unescape_cell",
    "stream_er.storage.backups": "back_up restore",
    "stream_er.synthetic": "people companies PERSON_COLUMNS COMPANY_COLUMNS",
    "stream_er.training.siamese": "train train_on_study Examples Recipe",
    "stream_er.training.siamese.clustering": "cluster",
    "stream_er.transfer": "UNLABELLED Source NoTransfer NaiveTransfer InstanceWeighting "
    "FeatureAugmentation SemiSupervisedAugmentation importance_weights",
    "stream_er.values": "infer_schema normalise",
}
KEYWORDS = {
    "stream_er:Deduplicator": "settings create on_events on_progress",
    "stream_er:Deduplicator.add": "source rules",
    "stream_er:Deduplicator.add_files": "rules",
    "stream_er:Deduplicator.judge": "by",
    "stream_er:Rules": "link_only unique_sources",
    "stream_er.encoding.pooling:embed_together": "pretrained",
    "stream_er.evaluation.estimating:plan_sample": "budget seed",
    "stream_er.synthetic:people": "seed columns duplicates noise",
    "stream_er.values:infer_schema": "kinds",
}


def setting_type(path):
    kind = msgspec.inspect.type_info(Settings)
    for key in path.split("."):
        if isinstance(kind, msgspec.inspect.DictType):
            kind = kind.value_type
        else:
            kind = {field.encode_name: field.type for field in kind.fields}[key]
    return kind


@pytest.mark.parametrize("name", COMMANDS)
def test_commands_and_options(name):
    command = main
    for word in name.split():
        command = command.commands[word]
    options = {option for param in command.params for option in param.opts + param.secondary_opts}
    assert set(COMMANDS[name].split()) <= options


@pytest.mark.parametrize("section", SETTINGS)
def test_settings(section):
    keys = {field.encode_name for field in setting_type(section).fields}
    assert set(SETTINGS[section].split()) <= keys


@pytest.mark.parametrize("key", CHOICES)
def test_choices_of_settings(key):
    assert set(CHOICES[key].split()) <= set(setting_type(key).values)


@pytest.mark.parametrize("owner", NAMES)
def test_imports_and_methods(owner):
    assert [name for name in NAMES[owner].split() if not hasattr(resolve_name(owner), name)] == []


@pytest.mark.parametrize("name", KEYWORDS)
def test_keyword_arguments(name):
    assert set(KEYWORDS[name].split()) <= set(inspect.signature(resolve_name(name)).parameters)
