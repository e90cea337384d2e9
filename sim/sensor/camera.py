"""A camera: pixels, ADCs, TSVs, a bounded buffer, and a MIPI link into DRAM."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import simpy

from foveate.configs.schema import CameraSensorConfig, Costs, MipiConfig
from foveate.sim.core.timeline import Activity, HardwareUnit, Process, Timeline
from foveate.sim.links.mipi import Packet, frame_packets, values_per_pixel
from foveate.sim.sensor.adc import conversion_pj, slot_us
from foveate.sim.sensor.geometry import Geometry
from foveate.sim.sensor.read_plans import ReadPlan
from foveate.sim.soc.dram import Dram

_BURST_BYTES = 65_536
"""The receiver writes to DRAM each time it has this many bytes."""


@dataclass
class ReadStats:
    """What happened in one read of a camera. A slot is the time of one conversion."""

    name: str
    slots: int
    pixels: int
    skew_ms: float = 0.0
    """The rolling shutter's skew, from the start of the first round of conversions to that of the last.
    A global shutter has none.
    """
    stall_ms: float = 0.0
    """How long the ADCs waited for room in the buffer."""
    converted_ms: float = 0.0
    """When the last pixel was converted."""
    peak_buffer_pixels: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0


class _PixelFifo:
    """Pixels between the ADCs and the link. The ADCs stall until there is room for what they convert."""

    def __init__(self, env: simpy.Environment, capacity: float) -> None:
        self.capacity = capacity
        self.pixels = 0
        self.due_ms = 0.0
        """When the ADCs next deliver pixels and check for room. It is in the past while they are stalled."""
        self._env = env
        self._waiter: simpy.Event | None = None
        self._low, self._high = 0.0, 0.0

    def until(self, low: float, high: float) -> simpy.Event:
        """An event that fires once the count of pixels is in a range. Only one side may wait at a time."""
        self._waiter, self._low, self._high = self._env.event(), low, high
        return self._waiter

    def change(self, pixels: int, span: int) -> None:
        self.pixels += pixels
        if self._waiter is not None and self._low <= self.pixels <= self._high:
            waiter, self._waiter = self._waiter, None
            waiter.succeed(span)


def _bursts(packets: list[Packet]) -> Iterator[list[Packet]]:
    """The packets of each write to DRAM. The frame's end goes with the last line."""
    start = size_bytes = 0
    for index, packet in enumerate(packets):
        if size_bytes >= _BURST_BYTES and packet.pixels:
            yield packets[start:index]
            start, size_bytes = index, 0
        size_bytes += packet.payload_bytes
    yield packets[start:]


def _packet_train(
    packets: list[Packet], start: int, ready_pixels: int, within_us: float
) -> tuple[int, Packet]:
    """Packet `start` joined with those that follow it back to back, and the position after them.

    They end before the ADCs next look at the buffer, so one event stands for them all.
    """
    pixels, payload_bytes, wire_bytes, duration_us = packets[start]
    end = start + 1
    while end < len(packets):
        more_pixels, more_payload, more_wire, more_us = packets[end]
        if pixels + more_pixels > ready_pixels or duration_us + more_us >= within_us:
            break
        pixels += more_pixels
        payload_bytes += more_payload
        wire_bytes += more_wire
        duration_us += more_us
        end += 1
    return end, Packet(pixels, payload_bytes, wire_bytes, duration_us)


class Camera:
    """A sensor with its MIPI link into DRAM.

    With `stage`, all its time and energy count under that one stage, in place of a stage for each step.
    """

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
        self.pixels = HardwareUnit(timeline, f"{name} pixels", "sensor")
        self.adcs = HardwareUnit(timeline, f"{name} ADCs", "sensor")
        """A read holds the ADCs, and with them the analog buffers, the digital buffer and the link."""
        self.reads: list[ReadStats] = []
        self.plans: dict[str, ReadPlan] = {}
        """The plan of the latest read of each name."""
        self.reading_ms = 0.0
        self.pixel_bits = sensor.adc.bits * self.geometry.conversions_per_pixel
        self._timeline, self._dram, self._name, self._stage = timeline, dram, name, stage
        self._sensor, self._mipi, self._costs = sensor, mipi, costs

    def expose(self, pixels: int, cause: int) -> Process:
        """Exposes the frame. The span is the first row's; each later row's exposure ends as it is read."""
        exposure_ms = self._sensor.exposure_ms
        energy_pj = pixels * self._costs.sensor.exposure_nw_per_pixel * exposure_ms
        return self.pixels.work(self._stage or "exposure", "exposure", exposure_ms, energy_pj, cause)

    def read(self, name: str, plan: ReadPlan, cause: int, *, send: bool = True) -> Process:
        """Converts the plan's pixels and sends them, and ends when the last of them is in DRAM.

        Without `send`, they stay on the sensor.
        """
        env, sensor = self._timeline.env, self._sensor
        stats, start_ms = ReadStats(name, plan.slots, plan.pixels), env.now
        self.reads.append(stats)
        self.plans[name] = plan
        if send and sensor.overlap_transfer:
            buffer = _PixelFifo(env, sensor.buffer_lines * sensor.pixels[0])
            env.process(self._convert(plan, buffer, stats, cause))
        else:
            buffer = _PixelFifo(env, math.inf)
            cause = yield from self._convert(plan, buffer, stats, cause)
        if send:
            cause = yield from self._send(plan, buffer, stats, cause)
        self.reading_ms += env.now - start_ms
        return cause

    def send_result(self, name: str, bits: int, cause: int) -> Process:
        """Sends what a network on the sensor has computed, as a frame of one line, into DRAM."""
        env, size_bytes = self._timeline.env, -(-bits // 8)
        packets, start_ms = frame_packets(self._mipi, size_bytes, size_bytes, 1, 8), env.now
        yield env.timeout(sum(packet.duration_us for packet in packets) / 1e3)
        energy_pj = sum(packet.wire_bytes for packet in packets) * self._costs.link.mipi_pj_per_byte
        span = self._timeline.add(self._sending(name), start_ms, energy_pj, cause)
        return (yield from self._dram.transfer(name, size_bytes, span))

    def record_hold(self, start_ms: float, end_ms: float, cause: int) -> None:
        """Records that storage nodes kept the frame. Nothing waits for that, so it may be done afterwards."""
        holding = Activity(self._stage or "hold", "sensor", f"{self._name} analog buffers", "hold")
        power_nw = math.prod(self.geometry.frame) * self._costs.sensor.hold_nw_per_pixel
        self._timeline.add(holding, start_ms, power_nw * (end_ms - start_ms), cause, end_ms)

    def _sending(self, label: str) -> Activity:
        return Activity(self._stage or "mipi", "link", f"{self._name} MIPI", label)

    def _crossing(self) -> tuple[str, float, float]:
        """What carries a bit from an ADC to the buffer: its name, and its cost in ns and in fJ."""
        sensor, costs = self._sensor, self._costs.sensor
        if sensor.stacking == "3d":
            return "TSVs", costs.tsv_ns, costs.tsv_fj_per_bit
        half_width_mm = sensor.pixels[0] * sensor.pixel_um / 2e3
        return "wires", costs.wire_ns, costs.wire_fj_per_bit_mm * half_width_mm

    def _convert(self, plan: ReadPlan, buffer: _PixelFifo, stats: ReadStats, cause: int) -> Process:
        env, add, sensor = self._timeline.env, self._timeline.add, self._sensor
        carrier, bit_ns, bit_fj = self._crossing()
        converting = self.adcs.activity(self._stage or "readout", stats.name)
        crossing = Activity(self._stage or "tsv", "sensor", f"{self._name} {carrier}", stats.name)
        values = self.geometry.conversions_per_pixel
        costs = self._costs.sensor
        pixel_pj = values * (conversion_pj(sensor, costs) + costs.readout_pj_per_pixel)
        crossing_pj = values * sensor.adc.bits * bit_fj / 1e3
        # Each ADC has one TSV or wire, which its result crosses a bit at a time.
        slot_ms, crossing_ms = slot_us(sensor.adc) / 1e3, sensor.adc.bits * bit_ns / 1e6
        first_ms = start_ms = env.now
        for slots, left in plan.rounds:
            round_ms, is_repeat = slots * (slot_ms + crossing_ms), False
            # A round that the buffer cannot hold is run again, each time with only some of the ADCs.
            while left or not is_repeat:
                # The link takes whole lines, so a part of one may stay behind.
                pixels = int(min(left, buffer.capacity - buffer.pixels % plan.line_pixels))
                # Each ADC's latch holds one result, so only the last slot's can wait for room.
                cause = yield from self._room(buffer, pixels - pixels // slots, stats, cause)
                start_ms = env.now
                stats.stall_ms += round_ms * is_repeat
                converted_ms, buffer.due_ms = start_ms + slots * slot_ms, start_ms + round_ms
                yield env.timeout(round_ms)
                cause = add(converting, start_ms, pixels * pixel_pj, cause, converted_ms)
                cause = add(crossing, converted_ms, pixels * crossing_pj, cause)
                stats.converted_ms = env.now
                cause = yield from self._room(buffer, pixels, stats, cause)
                buffer.change(pixels, cause)
                stats.peak_buffer_pixels = max(stats.peak_buffer_pixels, buffer.pixels)
                left, is_repeat = left - pixels, True
        stats.skew_ms = start_ms - first_ms if sensor.shutter == "rolling" else 0.0
        buffer.due_ms = math.inf
        return cause

    def _room(self, buffer: _PixelFifo, pixels: int, stats: ReadStats, cause: int) -> Process:
        """Stalls the ADCs until the buffer has room for so many pixels."""
        env = self._timeline.env
        if buffer.pixels + pixels > buffer.capacity:
            blocked_ms = env.now
            cause = yield buffer.until(0, buffer.capacity - pixels)
            stats.stall_ms += env.now - blocked_ms
        return cause

    def _send(self, plan: ReadPlan, buffer: _PixelFifo, stats: ReadStats, cause: int) -> Process:
        env, add, sensor = self._timeline.env, self._timeline.add, self._sensor
        sending, byte_pj = self._sending(stats.name), self._costs.link.mipi_pj_per_byte
        packets = frame_packets(
            self._mipi, stats.pixels, plan.line_pixels, values_per_pixel(sensor), sensor.adc.bits
        )
        for burst in _bursts(packets):
            sent = burst_bytes = 0
            while sent < len(burst):
                if buffer.pixels < burst[sent].pixels:
                    cause = yield buffer.until(burst[sent].pixels, math.inf)
                start_ms = env.now
                sent, train = _packet_train(burst, sent, buffer.pixels, (buffer.due_ms - start_ms) * 1e3)
                yield env.timeout(train.duration_us / 1e3)
                cause = add(sending, start_ms, train.wire_bytes * byte_pj, cause)
                buffer.change(-train.pixels, cause)
                burst_bytes += train.payload_bytes
            stats.bytes_sent += burst_bytes
            receiving = env.process(self._receive(burst_bytes, stats, cause))
        stored: int = yield receiving
        return stored

    def _receive(self, size_bytes: int, stats: ReadStats, cause: int) -> Process:
        span = yield from self._dram.transfer(stats.name, size_bytes, cause)
        stats.bytes_received += size_bytes
        return span
