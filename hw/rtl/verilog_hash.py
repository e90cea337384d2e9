"""The hash by which a synthesis result names its hardware. As a program, it prints the default design's."""

import hashlib

from foveate.configs.load import load_config
from foveate.hw.eda.design import VerilogDesign
from foveate.hw.rtl.units import make_unit
from foveate.hw.rtl.verilog import to_design


def verilog_hash(design: VerilogDesign) -> str:
    return hashlib.sha256(design.files[f"{design.top}.v"].encode()).hexdigest()


if __name__ == "__main__":
    print(verilog_hash(to_design("accelerator", make_unit("accelerator", load_config("realistic")))))
