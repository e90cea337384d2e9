"""A rolling-shutter camera: pixels, ADCs, TSVs, a bounded buffer, and a MIPI link into DRAM."""

import math
from dataclasses import dataclass

import simpy

from foveate.configs.schema import CameraSensorConfig, Costs, MipiConfig
from foveate.sim.adc import conversion_pj, slot_us
from foveate.sim.dram import Dram
from foveate.sim.geometry import Geometry
from foveate.sim.mipi import frame_packets, values_per_pixel
from foveate.sim.readout import ReadPlan
from foveate.sim.timeline import Activity, Process, Timeline, Unit

_BURST_BYTES = 65_536
"""The receiver writes to DRAM each time it has this much."""


@dataclass
class ReadStats:
    name: str
    slots: int
    pixels: int
    skew_ms: float = 0.0
    """From the first round's start to the last one's."""
    stall_ms: float = 0.0
    """How long the ADCs waited for room in the buffer."""
    converted_ms: float = 0.0
    """When the last pixel was converted."""
    peak_buffer_pixels: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0


class _Buffer:
    """Pixels between the ADCs and the link. What does not fit waits in the ADCs' latches, and stops them."""

    def __init__(self, env: simpy.Environment, capacity: float) -> None:
        self.capacity = capacity
        self.pixels = 0
        self._env = env
        self._waiter: simpy.Event | None = None
        self._low, self._high = 0.0, 0.0

    def until(self, low: float, high: float) -> simpy.Event:
        """Fires, with the span that caused it, once the content is in a range. One side waits at a time."""
        self._waiter, self._low, self._high = self._env.event(), low, high
        return self._waiter

    def change(self, pixels: int, span: int) -> None:
        self.pixels += pixels
        if self._waiter is not None and self._low <= self.pixels <= self._high:
            waiter, self._waiter = self._waiter, None
            waiter.succeed(span)


class Camera:
    """`stage`, if given, takes all of the camera's time and energy in place of a stage for each step."""

    def __init__(
        self,
        timeline: Timeline,
        dram: Dram,
        name: str,
        sensor: CameraSensorConfig,
        mipi: MipiConfig,
        costs: Costs,
        frame: tuple[int, int],
        stage: str | None = None,
    ) -> None:
        self.geometry = Geometry.of(sensor, frame)
        self.pixels = Unit(timeline, f"{name} pixels", "sensor")
        self.adcs = Unit(timeline, f"{name} ADCs", "sensor")
        """Whoever reads holds this, and with it the analog buffers, the digital buffer and the link."""
        self.reads: list[ReadStats] = []
        self._timeline, self._dram, self._name, self._stage = timeline, dram, name, stage
        self._sensor, self._mipi, self._costs = sensor, mipi, costs

    def expose(self, pixels: int, cause: int) -> Process:
        """The first row's exposure. Each later row's is shifted so that it ends as the row is read."""
        exposure_ms = self._sensor.exposure_ms
        energy_pj = pixels * self._costs.sensor.exposure_nw_per_pixel * exposure_ms
        return self.pixels.work(self._stage or "exposure", "exposure", exposure_ms, energy_pj, cause)

    def read(self, name: str, plan: ReadPlan, cause: int) -> Process:
        """Converts the plan's pixels and sends them. It ends when the last of them is in DRAM."""
        env, sensor = self._timeline.env, self._sensor
        stats = ReadStats(name, plan.slots, plan.pixels)
        self.reads.append(stats)
        if sensor.overlap_transfer:
            buffer = _Buffer(env, sensor.buffer_lines * self.geometry.frame[0])
            env.process(self._convert(plan, buffer, stats, cause))
        else:
            buffer = _Buffer(env, math.inf)
            cause = yield from self._convert(plan, buffer, stats, cause)
        return (yield from self._send(plan, buffer, stats, cause))

    def _crossing(self) -> tuple[str, float, float]:
        """A bit's way from an ADC to the buffer: its name, nanoseconds and femtojoules."""
        sensor, costs = self._sensor, self._costs.sensor
        if sensor.stacking == "3d":
            return "TSVs", costs.tsv_ns, costs.tsv_fj_per_bit
        half_width_mm = sensor.pixels[0] * sensor.pixel_um / 2e3
        return "wires", costs.wire_ns, costs.wire_fj_per_bit_mm * half_width_mm

    def _convert(self, plan: ReadPlan, buffer: _Buffer, stats: ReadStats, cause: int) -> Process:
        env, add, sensor = self._timeline.env, self._timeline.add, self._sensor
        way, bit_ns, bit_fj = self._crossing()
        converting = self.adcs.activity(self._stage or "readout", stats.name)
        crossing = Activity(self._stage or "tsv", "sensor", f"{self._name} {way}", stats.name)
        values = self.geometry.conversions_per_pixel
        costs = self._costs.sensor
        pixel_pj = values * (conversion_pj(sensor, costs) + costs.readout_pj_per_pixel)
        crossing_pj = values * sensor.adc.bits * bit_fj / 1e3
        # Each ADC has one TSV or wire, which its result crosses a bit at a time.
        slot_ms, crossing_ms = slot_us(sensor.adc) / 1e3, sensor.adc.bits * bit_ns / 1e6
        first_ms = start_ms = env.now
        for slots, pixels in plan.rounds:
            if buffer.pixels > buffer.capacity:
                blocked_ms = env.now
                cause = yield buffer.until(0, buffer.capacity)
                stats.stall_ms += env.now - blocked_ms
            start_ms = env.now
            yield env.timeout(slots * slot_ms)
            cause, converted_ms = add(converting, start_ms, pixels * pixel_pj, cause), env.now
            yield env.timeout(slots * crossing_ms)
            cause = add(crossing, converted_ms, pixels * crossing_pj, cause)
            buffer.change(pixels, cause)
            stats.peak_buffer_pixels = max(stats.peak_buffer_pixels, int(min(buffer.pixels, buffer.capacity)))
        stats.skew_ms, stats.converted_ms = start_ms - first_ms, env.now
        return cause

    def _send(self, plan: ReadPlan, buffer: _Buffer, stats: ReadStats, cause: int) -> Process:
        env, add, sensor = self._timeline.env, self._timeline.add, self._sensor
        sending = Activity(self._stage or "mipi", "link", f"{self._name} MIPI", stats.name)
        byte_pj = self._costs.link.mipi_pj_per_byte
        packets = frame_packets(
            self._mipi, stats.pixels, plan.line_pixels, values_per_pixel(sensor), sensor.adc.bits
        )
        burst_bytes = 0
        for pixels, payload_bytes, wire_bytes, duration_us in packets:
            if burst_bytes >= _BURST_BYTES and pixels:
                env.process(self._receive(burst_bytes, stats, cause))
                burst_bytes = 0
            if buffer.pixels < pixels:
                cause = yield buffer.until(pixels, math.inf)
            start_ms = env.now
            yield env.timeout(duration_us / 1e3)
            cause = add(sending, start_ms, wire_bytes * byte_pj, cause)
            buffer.change(-pixels, cause)
            stats.bytes_sent += payload_bytes
            burst_bytes += payload_bytes
        # As a process, so that it queues behind the bursts that were started before it.
        stored: int = yield env.process(self._receive(burst_bytes, stats, cause))
        return stored

    def _receive(self, size_bytes: int, stats: ReadStats, cause: int) -> Process:
        span = yield from self._dram.transfer(stats.name, size_bytes, cause)
        stats.bytes_received += size_bytes
        return span
