# Generated faults that change no result, no handshake rule and no documented duration, each with the reason.
? 'gemm/accumulators.py: with m.If(adding & (addend.tag.last_k | (partial.write_address == row))): [a & b → b,
  pick 779584699]'
: The register is also loaded in idle cycles, but it is read only in the cycle after an addition.
'gemm/accumulators.py: partial.read_enable.eq(self.sums.valid & ~arriving.tag.first_k), [a & b → b, pick 2024877830]': The
  SRAM is also read in idle cycles, and nothing uses that word.
'sfu/unit.py: fits = (Cat(offered.operator) < len(VectorOp)) & (offered.columns <= MAX_ROW) [a & b → a, pick 3069610411]': The
  fault is in the copy that starts the walker. The walker of a refused command never advances, and the next command
  starts it anew.
'sensor/locator.py: saturates = stage.over | (stage.raised < 0) [a < b → a <= b, pick 413044964]': Saturating
  replaces the value with 0, which it already is.
? 'sensor/round_assigner.py: asked = self._find_adc(known.only_if(last_rows.read_data != known.row)) [a != b →
  1, pick 16573519]'
: The fault is in the copy that enables the stage's data registers. They take a repeated pixel, but its valid
  bit stays low.
'top/operands.py: first.places.ready.eq(found & request.ready), [a & b → a, pick 1877693458]': The SFU takes a
  gathered vector in every cycle, since its other inputs come earlier and its outputs never wait.
'top/buffer.py: m.d.sync += [self.outside.eq(Cat(outside).any()), self.refused.eq(refused)] [| b → ! b, pick 576087146]': This
  is the activation buffer, in which a later assignment overrides this one.
'top/walker.py: place.last.eq(edge & last_row & (block == 0)), [a & b → a, pick 2097717300]': This is the row
  table's walker, whose block is always 0.
'top/arithmetic.py: (engine, "weight", self.stationary, ~by_channel & gemm.from_activations), [a & b → b, pick 3499775572]': It
  joins the GEMM engine to the port during a depthwise job, when that engine asks for nothing.
? 'top/buffer.py: m.d.comb += place.used.eq((way - first)[: len(first)].shift_left(word_bits) < reach) [a < b
  → a <= b, pick 2357786238]'
: A result claims one more SRAM of its own bank, with no byte enabled. No load may use that bank meanwhile.
? 'top/sequencer.py: | ((is_transfer | is_a(instruction, *isa.SIZED)) & ((rows == 0) | (columns == 0))) [a | b
  → b, pick 418884334]'
: This copy drives only combinational signals, and the branch of a transfer, which it then takes, sets none.
'top/buffer.py: free.insert(0, wire(m, f"free_{stage.name}", free[0] | ~stage)) [a | b → a, pick 4262910807]': The
  weight buffer keeps a bubble in its first stage, and only while the engine refuses the three responses ahead
  of it. The operators' durations still equal the model's.
