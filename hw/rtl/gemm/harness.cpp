// Runs one command on the GEMM engine, against a memory that answers in two cycles and never stalls.
//
// Usage: simulator ROWS COLS COMMAND MEMORY RESULTS
// The files are raw and little-endian. It prints the engine's own count of the array's cycles.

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
#include "verilated.h"

namespace {

constexpr uint64_t kLatency = 2;
constexpr uint64_t kPatience = 100000;  // Cycles without a request or a result.

[[noreturn]] void fail(const char* reason) {
    std::fprintf(stderr, "%s\n", reason);
    std::exit(1);
}

std::vector<char> read_file(const char* path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) fail("an input file cannot be read");
    return {std::istreambuf_iterator<char>(file), {}};
}

// A port's C++ type depends on its width, but always holds its bytes lowest first.
template <typename Port>
void set_bytes(Port& port, const char* bytes, size_t count) {
    if (count > sizeof port) fail("a value is wider than its port");
    std::memset(static_cast<void*>(&port), 0, sizeof port);
    std::memcpy(static_cast<void*>(&port), bytes, count);
}

template <typename Vector>
struct BufferPort {
    struct Read {
        uint64_t due, address;
    };
    CData &asks, &may_ask;
    IData& address;
    CData &answers, &may_answer;
    Vector& vector;
    size_t bytes;
    std::deque<Read> reads{};

    void drive(const std::vector<char>& memory, uint64_t cycle) {
        may_ask = 1;
        answers = !reads.empty() && reads.front().due <= cycle;
        if (answers) set_bytes(vector, &memory[reads.front().address], bytes);
    }

    bool sample(const std::vector<char>& memory, uint64_t cycle) {
        if (answers && may_answer) reads.pop_front();
        if (asks && address + bytes > memory.size()) fail("a read is outside the memory");
        if (asks) reads.push_back({cycle + kLatency, address});
        return asks;
    }
};

}  // namespace

#define BUFFER_PORT(name, bytes)                                                                        \
    BufferPort<std::remove_reference_t<decltype(top.name##_response___05Fpayload)>> name {             \
        top.name##_request___05Fvalid, top.name##_request___05Fready, top.name##_request___05Fpayload, \
            top.name##_response___05Fvalid, top.name##_response___05Fready,                            \
            top.name##_response___05Fpayload, bytes                                                    \
    }

int main(int argc, char** argv) {
    if (argc != 6) fail("usage: simulator ROWS COLS COMMAND MEMORY RESULTS");
    const size_t rows = std::atoi(argv[1]), cols = std::atoi(argv[2]);
    const auto command = read_file(argv[3]), memory = read_file(argv[4]);
    std::ofstream results(argv[5], std::ios::binary);

    // Verilator spells the "__" in a port's name "___05F".
    Vtop top;
    BUFFER_PORT(activation, rows);
    BUFFER_PORT(weight, std::max(rows, cols));
    BUFFER_PORT(bias, 4 * cols);
    top.rst = 1;
    for (int level : {0, 1}) {
        top.clk = level;
        top.eval();
    }
    top.rst = 0;
    top.results___05Fready = top.done___05Fready = 1;
    set_bytes(top.command___05Fpayload, command.data(), command.size());

    for (uint64_t cycle = 0, last_moved = 0; !top.done___05Fvalid; ++cycle) {
        top.command___05Fvalid = cycle == 0;
        activation.drive(memory, cycle);
        weight.drive(memory, cycle);
        bias.drive(memory, cycle);
        top.clk = 0;
        top.eval();
        bool moved = activation.sample(memory, cycle);
        moved |= weight.sample(memory, cycle);
        moved |= bias.sample(memory, cycle);
        if (top.results___05Fvalid) results.write(reinterpret_cast<const char*>(&top.results___05Fpayload), 4 * cols);
        if (moved || top.results___05Fvalid) last_moved = cycle;
        if (cycle - last_moved > kPatience) fail("the engine hung");
        top.clk = 1;
        top.eval();
    }
    top.final();
    if (!results.flush()) fail("the results cannot be written");
    std::printf("%llu\n", static_cast<unsigned long long>(top.done___05Fpayload));
}
