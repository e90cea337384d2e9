// Each request has exactly one response, in the next cycle, and no request is taken while one waits.
reg owes_write = 0, owes_read = 0;
wire writes = bus__awvalid && bus__awready, reads = bus__arvalid && bus__arready;
always @(posedge clk) if (!rst) begin
  assert (writes == (bus__wvalid && bus__wready));
  assert ({bus__bvalid, bus__rvalid} == {owes_write, owes_read});
  assert (!(writes && owes_write) && !(reads && owes_read));
  owes_write <= writes || owes_write && !bus__bready;
  owes_read <= reads || owes_read && !bus__rready;
end
