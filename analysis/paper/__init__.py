"""The SOLO paper's tables and claims, and ours beside them."""

from pathlib import Path

LATENCY_TABLES = Path(__file__).with_name("tables-3-4.csv")
HRNET_TABLE = Path(__file__).with_name("table-1.csv")
