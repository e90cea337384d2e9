// Runs one program on the accelerator, through its registers, against a memory of fixed latency.
//
// Usage: simulator MEMORY LATENCY BEAT_COST
// MEMORY is read, and written back at the end. BEAT_COST is for 16 bytes, in 1/1024 of a cycle.
// It writes 64-bit words to "trace" (each instruction's cycle of issue and checksum),
// "reads" (two for each) and "registers".

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <iterator>
#include <vector>

#include "Vtop.h"

namespace {

constexpr uint64_t kRecord = 16, kFraction = 1024, kPage = 4096, kBase = 0x10000, kReportEvery = 1 << 18;
constexpr int kStart = 0x00, kBaseRegister = 0x0C, kPages = 0x10, kWatchdog = 0x14, kLastRegister = 0x30;

[[noreturn]] void fail(const char* reason) {
    std::fprintf(stderr, "%s\n", reason);
    std::exit(1);
}

template <typename Word>
void save(const char* path, const std::vector<Word>& words) {
    std::ofstream file(path, std::ios::binary);
    file.write(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(Word));
    if (!file.flush()) fail("a result cannot be written");
}

// The same as in hw/reference/executor.py.
uint64_t checksum(uint64_t address, uint8_t value) {
    const uint64_t mixed = (address + 1) * 0x9E3779B97F4A7C15ull;
    return (mixed ^ mixed >> 32) * (value + 1ull);
}

// A port's C++ type depends on its width, but always holds its bytes lowest first.
template <typename Port>
uint8_t* bytes_of(Port& port) {
    return reinterpret_cast<uint8_t*>(&port);
}

struct Burst {
    uint64_t due, address, beats, size;
};

// Beats that follow one another are a cost apart, and fractions of a cycle add up.
struct Pace {
    uint64_t cost, next = 0;
    bool allows(uint64_t cycle) const { return cycle * kFraction >= next; }
    void take(uint64_t cycle, uint64_t size) {
        if (cycle * kFraction >= next + kFraction) next = cycle * kFraction;
        next += std::max(kFraction, cost * size / kRecord);
    }
};

struct Bench {
    Vtop top;
    std::vector<uint8_t> memory;
    uint64_t latency, cycle = 0, started = 0;
    Pace reading, writing;
    std::deque<Burst> to_read, to_write;
    std::deque<uint64_t> answers;
    std::vector<uint64_t> trace, reads;
    size_t launched = 0;
    bool asking = false;
    static constexpr uint64_t kBus = sizeof(top.m_axi_rdata);

    Bench(std::vector<uint8_t> contents, uint64_t latency, uint64_t cost)
        : memory(std::move(contents)), latency(latency), reading{cost}, writing{cost} {}

    Burst accepted(uint64_t address, uint64_t length, uint64_t size) {
        const uint64_t end = address + (length + 1) * size;
        if (address < kBase || end > kBase + memory.size()) fail("a burst is outside the memory");
        if (address / kPage != (end - 1) / kPage) fail("a burst crosses a page");
        return {cycle + latency + 1, address - kBase, length + 1, size};
    }

    static bool advance(std::deque<Burst>& bursts) {
        bursts.front().address += bursts.front().size;
        if (--bursts.front().beats) return false;
        bursts.pop_front();
        return true;
    }

    void drive() {
        top.m_axi_rvalid = !to_read.empty() && to_read.front().due <= cycle && reading.allows(cycle);
        if (top.m_axi_rvalid) {
            const Burst& burst = to_read.front();
            std::memcpy(bytes_of(top.m_axi_rdata) + burst.address % kBus, &memory[burst.address], burst.size);
            top.m_axi_rlast = to_read.front().beats == 1;
        }
        top.m_axi_wready = !to_write.empty() && writing.allows(cycle);
        top.m_axi_bvalid = !answers.empty() && answers.front() <= cycle;
    }

    void sample_memory() {
        if (top.m_axi_rvalid && top.m_axi_rready) {
            reading.take(cycle, to_read.front().size);
            advance(to_read);
        }
        if (top.m_axi_wvalid && top.m_axi_wready) {
            for (uint64_t lane = 0, at = to_write.front().address; lane < kBus; ++lane, ++at) {
                if (top.m_axi_wstrb >> lane & 1) trace.back() += checksum(at, memory[at] = bytes_of(top.m_axi_wdata)[lane]);
            }
            writing.take(cycle, kBus);
            if (advance(to_write) != top.m_axi_wlast) fail("a burst's last beat is marked wrongly");
            if (top.m_axi_wlast) answers.push_back(cycle + latency + 1);
        }
        if (top.m_axi_bvalid && top.m_axi_bready) answers.pop_front();
        // A transfer asks for its bursts in consecutive cycles, and starts its own count of fractions.
        if (!asking && (top.m_axi_arvalid || top.m_axi_awvalid)) reading.next = writing.next = 0;
        asking = top.m_axi_arvalid || top.m_axi_awvalid;
        if (top.m_axi_arvalid) to_read.push_back(accepted(top.m_axi_araddr, top.m_axi_arlen, 1 << top.m_axi_arsize));
        if (top.m_axi_awvalid) to_write.push_back(accepted(top.m_axi_awaddr, top.m_axi_awlen, 1 << top.m_axi_awsize));
    }

    void sample_trace() {
        if (top.trace_issued) trace.insert(trace.end(), {cycle - started, 0});
#ifdef GATE_LEVEL
        // The first operands' loads would lower the activity of a short program.
        if (top.trace_launched && !launched) top.gates.restart_counts();
#endif
        if (top.trace_launched) launched = trace.size() - 1;
        for (int at = 0; top.trace_load_valid && at < top.trace_load_size; ++at)
            trace.back() += checksum(top.trace_load_address + at, bytes_of(top.trace_load_bytes)[at]);
        for (int at = 0; top.trace_result_valid && at < top.trace_result_size; ++at)
            trace[launched] += checksum(top.trace_result_address + at, bytes_of(top.trace_result_bytes)[at]);
        // Verilator spells the "__" in a port's name "___05F".
        if (top.reads___05Fvalid) {
            reads.insert(reads.end(), {0, 0});
            std::memcpy(&reads[reads.size() - 2], bytes_of(top.reads___05Fpayload), sizeof top.reads___05Fpayload);
        }
    }

    // One cycle. It returns the value that `output` has before the clock's edge.
    template <typename Port>
    Port step(const Port& output) {
        drive();
        top.clk = 0;
        top.eval();
        const Port before = output;
        if (!top.rst) {
            sample_memory();
            sample_trace();
        }
        top.clk = 1;
        top.eval();
        if (++cycle % kReportEvery == 0) {
            std::printf("%llu\n", static_cast<unsigned long long>(cycle));
            std::fflush(stdout);
        }
        return before;
    }

    void write(int offset, uint32_t value) {
        top.s_axil_awaddr = offset;
        top.s_axil_wdata = value;
        top.s_axil_awvalid = top.s_axil_wvalid = 1;
        while (!step(top.s_axil_awready)) continue;
        top.s_axil_awvalid = top.s_axil_wvalid = 0;
        if (step(top.s_axil_bresp)) fail("a register refused a write");
    }

    uint32_t read(int offset) {
        top.s_axil_araddr = offset;
        top.s_axil_arvalid = 1;
        while (!step(top.s_axil_arready)) continue;
        top.s_axil_arvalid = 0;
        return step(top.s_axil_rdata);
    }
};

}  // namespace

int main(int argc, char** argv) {
    if (argc != 4) fail("usage: simulator MEMORY LATENCY BEAT_COST");
    std::ifstream file(argv[1], std::ios::binary);
    if (!file) fail("the memory cannot be read");
    Bench bench({std::istreambuf_iterator<char>(file), {}}, std::atoll(argv[2]), std::atoll(argv[3]));
    Vtop& top = bench.top;
    top.m_axi_arready = top.m_axi_awready = top.s_axil_bready = top.s_axil_rready = top.reads___05Fready = 1;
    top.s_axil_wstrb = 0xF;
    top.rst = 1;
    bench.step(top.irq);
    top.rst = 0;
    bench.write(kBaseRegister, kBase);
    bench.write(kPages, bench.memory.size() / kPage);
    bench.write(kWatchdog, bench.read(kWatchdog) + bench.latency + bench.reading.cost * Bench::kBus / kRecord / kFraction);
    bench.write(kStart, 1);
    bench.started = bench.cycle;
    while (!bench.step(top.irq)) continue;

    std::vector<uint64_t> registers;
    for (int offset = 0; offset <= kLastRegister; offset += 4) registers.push_back(bench.read(offset));
    top.final();
    save(argv[1], bench.memory);
    save("trace", bench.trace);
    save("reads", bench.reads);
    save("registers", registers);
}
