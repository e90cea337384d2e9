"""The special function unit."""

from foveate.hw.rtl.sfu.unit import Sfu

__all__ = ["Sfu"]
