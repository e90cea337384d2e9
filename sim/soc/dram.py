"""DRAM, shared by the cameras' receivers and the accelerator."""

from foveate.configs.schema import DramConfig
from foveate.sim.core.timeline import HardwareUnit, Process, Timeline

_ACCESS_BYTES = 32
"""The least that one access moves, which is what each sample gathered from a stored frame costs."""


class Dram(HardwareUnit):
    def __init__(self, timeline: Timeline, config: DramConfig) -> None:
        super().__init__(timeline, "DRAM", "soc")
        self._config = config

    def transfer(self, label: str, size_bytes: float, cause: int) -> Process:
        config = self._config
        duration_ms = (config.latency_ns + size_bytes / config.gbytes_per_s) / 1e6
        return self.work("dram", label, duration_ms, size_bytes * config.pj_per_byte, cause)

    def gather(self, label: str, samples: int, cause: int) -> Process:
        """Fetches scattered samples from a stored image, with one access for each."""
        return self.transfer(label, samples * _ACCESS_BYTES, cause)
