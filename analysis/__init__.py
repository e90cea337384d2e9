"""Studies that join the networks, the hardware model and the simulator."""
