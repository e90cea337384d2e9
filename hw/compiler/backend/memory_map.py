"""Where tensors lie in DRAM."""

from collections.abc import Mapping

from foveate.hw.compiler.backend.steps import Allocation
from foveate.hw.isa.machine import MAX_BUS_BYTES, round_up


class MemoryMap:
    """Gives each tensor an address at its first use.

    An intermediate result's space is reused after its last.
    """

    def __init__(self, lives: Mapping[Allocation, range]) -> None:
        self.addresses: dict[Allocation, int] = {}
        self.size = 0
        self._lives = lives
        self._free: list[tuple[int, int]] = []
        """The size and the address of each space that can be reused."""
        self._freed_after: dict[int, list[tuple[int, int]]] = {}

    def address(self, tensor: Allocation) -> int:
        if tensor not in self.addresses:
            size = round_up(tensor.size, MAX_BUS_BYTES)
            fitting = [] if tensor.external else [space for space in self._free if space[0] >= size]
            space = min(fitting, default=(size, self.size))
            if fitting:
                self._free.remove(space)
            else:
                self.size += size
            if not tensor.external:
                self._freed_after.setdefault(self._lives[tensor][-1], []).append(space)
            self.addresses[tensor] = space[1]
        return self.addresses[tensor]

    def release(self, step: int) -> None:
        self._free += self._freed_after.pop(step, [])
