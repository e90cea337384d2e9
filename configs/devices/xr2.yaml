# The curves are those that `foveate calibrate` writes. The power and the roofline are assumed.
# So is the area, which is a round figure for the NPU's share of its SoC.
kind: device-profile
format: 1
name: xr2
active_mw: 2000.0
idle_mw: 20.0
power_source: assumed
area_mm2: 5.0
roofline: {gmacs_per_s: 2000.0, gbytes_per_s: 25.0, bytes_per_value: 1.0, op_overhead_us: 20.0}
networks:
  gt-vit:
    note: Fitted to SOLO Tables 1, 3 and 4
    points:
    - {pixels: 50176, latency_ms: 19.503, source: calibrated}
  saliency-96:
    note: Fitted to SOLO Tables 1, 3 and 4
    points:
    - {pixels: 4096, latency_ms: 1.9751, source: calibrated}
    - {pixels: 6400, latency_ms: 2.8272, source: calibrated}
    - {pixels: 10000, latency_ms: 4.1587, source: calibrated}
