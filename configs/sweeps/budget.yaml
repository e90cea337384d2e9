# The fewest ADCs and MIPI lanes for a 2880×2880 sensor at 30 fps within a power budget, stacked or not.
format: 1
extends: realistic
workload: {frame: [2880, 2880], sample: [80, 80], fps: 30}
sensor: {pixels: [2880, 2880], pixel_um: 1.5}
schemes: [sub+acc, solo]
sweep:
  sensor.adc.sub_groups: [1, 2, 4, 8]
  sensor.adc.columns_per_adc: [1, 2, 4, 8]
  mipi.lanes: [1, 2, 4]
  sensor.stacking: [3d, 2d]
constraints:
  - max_fps >= 30
  - parts.sensor.power_mw <= 15
objectives: [sensor.adcs, mipi.lanes, latency_ms]
