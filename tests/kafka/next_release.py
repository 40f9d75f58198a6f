"""Runs a `stream-er` command as a release with the next feature version would."""

import tempfile
from dataclasses import replace
from pathlib import Path

from stream_er.cli import main
from stream_er.matching import model

if __name__ == "__main__":
    starter = model.Model.starter()
    model.FEATURE_VERSION += 1
    model.STARTER_FOLDER = Path(tempfile.mkdtemp(dir="."))
    bundle = replace(starter, feature_version=model.FEATURE_VERSION).to_bytes()
    (model.STARTER_FOLDER / "model.bundle").write_bytes(bundle)
    main()
