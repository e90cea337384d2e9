SOURCE = "hw/rtl/token_selector.py"

FAULTS = [
    ("a tie with the threshold is dropped", SOURCE, ">= command.threshold", "> command.threshold"),
    ("the class token can be dropped", SOURCE, "(token == 0)", "(token == 1)"),
    ("a sum is not forwarded", SOURCE, "adding & (sums.write_address == word)", "adding & (word == 1)"),
]
