"""How fast the uplink must be for sampling in the sensor to save time."""

from dataclasses import replace
from typing import Any, get_args

from foveate.configs.load import load_config
from foveate.configs.schema import Config, UplinkEncoding
from foveate.sim.core.workload import IndexMap, Workload
from foveate.sim.links.uplink import uplink_bits
from foveate.sim.result import simulate
from foveate.sim.schemes.catalog import Scheme


def uplink_table(config: Config, workload: Workload, separable: IndexMap, scheme: Scheme) -> dict[str, Any]:
    """For each encoding, the uplink rate at which `scheme` is as slow as the same scheme sampling in memory.

    The separable encoding is costed on the `separable` map, whichever one the config uses.
    """
    no_uplink = load_config(config, {"uplink.enabled": False})
    in_memory_ms = simulate(no_uplink, workload, Scheme(f"sub+{scheme.processor}")).latency_ms
    table = {}
    assert workload.index_map is not None
    for encoding in get_args(UplinkEncoding):
        index_map = separable if encoding == "separable" else workload.index_map
        saving_ms = (
            in_memory_ms - simulate(no_uplink, replace(workload, index_map=index_map), scheme).latency_ms
        )
        bits = uplink_bits(index_map, config.sensor.pixels, encoding)
        table[encoding] = {
            "bits": bits,
            "transfer_ms": bits / config.uplink.rate_mbps / 1e3,
            "saving_ms": saving_ms,
            "break_even_mbps": bits / saving_ms / 1e3 if saving_ms > 0 else None,
        }
    return table
