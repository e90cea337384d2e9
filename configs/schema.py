"""The config's keys and ranges. Their values, meanings and sources are in `presets/paper.yaml`."""

from typing import Annotated, Literal

from foveate.configs.device import DeviceProfile
from foveate.configs.fields import (
    MAX_SIDE_PX,
    Amount,
    AnyCase,
    FinishedNetworkName,
    NetworkName,
    Rate,
    SchemeNames,
    Section,
    Size,
    WeightsName,
    Within,
)
from foveate.configs.sources import Source

CONFIG_FORMAT = 1

ProcessorName = Literal["gpu", "npu", "acc"]
UplinkEncoding = Literal["full", "delta", "separable"]
_Node = Annotated[float, Within(7, 180)]
_Kib = Annotated[int, Within(1, 1 << 20)]


class GtVitConfig(Section):
    depth: Annotated[int, Within(1, 64)]
    heads: Annotated[int, Within(1, 64)]
    width: Annotated[int, Within(1, 8192)]
    prune_fraction: Annotated[float, Within(0, 0.99)]


class SamplerConfig(Section):
    kernel_radius: Annotated[int, Within(1, 1024)] | None
    separable: bool
    saliency: Annotated[Literal["prior", "trained"], AnyCase]
    prior_peak: Annotated[int, Within(1, 127)]
    prior_width: Annotated[float, Within(0.001, 10)]


class WorkloadConfig(Section):
    backbone: NetworkName
    classes: Annotated[int, Within(1, 100_000)]
    gaze_network: NetworkName
    gt_vit: GtVitConfig
    tracker: FinishedNetworkName | None
    saliency_channels: Annotated[int, Within(1, 4096)]
    frame: Size
    sample: Size
    fps: Annotated[float, Within(0.001, 100_000)]
    field_of_view_deg: Annotated[float, Within(1, 179)]
    sampler: SamplerConfig
    weights: WeightsName
    gaze_weights: WeightsName
    saccade_weights: WeightsName
    segmenter: FinishedNetworkName | None
    gaze_error_deg: Annotated[float, Within(0, 90)] | Annotated[Literal["tracked"], AnyCase]


class StreamConfig(Section):
    alpha: Annotated[float, Within(0, 1)]
    beta_px: Annotated[float, Within(0, 2 * MAX_SIDE_PX)]
    saccades: bool
    gaze_hold_ms: Annotated[float, Within(0, 1e9)]
    battery_wh: Rate


class AdcConfig(Section):
    sub_groups: Annotated[int, Within(1, 1024)]
    columns_per_adc: Annotated[int, Within(1, MAX_SIDE_PX)]
    bits: Annotated[int, Within(1, 16)]
    type: Annotated[Literal["single-slope", "sar"], AnyCase]
    conversion_us: Annotated[float, Within(1e-4, 1e6)]


class CameraSensorConfig(Section):
    """What the outer sensor and the eye camera's have in common."""

    pixels: Size
    pixel_um: Annotated[float, Within(0.1, 100)]
    sub_array: Size
    stacking: Annotated[Literal["3d", "2d"], AnyCase]
    pixel_node_nm: _Node
    logic_node_nm: _Node
    color: Annotated[Literal["mono", "bayer", "rgb"], AnyCase]
    channels: Annotated[int, Within(1, 16)] | None
    exposure_ms: Annotated[float, Within(0, 60_000)]
    overlap_transfer: bool
    buffer_lines: Annotated[int, Within(1, MAX_SIDE_PX)]
    static_mw: Amount
    adc: AdcConfig


class NoiseConfig(Section):
    white_e_per_ms: Rate
    full_well_e: Rate
    read_e: Amount
    droop_percent_per_ms: Annotated[float, Within(0, 100)]


class SensorConfig(CameraSensorConfig):
    frame_mode: Annotated[Literal["window", "bin", "skip"], AnyCase]
    addressing: Annotated[Literal["per-adc", "row"], AnyCase]
    stagger_preview: bool
    second_read: Annotated[Literal["hold", "expose"], AnyCase]
    noise: NoiseConfig


class MipiConfig(Section):
    lanes: Annotated[int, Within(1, 32)]
    lane_mbps: Annotated[float, Within(1, 100_000)]
    line_overhead_us: Annotated[float, Within(0, 10_000)] | None


class EyeCameraConfig(Section):
    sensor: CameraSensorConfig
    mipi: MipiConfig


class UplinkConfig(Section):
    enabled: bool
    rate_mbps: Rate
    encoding: Annotated[UplinkEncoding, AnyCase]


class AcceleratorConfig(Section):
    rows: Annotated[int, Within(1, 1024)]
    cols: Annotated[int, Within(1, 1024)]
    clock_mhz: Annotated[float, Within(1, 10_000)]
    double_buffer: bool
    weight_kib: _Kib
    activation_kib: _Kib


class DramConfig(Section):
    gbytes_per_s: Rate
    latency_ns: Amount
    pj_per_byte: Amount
    idle_mw: Amount


class IspConfig(Section):
    enabled: bool
    mpixels_per_s: Rate
    pj_per_pixel: Amount


class DisplayConfig(Section):
    latency_ms: Annotated[float, Within(0, 60_000)]
    power_mw: Amount


class DevicesConfig(Section):
    gpu: DeviceProfile
    npu: DeviceProfile


class PlacementConfig(Section):
    gaze: Annotated[ProcessorName, AnyCase] | None
    saliency: Annotated[ProcessorName, AnyCase] | None
    segmentation: Annotated[ProcessorName, AnyCase]
    early_gaze: bool


class MemoryConfig(Section):
    enabled: bool
    placement: Annotated[Literal["acc", "npu", "gpu", "phone", "server"], AnyCase]
    encoder: NetworkName
    side_px: Annotated[int, Within(1, 2048)]
    fps: Annotated[float, Within(0.001, 1000)]
    reduction: Annotated[float, Within(0, 0.99)] | None
    encoded_share: Annotated[float, Within(0, 1)]
    kept_share: Annotated[float, Within(0, 1)]
    horizon_s: Annotated[float, Within(0.001, 1e7)]
    value_bytes: Annotated[int, Within(1, 8)]
    compression: Annotated[float, Within(1, 10_000)]
    hours_per_day: Annotated[float, Within(0, 24)]
    phone: DeviceProfile
    server: DeviceProfile


class RadioConfig(Section):
    kbps: Rate
    active_mw: Amount
    idle_mw: Amount


class SensorCosts(Section):
    exposure_nw_per_pixel: Amount
    hold_nw_per_pixel: Amount
    adc_fom_fj: Amount
    adc_bias_share: Annotated[float, Within(0, 1)]
    adc_reference_us: Rate
    adc_area_um2: Amount
    adc_idle_uw: Amount
    readout_pj_per_pixel: Amount
    wire_pitch_um: Amount
    wire_idle_uw_per_mm: Amount
    wire_ns: Amount
    wire_fj_per_bit_mm: Amount
    tsv_ns: Amount
    tsv_fj_per_bit: Amount
    tsv_area_um2: Amount


class LinkCosts(Section):
    mipi_pj_per_byte: Amount
    lane_area_mm2: Amount
    lane_idle_mw_per_gbps: Amount
    uplink_pj_per_bit: Amount


class AcceleratorCosts(Section):
    mac_pj: Amount
    pe_clock_pj: Amount
    pe_area_um2: Amount
    pe_idle_uw_per_ghz: Amount
    sfu_pj: Amount
    sfu_lane_clock_pj: Amount
    sfu_lane_area_um2: Amount
    control_pj: Amount
    control_area_mm2: Amount


class Costs(Section):
    sensor: SensorCosts
    link: LinkCosts
    accelerator: AcceleratorCosts


class Config(Section):
    """A whole design, resolved and checked. Make one with `load_config`."""

    format: Literal[1] = 1
    schemes: SchemeNames | None
    workload: WorkloadConfig
    stream: StreamConfig
    sensor: SensorConfig
    mipi: MipiConfig
    uplink: UplinkConfig
    eye_camera: EyeCameraConfig
    accelerator: AcceleratorConfig
    dram: DramConfig
    isp: IspConfig
    display: DisplayConfig
    devices: DevicesConfig
    placement: PlacementConfig
    memory: MemoryConfig
    radio: RadioConfig
    costs: Costs
    sources: dict[str, Source]
    """The source of every constant, by key. Design choices, such as a lane count, have none."""
