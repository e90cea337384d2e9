"""The systolic array with its accumulators and its tile controller."""

from foveate.hw.rtl.gemm.engine import GemmEngine

__all__ = ["GemmEngine"]
