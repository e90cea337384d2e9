"""A user's own network, named in a config as `package.module:factory`. Loading one runs its code."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn

from foveate.configs.errors import InputError
from foveate.configs.user_code import blaming_code, current_directory_importable, import_named, one_line


class LoweringError(Exception):
    """A failure of Foveate's to follow a network that runs on its own."""


def names_factory(name: str) -> bool:
    """Whether a network's name has the form `package.module:factory`."""
    return ":" in name


@contextmanager
def blaming_network(key: str, name: str, failure: str) -> Iterator[None]:
    """Turns whatever goes wrong in a network's code, or in following it, into one line."""
    with blaming_code(key, name, failure):
        try:
            yield
        except LoweringError as error:
            raise InputError(
                f"{key}: {name} runs, but Foveate fails to count its work. The fault is Foveate's, "
                f"so please report it ({one_line(error.__cause__ or error)})"
            ) from error


def load_network(name: str, *, key: str) -> nn.Module:
    """Imports the factory, and calls it."""
    factory = import_named(name, key=key)
    if isinstance(factory, nn.Module) or not callable(factory):
        raise InputError(
            f"{key}: {name} must be a function or class that builds the network, "
            f"but is an instance of {type(factory).__name__}"
        )
    with current_directory_importable(), blaming_network(key, name, "cannot be built"):
        network = factory()
    if not isinstance(network, nn.Module):
        raise InputError(
            f"{key}: {name} must return a torch.nn.Module, but returned {type(network).__name__}"
        )
    return network
