SOURCE = "hw/rtl/preprocessor.py"

FAULTS = [
    ("a difference keeps its sign", SOURCE, "Mux(a > b, a - b, b - a)", "a - b"),
    ("a view at α counts as changed", SOURCE, "> command.difference_limit", ">= command.difference_limit"),
    ("one lane too many is summed", SOURCE, "lane < left", "lane <= left"),
    ("one preview does not wait for the other", SOURCE, "ready.eq(self.last_preview.valid)", "ready.eq(1)"),
]
