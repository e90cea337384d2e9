"""`foveate evaluate` with a network that marks whatever has the colour at the gaze."""

import json

import numpy as np
import pandas as pd
import pytest
from disc_photos import write_discs
from PIL import Image

from foveate.analysis import evaluate, sweep
from foveate.analysis.networks.segmentation import finders
from foveate.configs import InputError

NETWORK = "own_segmenters:SameColour"
DESIGN = {
    "workload.frame": [96, 96],
    "workload.sample": [32, 32],
    "workload.segmenter": NETWORK,
    "workload.tracker": "pupil-net",
}


@pytest.fixture(scope="module")
def discs(tmp_path_factory):
    return write_discs(tmp_path_factory.mktemp("discs") / "photos", 4, 1)


class ColourClick:
    """Stands in for SAM, and is as exact as its click."""

    side_px = 1024

    def __init__(self, name):
        self.macs = lambda: 7

    def masks_at(self, photo, points):
        pixels = np.asarray(photo)
        return [(pixels == pixels[int(y), int(x)]).all(axis=2) for x, y in points]


def test_one_command_compares_the_samplings_and_plots_the_gaze_error(foveate, discs, tmp_path, monkeypatch):
    monkeypatch.setattr(finders, "Sam", ColourClick)
    code, printed, _ = foveate(
        *("evaluate", "--annotations", discs[0], "--images", discs[1], "--weights", NETWORK, "--sam", "any"),
        *("--sampling", "uniform", "--sampling", "gaze", "--gaze-error-deg", 0, "--gaze-error-deg", 30),
    )
    result = json.loads((tmp_path / "out/evaluate/result.json").read_text())
    warped, sam = result["baselines"]
    assert (code, result["sampling"], warped["sampling"], sam["flops"]) == (0, "uniform", "gaze", 14)
    assert min(result["b_iou"], warped["b_iou"], sam["b_iou"]) > 0.8 and result["c_iou"] is None
    assert warped["lead"]["all"]["b_iou"] == pytest.approx(result["b_iou"] - warped["b_iou"])
    true, astray = result["by_gaze_error"]
    assert true["b_iou"] == result["b_iou"] > astray["b_iou"] + 0.3
    rows = pd.read_csv(tmp_path / "out/evaluate/instances.csv")
    assert rows[rows["gaze_error_deg"] == 30]["b_iou"].mean() == pytest.approx(astray["b_iou"])
    assert np.asarray(Image.open(tmp_path / "out/evaluate/gaze_error.png")).std() > 10
    assert "30°" in printed and "lead over it" in printed


def test_a_design_scores_as_its_row_of_a_sweep(discs, tmp_path):
    scenes = {"annotations": str(discs[0]), "photos": str(discs[1])}
    axes = {"workload.gaze_error_deg": [0, 20], "sensor.exposure_ms": [5, 0.001]}
    (tmp_path / "s.yaml").write_text(
        json.dumps({"extends": "realistic", **DESIGN, "schemes": ["solo"], "scenes": scenes, "sweep": axes})
    )
    assert sweep(tmp_path / "s.yaml", out=tmp_path / "out", jobs=1)["errors"] == {}
    table = pd.read_parquet(tmp_path / "out/results.parquet")
    for _, row in table.iterrows():
        result = evaluate(*discs, overrides=DESIGN | {key: row[key] for key in axes})
        assert result["b_iou"] == pytest.approx(row["b_iou"])
        assert (result["scheme"], result["gaze_error_deg"]) == ("solo", row["workload.gaze_error_deg"])
    best, dark, astray, _ = table["b_iou"]
    assert best > 0.75 and max(dark, astray) < best - 0.1


def test_a_designs_first_scheme_is_the_one_scored(discs):
    result = evaluate(*discs, overrides=DESIGN | {"schemes": ["fr+gpu", "solo"]})
    assert (result["scheme"], result["sampling"], result["sample"]) == ("fr+gpu", "fr", [96, 96])
    assert result["b_iou"] > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"config": "realistic", "int8": True}, "set its placement.segmentation"),
        ({"samplings": ["unifrom"]}, "did you mean uniform"),
        ({"weights": NETWORK, "samplings": ["saliency"]}, "has no saliency network"),
        ({"gaze_errors_deg": [float("nan")]}, "from 0 to 90"),
        ({"gaze_errors_deg": [1], "gaze_weights": "gt-vit-int8"}, "not both"),
    ],
)
def test_options_that_do_not_fit_are_refused(discs, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(*discs, **options)
