# How many ADCs, of how many bits, for how large a sample?
format: 1
extends: realistic
schemes: [solo]
sweep:
  sensor.adc.sub_groups: [1, 2, 4, 8, 16]
  sensor.adc.bits: [6, 8, 10, 12]
  workload.sample: [64x64, 80x80, 120x120]
constraints: [latency_ms <= 60]
objectives: [latency_ms, area_mm2]
