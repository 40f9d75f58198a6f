import subprocess
import sys

from stream_er.web.api import ENDPOINTS
from tests.web.harness import ADA, PATIENCE_SECONDS

# Now and then a key that exists, so that requests get past "not found".
CONFIG = """
[dictionaries.sources]
values = ["web"]
[dictionaries.ids]
values = ["1", "2", "3", "e1"]
[parameters]
""" + "".join(
    f'"{place}{part}" = {{ dictionary = "{part}s", probability = 0.8 }}\n'
    for place in ("", "body.left.", "body.right.", "body.record.")
    for part in ("source", "id")
)


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(api, tmp_path):
    api.add(ADA, "1", "2", "3")
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    options = (
        f"--checks {checks} --phases examples,coverage,fuzzing --max-examples 30 --seed 1 "
        "--generation-database none --suppress-health-check all --no-color "
        "--exclude-path /api/alerts"  # it never ends
    )
    result = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", f"{api.url}/openapi.json"]
        + options.split(),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert f"Tested: {len(ENDPOINTS) + 2}" in result.stdout  # with /metrics and the backup
