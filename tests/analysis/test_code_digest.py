from pathlib import Path

import pytest

from foveate.analysis.code_digest import perception_digest, simulator_digest


@pytest.mark.parametrize(
    ("digest", "file"),
    [
        (simulator_digest, "sim/readout.py"),
        (simulator_digest, "hw/compiler/emit.py"),
        (simulator_digest, "hw/reference/schedule.py"),
        (simulator_digest, "hw/synthesis.json"),
        (perception_digest, "hw/reference/esnet/saliency.py"),
    ],
)
def test_a_change_to_what_makes_a_row_changes_the_digest(monkeypatch, digest, file):
    before, read = digest.__wrapped__(), Path.read_bytes
    assert digest.__wrapped__() == before
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"#" * path.match(file))
    assert digest.__wrapped__() != before
