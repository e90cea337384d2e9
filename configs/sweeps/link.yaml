# How many MIPI lanes, at each resolution and in each light, with and without sampling in the sensor?
format: 1
extends: realistic
schemes: [sub+acc, solo]
sweep:
  mipi.lanes: [1, 2, 4]
  sensor.pixels, workload.frame: [960x960, 1440x1440, 2880x2880]
  # Bright, normal and dim: the same charge in 2, 5 and 10 ms.
  sensor.exposure_ms, sensor.noise.white_e_per_ms: [[2, 2500], [5, 1000], [10, 500]]
objectives: [latency_ms, parts.link.power_mw]
