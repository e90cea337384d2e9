"""The proofs behind `make prove`. Each must hold, and must then fail with a fault planted on one line."""

import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from amaranth.lib import data
from faults import Fault, planted, sites_of
from formal import PROPERTIES, bus_has_no_path_through, holds

from foveate.configs import load_config
from foveate.hw.isa.registers import PAGE_BYTES
from foveate.hw.rtl.gemm.layouts import int8s
from foveate.hw.rtl.gemm.reader import Reader
from foveate.hw.rtl.gemm.result_queue import ResultQueue
from foveate.hw.rtl.library import allow_unused
from foveate.hw.rtl.top.bus.chunker import TRANSFER, Chunker
from foveate.hw.rtl.top.bus.control import ControlRegisters
from foveate.hw.rtl.top.bus.dma import Dma
from foveate.hw.rtl.units import make_unit
from foveate.hw.rtl.verilog import to_design


class Proof(NamedTuple):
    make: Any
    fault: tuple[str, str, str] | str
    """A part of the faulty line, its operation, and what that becomes; or else an input to tie to 1."""
    properties: str = ""
    """The name of a file of further properties."""
    defines: dict = {}  # noqa: RUF012
    handshakes: bool = True
    real_srams: bool = False
    depth: int = 5
    """The cycles within which the fault is looked for first."""


def unit(name, **keys):
    return lambda: make_unit(
        name, load_config("paper", {"accelerator.rows": 2, "accelerator.cols": 2} | keys)
    )


def tiny_sensor(frame, capacity):
    return {"workload.frame": frame, "workload.sample": [capacity, 1], "sensor.pixels": [4, 4]}


def reads_once(frame, capacity, fault, **keys):
    block = 1 + (keys.get("sensor.color") == "bayer")
    defines = {"WIDTH": frame[0], "HEIGHT": frame[1], "CAPACITY": capacity, "BLOCK": block}
    return Proof(
        unit("sensor_controller", **tiny_sensor(frame, capacity), **keys),
        fault,
        "read_once.vh",
        defines,
        False,
        True,
    )


def dma(beat_bytes, fault):
    def bits(field):
        return f"{field.offset}+:{field.width}"

    chunk = allow_unused(Chunker(boundary=PAGE_BYTES)).chunks.payload.shape()
    defines = {"SIZE": bits(TRANSFER["size"]), "CHUNK_SIZE": bits(chunk["size"]), "CHUNK_BITS": chunk.size}
    return Proof(partial(Dma, line=64, beat_bytes=beat_bytes), fault, "dma.vh", defines)


PROOFS = {
    "the GEMM engine's streams": Proof(unit("gemm_engine"), "done__ready"),
    "the depthwise engine's streams": Proof(unit("depthwise_engine"), "weight_request__ready"),
    "the SFU's streams": Proof(unit("sfu"), "results__ready", depth=32),
    "the index unit's streams": Proof(unit("index_unit"), ("~self.pixels.valid |", "~ b", "b")),
    "the token selector's streams": Proof(unit("token_selector"), ('State("scan"), m.If(~', "~ b", "b")),
    "the pre-processor's streams": Proof(unit("preprocessor"), "decision__ready"),
    "the sensor controller's streams": Proof(
        unit("sensor_controller", **tiny_sensor([4, 4], 3)), ("advance = ~self.reads", "~ b", "b")
    ),
    "AXI4, at 16 bytes": dma(16, "bus__arready"),
    "AXI4, at 32 bytes": dma(32, ("+ burst.size - 1", "a - b", "a + b")),
    "AXI4-Lite": Proof(ControlRegisters, ("~bus.rvalid", "~ b", "b"), "registers.vh"),
    "the results' FIFO": Proof(
        partial(ResultQueue, layout=data.StructLayout({"value": 2}), places=5),
        ("reserved != self.places", "a != b", "1"),
        "result_queue.vh",
        real_srams=True,
    ),
    "the readers' FIFO": Proof(
        partial(Reader, vector=int8s(1), tag=1), ("can_ask & pending.w_rdy", "a & b", "a"), "reader.vh"
    ),
    "the SFU's FIFOs": Proof(
        unit("sfu"), ("level + path.step <", "a + b", "a"), "sfu_queues.vh", handshakes=False, depth=32
    ),
    "each pixel is read once": reads_once([2, 2], 2, ("last_rows.read_data != known.row", "a != b", "1")),
    "each Bayer pixel is read once": reads_once(
        [3, 2],
        2,
        ("last_rows.read_data != known.row", "a != b", "1"),
        **{"sensor.color": "bayer", "sensor.addressing": "row"},
    ),
}


def verdict(name):
    start, proof = time.monotonic(), PROOFS[name]
    component = allow_unused(proof.make())
    design = to_design("unit", component, sources=True)
    text = "".join(f"`define {key} {value}\n" for key, value in proof.defines.items())
    text += (PROPERTIES / proof.properties).read_text() if proof.properties else ""
    check = partial(
        holds, component, properties=text, handshakes=proof.handshakes, real_srams=proof.real_srams
    )
    if not (found := check(design)):
        return "FAILS: the solver gave up" if found is None else "FAILS"
    if "bus" in component.signature.members and not bus_has_no_path_through(design):
        return "FAILS: an output of the bus follows an input with no register"
    if "bus" in component.signature.members and bus_has_no_path_through(design, registers=False):
        return "FAILS to see a path through the bus once its registers are gone"
    if False not in _under_faults(partial(check, depth=proof.depth), design, proof.fault):
        return "FAILS to catch its planted fault"
    return f"holds, and catches its fault ({time.monotonic() - start:.0f} s)"


def _under_faults(check, design, fault):
    """Whether the proof still holds, with the fault in each operation of its line in turn."""
    if isinstance(fault, str):
        return [check(design, tied=fault)]
    part, operation, change = fault
    faults = [
        Fault(site, change, pick)
        for site, found in sites_of(design).items()
        if part in site.text and site.operation == operation
        for pick in range(len(found))
    ]
    return (check(planted(design, [each], always=True)) for each in faults)


def main():
    names = [name for name in PROOFS if any(word in name for word in sys.argv[1:] or [""])]
    failed = 0
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for name, said in zip(names, pool.map(verdict, names), strict=True):
            print(f"{name}: {said}", flush=True)
            failed += said.startswith("FAILS")
    return int(bool(failed) or not names)


if __name__ == "__main__":
    sys.exit(main())
