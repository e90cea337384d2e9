// A beat enters only a place that was reserved while there was room.
reg [3:0] reserved = 0;
always @(posedge clk) if (!rst) reserved <= reserved + reserve - inputs__valid;
always @* if (!rst) assume ((!reserve || has_room) && (!inputs__valid || reserved != 0));
in_order #($bits(inputs__payload)) order (
    clk, rst, inputs__valid, outputs__valid && outputs__ready, inputs__payload, outputs__payload);
