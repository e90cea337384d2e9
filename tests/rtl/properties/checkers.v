// High unless an offer was withdrawn or changed before it was taken.
module steady #(parameter WIDTH = 1) (input clk, rst, valid, ready, input [WIDTH-1:0] payload, output holds);
  reg waiting = 0;
  reg [WIDTH-1:0] offered;
  always @(posedge clk) {waiting, offered} <= {!rst && valid && !ready, payload};
  assign holds = !waiting || valid && payload == offered;
endmodule

// Asserts that what leaves is what entered, in order, by following any one item.
module in_order #(parameter WIDTH = 1) (input clk, rst, enters, leaves, input [WIDTH-1:0] given, taken);
  reg [3:0] held = 0, ahead = 0;
  reg following = 0;
  reg [WIDTH-1:0] item = 0;
  wire picks = $anyseq;
  always @(posedge clk)
    if (!rst) begin
      assert (!leaves || held != 0);
      assert (held != 15);
      held <= held + enters - leaves;
      if (following && leaves) begin
        assert (ahead != 0 || taken == item);
        following <= ahead != 0;
        ahead <= ahead - 1;
      end
      if (!following && enters && picks) {following, ahead, item} <= {1'b1, held - leaves, given};
    end
endmodule
