"""Keeping the meaning of a config whose accelerator was costed before its RTL had clock gates."""

from collections.abc import Mapping
from typing import Any

_EARLIER_KEYS = {
    *("mac_pj", "pe_clock_pj", "sfu_pj", "sfu_lane_clock_pj", "control_pj"),
    *("pe_area_um2", "sfu_lane_area_um2", "control_area_mm2", "pe_idle_uw_per_ghz"),
}
_INCLUDED_IN_THEM = ("pe_active_pj", "column_pj", "buffer_byte_pj", "word_area_um2")
_SUPERSEDED = {"kind": "assumed", "note": "From an earlier synthesis; delete costs.accelerator for today's"}


def _section(document: Any, key: str) -> Mapping[str, Any]:
    found = document.get(key)
    return found if isinstance(found, Mapping) else {}


def migration_of(document: Mapping[str, Any]) -> dict[str, Any]:
    """The layer to put over a config file, so that nothing is counted twice or wrongly called measured."""
    costs, sources, layer = _section(_section(document, "costs"), "accelerator"), {}, {}
    clock = _section(_section(document, "sources"), "accelerator.clock_mhz")
    if clock.get("kind") == "measured" and str(clock.get("note")).startswith("SOLO §6.1"):
        sources["accelerator.clock_mhz"] = {"kind": "published", "note": "SOLO §6.1"}
    if costs.keys() == _EARLIER_KEYS:
        added = dict.fromkeys(_INCLUDED_IN_THEM, 0) | {"depthwise_mac_pj": costs["mac_pj"]}
        layer = {f"costs.accelerator.{key}": value for key, value in added.items()}
        sources |= {f"costs.accelerator.{key}": _SUPERSEDED for key in (*costs, *added)}
    return layer | {"sources": sources}
