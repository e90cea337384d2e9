kind: device-profile
format: 1
name: xr2
active_mw: 2000.0
idle_mw: 20.0
power_source: assumed
area_mm2: 0.0
roofline: {gmacs_per_s: 2000.0, gbytes_per_s: 25.0, bytes_per_value: 1.0, op_overhead_us: 20.0}
networks: {}
