// Any pixel is read exactly once if a sample chooses it, and else never. Each command has new samples.
localparam BITS = $bits(samples__payload) / 2;
wire [1:0] row = $anyconst, column = $anyconst;
wire [4*`CAPACITY-1:0] fresh = $anyseq;
reg [4*`CAPACITY-1:0] listed = 0;
reg [2:0] count = 0, next = 0;
reg chosen = 0, seen = 0;

wire [1:0] sample_row = listed[4*next+:2], sample_column = listed[4*next+2+:2];
wire [BITS-1:0] given_row, given_column, read_row, read_column;
assign {given_column, given_row} = samples__payload;
assign {read_column, read_row} = reads__payload >> $bits(reads__payload) - 2 * BITS;
always @* if (!rst) begin
  assume (command__payload <= `CAPACITY);
  assume (!samples__ready || given_row == sample_row && given_column == sample_column);
  assume (!samples__ready || sample_row < `HEIGHT && sample_column < `WIDTH);
end

// A sample chooses its whole block. The last block of an odd side starts early.
function covers(input [1:0] sample, input [1:0] pixel, input [2:0] side);
  reg [2:0] first;
  begin
    first = sample / `BLOCK * `BLOCK;
    if (first + `BLOCK > side) first = side - `BLOCK;
    covers = first <= pixel && pixel < first + `BLOCK;
  end
endfunction

always @(posedge clk) if (!rst) begin
  if (command__valid && command__ready) {listed, count, next, chosen, seen} <= {fresh, command__payload[2:0], 5'b0};
  if (samples__valid && samples__ready) begin
    next <= next + 1 == count ? 0 : next + 1;
    if (covers(sample_row, row, `HEIGHT) && covers(sample_column, column, `WIDTH)) chosen <= 1;
  end
  if (reads__valid && reads__ready && read_row == row && read_column == column) begin
    assert (chosen && !seen);
    seen <= 1;
  end
  if (summary__valid) assert (seen == chosen);
end
