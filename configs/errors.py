"""The error and the warning about a user's input."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in a file, key or argument. The message names it; the command line exits with 2."""


class InputWarning(UserWarning):
    """A note on how an input was read, from a function whose result has no place for notes."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A clause that offers the choice nearest to `word`, or lists them all when none is near."""
    options = list(choices)
    nearest = get_close_matches(word.lower(), options, n=1, cutoff=0.55)
    return f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(options)}"


def written_shapes(shapes: Iterable[Sequence[int]]) -> str:
    """Tensors' shapes as a message gives them, such as "1×3×8×8 and 1×2"."""
    return " and ".join("×".join(map(str, shape)) or "one number" for shape in shapes) or "nothing"
