// An SRAM with one read port and one write port. Replace this model with your own macros.
//
// `read_data` follows `read_enable` by one cycle, and holds until the next read. The contents start unknown,
// and so is a read of the address that is being written: no unit depends on either.
module foveate_sram #(
    parameter WIDTH = 8,
    parameter DEPTH = 2,
    parameter ADDRESS_WIDTH = 1
) (
    input clk,
    input read_enable,
    input [ADDRESS_WIDTH-1:0] read_address,
    output reg [WIDTH-1:0] read_data,
    input write_enable,
    input [ADDRESS_WIDTH-1:0] write_address,
    input [WIDTH-1:0] write_data
);
  reg [WIDTH-1:0] words[0:DEPTH-1];

`ifdef SYNTHESIS
  wire collides = 1'b0;
`else
  // A wrong word makes a unit that relies on such a read fail its bench.
  wire collides = write_enable && write_address == read_address;
`endif

  always @(posedge clk) begin
    if (write_enable) words[write_address] <= write_data;
    if (read_enable) read_data <= words[read_address] ^ {WIDTH{collides}};
  end
endmodule
