"""A program written against release 0.1.0 keeps working.

`files/interface.json` is what that release offered. Functions, arguments, flags and keys may be added to it
in the code, but the file itself never changes.
"""

import inspect
import json
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest
from typer.main import get_command

from foveate.cli.main import app
from foveate.configs import Config, InputError, load_config
from foveate.configs.lookup import DEVICES, SWEEPS, shipped_names
from foveate.models.loading.stored import find_weights

RELEASED = json.loads((Path(__file__).parent / "files/interface.json").read_text())

NEW_DEFAULTS = {
    **{
        (f"foveate.analysis.{name}", "config"): "realistic"
        for name in ("run", "stream", "array_cycles", "verilog", "run_on_rtl", "synthesize")
    },
    **{
        (f"foveate {name}", "--config"): "realistic"
        for name in ("run", "stream", "hw cycles", "hw verilog", "hw run", "hw synth")
    },
    ("foveate.configs.load_config", "source"): "realistic",
    ("foveate.analysis.stream", "scheme"): None,
    ("foveate stream", "--scheme"): None,
    ("foveate.analysis.evaluate", "weights"): None,
    ("foveate evaluate", "--weights"): None,
}
"""The defaults that the changelog says have changed."""


def plain(value):
    """The value as JSON holds it."""
    return json.loads(json.dumps(value, default=str))


def arguments_of(function):
    return {
        name: {"positional": p.kind == p.POSITIONAL_OR_KEYWORD}
        | ({} if p.default is p.empty else {"default": plain(p.default)})
        for name, p in inspect.signature(function).parameters.items()
    }


def parameters_of(command):
    """A command's positional arguments in order, and its flags by each of their spellings."""
    arguments, flags = [], {}
    for p in command.params:
        shape = {"count": p.nargs, "repeats": p.multiple, "required": p.required}
        shape["default"] = plain(p.default)
        if p.param_type_name == "argument":
            arguments.append(shape)
        else:
            flags |= dict.fromkeys([*p.opts, *p.secondary_opts], shape | {"switch": p.is_flag})
    return {"arguments": arguments, "flags": flags}


def still_accepts(today, released):
    """Whether a parameter is as it was. One that was required may have become optional."""
    may_change = ("required", "default") if released["required"] else ()
    return all(today[key] == value for key, value in released.items() if key not in may_change)


@pytest.mark.parametrize("name", RELEASED["functions"])
def test_a_function_takes_its_released_arguments(name):
    module, _, attribute = name.rpartition(".")
    released, today = RELEASED["functions"][name], arguments_of(getattr(import_module(module), attribute))
    in_order = [argument for argument, shape in released.items() if shape["positional"]]
    assert [argument for argument, shape in today.items() if shape["positional"]][: len(in_order)] == in_order
    assert released.keys() <= today.keys()
    for argument, shape in released.items():
        if "default" in shape:
            assert today[argument]["default"] == NEW_DEFAULTS.get((name, argument), shape["default"]), (
                argument
            )
    assert [new for new in today.keys() - released.keys() if "default" not in today[new]] == []


def test_the_released_classes_are_there():
    assert isinstance(load_config(), Config)
    assert issubclass(InputError, ValueError)


@pytest.mark.parametrize("name", RELEASED["commands"])
def test_a_command_takes_its_released_arguments_and_flags(name):
    command = reduce(lambda group, word: group.commands[word], name.split()[1:], get_command(app))
    released, today = RELEASED["commands"][name], parameters_of(command)
    for flag, shape in released["flags"].items():
        default = NEW_DEFAULTS.get((name, flag), shape["default"])
        assert still_accepts(today["flags"][flag], shape | {"default": default}), flag
    count = len(released["arguments"])
    for now, then in zip(today["arguments"][:count], released["arguments"], strict=True):
        assert still_accepts(now, then)
    added = [shape for flag, shape in today["flags"].items() if flag not in released["flags"]]
    assert not any(shape["required"] for shape in added + today["arguments"][count:])


def test_every_key_takes_its_released_values_and_is_an_attribute():
    """The values are `paper`'s, and each other choice that the key had."""
    for key, values in RELEASED["keys"].items():
        for value in values:
            held = reduce(getattr, key.split("."), load_config("paper", {key: value}))
            assert isinstance(value, dict) or plain(held) == value, key


@pytest.mark.parametrize("name", RELEASED["presets"])
def test_a_preset_loads(name):
    assert isinstance(load_config(name), Config)


def test_the_shipped_sweeps_devices_and_weights_keep_their_names():
    assert set(RELEASED["sweeps"]) <= set(shipped_names(SWEEPS))
    assert set(RELEASED["devices"]) <= set(shipped_names(DEVICES))
    assert all(find_weights(name).is_file() for name in RELEASED["weights"])
