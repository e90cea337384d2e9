// An SRAM that may give any word. What holds with it holds with the real one.
module foveate_sram #(parameter WIDTH = 8, DEPTH = 2, ADDRESS_WIDTH = 1, PARTS = 1) (
    input clk, read_enable,
    input [PARTS-1:0] write_enable,
    input [ADDRESS_WIDTH-1:0] read_address, write_address,
    input [WIDTH-1:0] write_data,
    output reg [WIDTH-1:0] read_data
);
  always @(posedge clk) if (read_enable) read_data <= $anyseq;
endmodule
