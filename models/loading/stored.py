"""Finding weights by name or path, and moving them in and out of modules."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from foveate.configs.errors import InputError, suggest
from foveate.formats.storage.weights import Arrays

if TYPE_CHECKING:
    from torch import nn

SHIPPED = Path(__file__).parents[1] / "weights"
WEIGHTS_FILE = "weights.safetensors"
"""The name of the weights file in a training run's folder."""


def find_weights(name: str | Path) -> Path:
    """The weights file for a shipped name, a file's path, or the folder of a training run."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.safetensors"))}
    if isinstance(name, str) and name.strip().lower() in shipped:
        return shipped[name.strip().lower()]
    try:
        path = Path(name).expanduser()
        path = path / WEIGHTS_FILE if path.is_dir() else path
        if path.exists():
            return path
    except (OSError, RuntimeError) as error:
        raise InputError(f"{name}: {getattr(error, 'strerror', error)}") from None
    if path.suffix or "/" in str(name):
        raise InputError(f"there is no weights file {path}")
    raise InputError(f"{str(name)!r} is neither a file nor shipped weights; {suggest(str(name), shipped)}")


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def arrays_of(module: "nn.Module", *, half: bool = False) -> Arrays:
    """The module's state. With `half`, its matrices are float16; vectors are small, and keep their range."""
    return {
        name: (value.half() if half and value.is_floating_point() and value.ndim > 1 else value).cpu().numpy()
        for name, value in module.state_dict().items()
    }


def load_arrays(module: "nn.Module", arrays: Arrays) -> None:
    import torch

    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ValueError("some values are not finite")
    module.load_state_dict(tensors)


@contextmanager
def blaming_file(path: Path) -> Iterator[None]:
    """Turns an error in building a network from a weights file into an `InputError` that names the file."""
    try:
        yield
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, RuntimeError, IndexError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())[:200]
        raise InputError(f"{path}: the weights do not fit the network that they name: {cause}") from None
