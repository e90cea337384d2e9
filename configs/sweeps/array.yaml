# How large should the systolic array and its SRAM be?
format: 1
extends: realistic
schemes: [solo]
sweep:
  accelerator.rows, accelerator.cols: {from: 8, to: 128, factor: 2}
  accelerator.activation_kib: {from: 128, to: 4096, factor: 2}
  accelerator.weight_kib: [64, 256, 1024]
objectives: [latency_ms, parts.soc.area_mm2]
