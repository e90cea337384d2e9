"""Hashes of Foveate's own code, so that work done by other code is never taken for this code's."""

import hashlib
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path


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
    return " ".join([_digest("models/**/*.py", "hw/graph.py"), *libraries])


@cache
def simulator_digest() -> str:
    """The code between a sweep's point and its row."""
    sweeps = [f"analysis/sweeps/{name}.py" for name in ("axes", "points", "design", "shared_work", "worker")]
    return _digest(
        "sim/*.py", "hw/*.py", "configs/*.py", "analysis/metrics.py", "analysis/workload.py", *sweeps
    )
