"""The part of a design that decides what it sees. Designs that agree in it share their maps and accuracy."""

import hashlib
from dataclasses import dataclass, field
from typing import Self

from foveate.analysis.workload.builder import kernel_radius
from foveate.configs.schema import ACCELERATORS, Config
from foveate.sim.sensor.geometry import Geometry
from foveate.sim.sensor.motion import motion_px
from foveate.sim.sensor.read_plans import preview_map


def networks_of(config: Config) -> tuple[object, ...]:
    """The settings that decide which networks see for a design, in what numbers, and with what gaze."""
    workload, error = config.workload, config.workload.gaze_error_deg
    tracking = workload.tracker, workload.gaze_network, workload.gaze_weights, workload.gt_vit
    return (
        (workload.weights, workload.segmenter, config.placement.segmentation in ACCELERATORS),
        error and (error, workload.field_of_view_deg),
        error == "tracked" and (*tracking, config.eye_camera.sensor.pixels),
    )


@dataclass(frozen=True)
class PerceptionKey:
    digest: str
    config: Config = field(compare=False, repr=False)
    """The config of any one of the designs that share this key."""

    @classmethod
    def of(cls, config: Config) -> Self:
        """A design's key. Droop and shear are left out, since they follow from the frame's timing."""
        workload, sensor = config.workload, config.sensor
        sampler, noise, geometry = workload.sampler, sensor.noise, Geometry.of(sensor, workload.frame)
        values = (
            networks_of(config),
            (
                workload.roi,
                sampler.fovea,
                config.field,
                sensor.pixel_um,
                motion_px(config, sensor.exposure_ms),
            ),
            (workload.frame, workload.sample, kernel_radius(workload), sampler.separable),
            preview_map(geometry, workload.sample, sensor.stagger_preview).digest
            if sampler.saliency == "trained"
            else (sampler.prior_peak, sampler.prior_width),
            (sensor.color, sensor.channels, geometry.step if sensor.frame_mode == "bin" else 1),
            (sensor.exposure_ms, sensor.adc.bits, noise.white_e_per_ms, noise.full_well_e, noise.read_e),
        )
        return cls(hashlib.sha256(repr(values).encode()).hexdigest(), config)


def affects_perception(key: str) -> bool:
    """Whether the `PerceptionKey` of a config may depend on this key."""
    return key.startswith(("workload.", "sensor.", "placement.segmentation", "eye_camera.sensor.pixels"))
