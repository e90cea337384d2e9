import pytest


@pytest.fixture
def sweep_file(tmp_path):
    def write(text, name="sweep.yaml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write
