"""A user's own function or class, named in a config as `package.module:name`. Importing it runs its code."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foveate.configs.errors import InputError, suggest


def one_line(error: BaseException) -> str:
    return ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]])


@contextmanager
def blaming_code(key: str, name: str, failure: str) -> Iterator[None]:
    """Turns whatever goes wrong in a user's code into one line that names the config key."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{key}: {name} {failure} ({one_line(error)})") from error


@contextmanager
def current_directory_importable() -> Iterator[None]:
    # Last on the path, so that a user's files cannot shadow the libraries that torch imports late.
    directory = str(Path.cwd())
    added = directory not in sys.path
    if added:
        sys.path.append(directory)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        if added and directory in sys.path:
            sys.path.remove(directory)


def import_named(name: str, *, key: str) -> object:
    """Imports the module, installed or else in the current directory, and returns the named thing in it."""
    path, _, attributes = name.partition(":")
    if not all(part.isidentifier() for part in [*path.split("."), *attributes.split(".")]):
        raise InputError(f"{key}: {name} must have the form package.module:factory")
    with current_directory_importable(), blaming_code(key, name, "cannot be imported"):
        found: object = importlib.import_module(path)
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            public = [n for n, v in vars(found).items() if callable(v) and not n.startswith("_")]
            hint = f"; {suggest(attribute, public)}" if public else ""
            raise InputError(f"{key}: {path} has no {attributes}{hint}")
        found = getattr(found, attribute)
    return found
