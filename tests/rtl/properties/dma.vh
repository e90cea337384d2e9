// The sequencer starts a transfer of at least a byte when the last has ended, and holds it until its end.
reg [$bits({transfer, base, pages})-1:0] settings;
always @(posedge clk) settings <= {transfer, base, pages};
always @* if (!rst) begin
  assume (!(start && busy));
  assume (!start || transfer[`SIZE] != 0);
  assume (!busy || settings == {transfer, base, pages});
end

// No burst crosses a page. The first assertion is what the induction needs.
(* hierconn *) wire [`CHUNK_BITS-1:0] \unit.bursts.chunks__payload ;
(* hierconn *) wire \unit.bursts.walking ;
always @* if (!rst) begin
  assert (!\unit.bursts.walking || \unit.bursts.chunks__payload [`CHUNK_SIZE] != 0 && transfer[`SIZE] != 0);
  assert (!bus__arvalid || bus__araddr[11:0] + (bus__arlen + 1 << bus__arsize) <= 4096);
  assert (!bus__awvalid || bus__awaddr[11:0] + (bus__awlen + 1 << bus__awsize) <= 4096);
end
