kind: device-profile
format: 1
name: jetson-orin-nx
active_mw: 10000.0
idle_mw: 200.0
power_source: assumed
area_mm2: 0.0
roofline: {gmacs_per_s: 2000.0, gbytes_per_s: 60.0, bytes_per_value: 2.0, op_overhead_us: 20.0}
networks: {}
