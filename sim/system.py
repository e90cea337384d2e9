"""The SoC and its cameras, and one frame's way through them."""

import simpy

from foveate.configs.schema import Config, ProcessorName
from foveate.sim.camera import Camera
from foveate.sim.dram import ACCESS_BYTES, Dram
from foveate.sim.processors import Accelerator, Processor, ProfiledProcessor
from foveate.sim.readout import ReadPlan, full_plan, preview_plan, sparse_plan
from foveate.sim.schemes import Scheme
from foveate.sim.timeline import PJ_PER_MW_MS, START, Activity, Process, Span, Timeline, Unit, latest
from foveate.sim.uplink import uplink_bits
from foveate.sim.workload import Task, Workload

_HOLDING = Activity("hold", "sensor", "Sensor analog buffers", "hold")


class System:
    """The hardware of one scheme. Frames that run at once contend for its units."""

    def __init__(self, config: Config, scheme: Scheme) -> None:
        self.config, self.scheme = config, scheme
        self.env = simpy.Environment()
        self.timeline = timeline = Timeline(self.env)
        self.dram = Dram(timeline, config.dram)
        eye, costs = config.eye_camera, config.costs
        self.camera = Camera(
            timeline, self.dram, "Sensor", config.sensor, config.mipi, costs, config.workload.frame
        )
        self.eye = Camera(
            timeline, self.dram, "Eye", eye.sensor, eye.mipi, costs, eye.sensor.pixels, "eye_camera"
        )
        self.uplink = Unit(timeline, "Uplink", "link")
        self.isp = Unit(timeline, "ISP", "soc")
        self.display = Unit(timeline, "Display", "soc")
        self._placement = scheme.tasks(config.placement)
        self.processors = {name: self._processor(name) for name in dict.fromkeys(self._placement.values())}
        self.hold_ms = 0.0
        """The longest that a frame has waited in the analog buffers."""

    @property
    def units(self) -> list[Unit]:
        cameras = [self.camera.pixels, self.camera.adcs, self.eye.pixels, self.eye.adcs]
        return [*cameras, self.uplink, self.dram, self.isp, *self.processors.values(), self.display]

    def _processor(self, name: ProcessorName) -> Processor:
        if name == "acc":
            return Accelerator(self.timeline, self.dram, self.config)
        return ProfiledProcessor(self.timeline, name, getattr(self.config.devices, name))

    def frame(self, workload: Workload) -> Process:
        """From the start of the exposure to the display."""
        scene = self.env.event()
        gaze = self.env.process(self._track_gaze(workload, scene))
        sense = self._sample_in_sensor if self.scheme.sampling == "sensor" else self._read_whole
        cause = yield from sense(workload, scene, gaze)
        task: Task = "segment_frame" if self.scheme.sampling == "none" else "segment_sample"
        cause = yield from self._run(task, "segmentation", workload, cause)
        display = self.config.display
        energy_pj = display.power_mw * display.latency_ms * PJ_PER_MW_MS
        return (yield from self.display.work("display", "display", display.latency_ms, energy_pj, cause))

    def _run(self, task: Task, stage: str, workload: Workload, cause: int) -> Process:
        return self.processors[self._placement[task]].run(stage, workload.graphs[task], cause)

    def _track_gaze(self, workload: Workload, scene: simpy.Event) -> Process:
        """`scene` fires when the outer camera's first image is in."""
        plan = full_plan(self.eye.geometry)
        cause = yield from self.eye.expose(plan.pixels, START)
        cause = yield from self.eye.adcs.acquire(cause)
        cause = yield from self.eye.read("eye image", plan, cause)
        self.eye.adcs.release(cause)
        if not self.config.placement.early_gaze:
            cause = latest(cause, (yield scene))
        return (yield from self._run("gaze", "esnet", workload, cause))

    @property
    def _exposed_pixels(self) -> int:
        width, height = self.config.workload.frame
        return (
            width * height * (self.camera.geometry.step**2 if self.config.sensor.frame_mode == "bin" else 1)
        )

    def _expose(self, cause: int) -> Process:
        """Exposes, and takes the ADCs for the read that follows."""
        cause = yield from self.camera.expose(self._exposed_pixels, cause)
        return (yield from self.camera.adcs.acquire(cause))

    def _develop(self, name: str, plan: ReadPlan, cause: int) -> Process:
        isp = self.config.isp
        if isp.enabled and self.config.sensor.color == "bayer":
            duration_ms = plan.pixels / isp.mpixels_per_s / 1e3
            cause = yield from self.isp.work("isp", name, duration_ms, plan.pixels * isp.pj_per_pixel, cause)
        return cause

    def _gather(self, name: str, cause: int) -> Process:
        width, height = self.config.workload.sample
        return self.dram.transfer(name, width * height * ACCESS_BYTES, cause)

    def _read_whole(self, workload: Workload, scene: simpy.Event, gaze: simpy.Event) -> Process:
        plan = full_plan(self.camera.geometry)
        cause = yield from self._expose(START)
        cause = yield from self.camera.read("frame", plan, cause)
        self.camera.adcs.release(cause)
        cause = yield from self._develop("frame", plan, cause)
        if self.scheme.sampling == "memory":
            cause = yield from self._gather("preview", cause)
        scene.succeed(cause)
        cause = latest(cause, (yield gaze))
        if self.scheme.sampling == "memory":
            cause = yield from self._run("saliency", "esnet", workload, cause)
            cause = yield from self._gather("samples", cause)
        return cause

    def _sample_in_sensor(self, workload: Workload, scene: simpy.Event, gaze: simpy.Event) -> Process:
        camera, sensor = self.camera, self.config.sensor
        holds = sensor.second_read == "hold"
        preview = preview_plan(camera.geometry, self.config.workload.sample, sensor.stagger_preview)
        exposed = yield from self._expose(START)
        exposed_ms = self.env.now
        cause = yield from camera.read("preview", preview, exposed)
        if not holds:
            camera.adcs.release(cause)
        cause = yield from self._develop("preview", preview, cause)
        scene.succeed(cause)
        cause = yield from self._run("saliency", "esnet", workload, latest(cause, (yield gaze)))
        cause = yield from self._send_map(workload, cause)
        if not holds:
            cause = yield from self._expose(cause)
        samples = sparse_plan(camera.geometry, workload.index_map)
        cause = yield from camera.read("samples", samples, cause)
        if holds:
            self._record_hold(exposed_ms, exposed)
        camera.adcs.release(cause)
        return (yield from self._develop("samples", samples, cause))

    def _send_map(self, workload: Workload, cause: int) -> Process:
        uplink = self.config.uplink
        if uplink.enabled:
            bits = uplink_bits(workload.index_map, self.config.sensor.pixels, uplink.encoding)
            energy_pj = bits * self.config.costs.link.uplink_pj_per_bit
            cause = yield from self.uplink.work(
                "uplink", "index map", bits / uplink.rate_mbps / 1e3, energy_pj, cause
            )
        return cause

    def _record_hold(self, exposed_ms: float, exposed: int) -> None:
        end_ms = self.camera.reads[-1].converted_ms
        self.hold_ms = max(self.hold_ms, end_ms - exposed_ms)
        width, height = self.config.workload.frame
        energy_pj = width * height * self.config.costs.sensor.hold_nw_per_pixel * (end_ms - exposed_ms)
        # Nothing waits for this span, so it may be recorded after its end.
        self.timeline.spans.append(Span(_HOLDING, exposed_ms, end_ms, energy_pj, exposed))
