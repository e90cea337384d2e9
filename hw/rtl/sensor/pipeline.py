"""Pipeline stages that all stall together."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from amaranth import Cat, Module, Signal, Value


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage:
    """One pipeline stage: `valid` says whether it holds an item, and the item's values are its attributes."""

    m: Module
    name: str
    advance: Value
    valid: Value
    values: dict[str, Value] = field(default_factory=dict)
    flags: tuple[Value, ...] = ()
    """The valid bits of every register stage up to this one."""

    def __getattr__(self, name: str) -> Any:
        if name not in self.values:
            raise AttributeError(name)
        return self.values[name]

    def adding(self, **values: Value) -> Self:
        """This stage, with further values that take no register."""
        return replace(self, values=self.values | values)

    def only_if(self, condition: Value) -> Self:
        return replace(self, valid=self.valid & condition)

    def then(self, *kept: str, **values: Value) -> Self:
        """The next stage, whose registers take `values` and this stage's `kept` ones."""
        prefix = f"{self.name}{len(self.flags)}"
        sources = {name: self.values[name] for name in kept} | values
        registers = {
            name: Signal(value.shape(), name=f"{prefix}_{name}", reset_less=True)
            for name, value in sources.items()
        }
        valid = Signal(name=f"{prefix}_valid")
        with self.m.If(self.advance):
            self.m.d.sync += valid.eq(self.valid)
        with self.m.If(self.advance & self.valid):
            self.m.d.sync += [registers[name].eq(value) for name, value in sources.items()]
        return replace(self, valid=valid, values=registers, flags=(*self.flags, valid))

    def occupied(self) -> Value:
        """Whether an item is in this stage or on its way here."""
        return Cat(self.flags).any()
