"""The signals of the AXI4 and AXI4-Lite buses, under their AMBA names."""

from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.isa.gemm_command import ADDRESS_BITS

OKAY, SLAVE_ERROR = 0, 2
INCREMENTING = 1


def _bus(**channels: dict[str, int]) -> wiring.Signature:
    """The signature of an AXI bus with these channels, as its master sees it."""
    members: dict[str, wiring.Member] = {}
    for channel, signals in channels.items():
        forth, back = (In, Out) if channel in ("b", "r") else (Out, In)
        members |= {channel + name: forth(width) for name, width in (signals | {"valid": 1}).items()}
        members[f"{channel}ready"] = back(1)
    return wiring.Signature(members)


def axi4(beat_bytes: int) -> wiring.Signature:
    burst = {"id": 1, "addr": ADDRESS_BITS, "len": 8, "size": 3, "burst": 2}
    return _bus(
        aw=burst,
        w={"data": 8 * beat_bytes, "strb": beat_bytes, "last": 1},
        b={"id": 1, "resp": 2},
        ar=burst,
        r={"id": 1, "data": 8 * beat_bytes, "resp": 2, "last": 1},
    )


AXI4_LITE = _bus(
    aw={"addr": 8}, w={"data": 32, "strb": 4}, b={"resp": 2}, ar={"addr": 8}, r={"data": 32, "resp": 2}
)
