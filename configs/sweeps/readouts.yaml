# Every readout in bright and dim light, with no GPU. Give it labelled photos for their accuracy:
#   foveate sweep readouts --annotations val.json --images val --instances 300
format: 1
extends: realistic
workload: {tracker: pupil-net, fps: 30, sampler: {saliency: trained}}
sensor: {pixels: [960, 960]}
placement: {segmentation: acc, early_gaze: true}
schemes: [fr+acc, sub+acc, solo, bin+acc, roi+acc, gaze+acc]
sweep:
  sensor.noise.white_e_per_ms: [1000, 4]     # a white pixel collects 5,000 electrons, or 20
objectives: [latency_ms, energy_mj]
