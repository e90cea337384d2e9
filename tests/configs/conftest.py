import pytest

from foveate.configs import load_config


@pytest.fixture
def load(tmp_path):
    """Loads text or bytes as the file c.yaml."""

    def load(content, overrides=()):
        path = tmp_path / "c.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(path, overrides)

    return load
