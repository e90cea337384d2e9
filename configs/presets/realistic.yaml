# The default, and the starting point for new designs: the paper's architecture on a real link, with the costs
# that the paper leaves out, around the segmenter that makes the mask.
format: 1
extends: paper
workload: {segmenter: solonet-vit, saliency_channels: 16}
sensor:
  color: bayer
  channels: null
  overlap_transfer: true
  noise: {droop_percent_per_ms: 0.05}
mipi: {line_overhead_us: null}
uplink: {enabled: true, encoding: delta}
accelerator: {clock_mhz: 900}
isp: {enabled: true}
costs:
  sensor: {hold_nw_per_pixel: 0.2}
sources:
  accelerator.clock_mhz: {kind: measured, note: "foveate hw synth finds the RTL to meet it"}
  workload.saliency_channels: {kind: measured, note: "The shipped saliency network's width"}
  sensor.channels: {kind: published, note: "Raw Bayer data is one value a pixel"}
  sensor.noise.droop_percent_per_ms: {kind: assumed, note: "1% over a 20 ms hold"}
  mipi.line_overhead_us: {kind: published, note: "D-PHY default timing, Linux phy-core-mipi-dphy.c"}
  costs.sensor.hold_nw_per_pixel: {kind: assumed, note: "Bias of the analog buffers"}
