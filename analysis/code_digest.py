"""Hashes of Foveate's own code and of input files, so that other work is never taken for this work."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from foveate.configs.errors import InputError


def files_digest(paths: Iterable[Path]) -> str:
    """Of their contents, wherever they lie."""
    digest = hashlib.sha256()
    for path in paths:
        try:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
    return digest.hexdigest()


def _digest(*patterns: str) -> str:
    digest = hashlib.sha256()
    for pattern in patterns:
        package, _, glob = pattern.partition("/")
        for path in sorted(Path(str(files(f"foveate.{package}"))).glob(glob)):
            digest.update(path.read_bytes())
    return digest.hexdigest()


@cache
def networks_digest() -> str:
    """The code that builds and lowers the networks, and the libraries under it."""
    libraries = [version(name) for name in ("torch", "torchvision", "timm", "transformers")]
    return " ".join([_digest("models/**/*.py", "hw/graph.py", "hw/encoder_shapes.py"), *libraries])


@cache
def perception_digest() -> str:
    """The code between a photo or a video and what the weights find in it."""
    sweeps = ("sight", "network_tasks", "accuracy", "stream_rows")
    return _digest(
        "formats/**/*.py",
        "hw/reference/**/*.py",
        "analysis/perception.py",
        "analysis/streams/*.py",
        *(f"analysis/sweeps/{name}.py" for name in sweeps),
    )


@cache
def simulator_digest() -> str:
    """The code between a sweep's point and its row."""
    sweeps = [f"analysis/sweeps/{name}.py" for name in ("axes", "points", "design", "shared_work", "worker")]
    model = ("sim/**/*.py", "hw/**/*.py", "hw/synthesis.json", "configs/*.py")
    return _digest(*model, "analysis/metrics.py", "analysis/workload.py", *sweeps)
