UNIT = "hw/rtl/sensor/index_unit.py"
LOCATOR = "hw/rtl/sensor/locator.py"

FAULTS = [
    ("a split truncates", UNIT, "(1 << (shift - 1)) + (128 << shift)", "128 << shift"),
    (
        "a negative low product is unsigned",
        "hw/rtl/sensor/digit_lane.py",
        "value.shift_right(8)",
        "value[8:24]",
    ),
    ("the centre moves in a stall", LOCATOR, "moves = stage.valid & advance", "moves = stage.valid"),
    ("a total of 0 is divided by", LOCATOR, "stage.total <= 0", "stage.total < 0"),
    (
        "the count of columns is cut",
        UNIT,
        "    columns_left.eq(job.columns),",
        "    columns_left.eq(job.columns[:8]),",
    ),
]
