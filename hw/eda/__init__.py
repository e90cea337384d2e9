"""Verilator and Yosys: finding or installing them, and running them on Verilog."""
