// The pipeline cannot stall at its queues, so it must never write to a full one.
(* hierconn *) wire \unit.results_queue.w_en , \unit.probabilities_queue.w_en , \unit.normalizers_queue.w_en ;
(* hierconn *) wire \unit.results_queue.w_rdy , \unit.probabilities_queue.w_rdy , \unit.normalizers_queue.w_rdy ;
always @* if (!rst) begin
  assert (!\unit.results_queue.w_en || \unit.results_queue.w_rdy );
  assert (!\unit.probabilities_queue.w_en || \unit.probabilities_queue.w_rdy );
  assert (!\unit.normalizers_queue.w_en || \unit.normalizers_queue.w_rdy );
end
