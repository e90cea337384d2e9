# The OmniVision OV5647 at full resolution: one line every 32.503 µs, in 10 bits, over two lanes. Only its size,
# timing and link are the real part's. It cannot sample, so `sbs` and `solo` show what it would gain if it could.
format: 1
extends: realistic-2d
workload: {frame: [2592, 1944]}
sensor:
  pixels: [2592, 1944]
  pixel_um: 1.4
  sub_array: [1, 1]
  addressing: row
  adc: {sub_groups: 1, columns_per_adc: 1, bits: 10, type: single-slope, conversion_us: 8.12575}
mipi: {lanes: 2, lane_mbps: 437.5}
sources:
  sensor.pixel_um: {kind: assumed, note: "The pitch commonly quoted for this part"}
  sensor.adc.conversion_us: {kind: calibrated, note: "To the line time in the Raspberry Pi Linux driver, ov5647.c"}
  mipi.lane_mbps: {kind: published, note: "The Raspberry Pi Linux driver, ov5647.c"}
