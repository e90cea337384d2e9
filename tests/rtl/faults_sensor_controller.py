ASSIGNER = "hw/rtl/sensor/round_assigner.py"

FAULTS = [
    ("a count is not forwarded", "hw/rtl/sensor/table.py", "Mux(collided, written, stored)", "stored"),
    ("a row of sub-arrays does not wait", ASSIGNER, "taken < earliest", "taken > earliest"),
    ("a column is read in a stall", "hw/rtl/sensor/row_sorter.py", "eq(walks & advance)", "eq(walks)"),
    ("the last slot is not counted", "hw/rtl/sensor/controller.py", "round >= rounds", "round > rounds"),
]
