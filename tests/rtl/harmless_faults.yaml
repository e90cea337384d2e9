# Generated faults that change no result, no handshake rule and no documented duration, each with the reason.
'gemm/activation_fetcher.py: free = ~reader.reads.valid | reader.reads.ready [a | b → b]': An empty stage fills
  one cycle later, and only while a buffer makes the reader wait. No duration is promised then.
'gemm/accumulators.py: with m.If(adding & (addend.tag.last_k | (partial.write_address == row))): [a & b → b]': The
  register is also loaded in idle cycles, but it is read only in the cycle after an addition.
'gemm/accumulators.py: partial.read_enable.eq(self.sums.valid & ~arriving.tag.first_k), [a & b → b]': The SRAM
  is also read in idle cycles, and nothing uses that word.
'sfu/unit.py: fits = (Cat(offered.operator) < len(VectorOp)) & (offered.columns <= MAX_ROW) [a & b → a]': The
  fault is in the copy that starts the walker. The walker of a refused command never advances, and the next command
  starts it anew.
'sensor/locator.py: saturates = stage.over | (stage.raised < 0) [a < b → a <= b]': Saturating replaces the value
  with 0, which it already is.
'sensor/round_assigner.py: asked = self._find_adc(known.only_if(last_rows.read_data != known.row)) [a != b → 1]': The
  fault is in the copy that enables the stage's data registers. They take a repeated pixel, but its valid bit
  stays low.
