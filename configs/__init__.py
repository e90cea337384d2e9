"""The config schema, its loader and the presets."""

from foveate.configs.errors import InputError
from foveate.configs.load import load_config
from foveate.configs.schema import Config

__all__ = ["Config", "InputError", "load_config"]
