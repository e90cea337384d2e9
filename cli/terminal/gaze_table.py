"""The table of gaze errors that training and evaluation print."""

from collections.abc import Mapping
from typing import Any

from foveate.analysis.results.metrics import metric_label
from foveate.cli.terminal.tables import print_table

_ROWS = {"pruned": "Pruned", "unpruned": "All tokens", "constant": "Constant"}


def print_gaze_errors(result: Mapping[str, Any]) -> None:
    print(f"{result['images']:,} {result['split']} images. Data: {result['data']}.")
    print_table(
        [
            "Predictor",
            metric_label("mean_deg"),
            "95% interval",
            metric_label("median_deg"),
            metric_label("p95_deg"),
        ],
        (
            [
                label,
                f"{result[name]['mean_deg']:.2f}",
                "{:.2f} to {:.2f}".format(*result[name]["mean_interval_deg"]),
                f"{result[name]['median_deg']:.2f}",
                f"{result[name]['p95_deg']:.2f}",
            ]
            for name, label in _ROWS.items()
        ),
        left=(0,),
    )
    print(f"Pruning drops {result['tokens_pruned']:.1%} of the tokens by the last block.")
