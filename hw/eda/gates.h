// A zero-delay simulator of a flat netlist, which counts every net's toggles.
//
// gate_simulator.py writes the netlist as 32-bit words, and a class Vtop that stands in for Verilator's.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <vector>

class Gates {
  public:
    using Nets = std::vector<uint32_t>;

    explicit Gates(const char* path) : file(path, std::ios::binary) {
        values.resize(next());
        values[1] = 1;
        toggles.resize(values.size());
        highs.resize(values.size());
        order(list());
        flops = list();
        enables = list();
        taken.resize(flops.size() / 3);
        for (uint32_t count = next(); count--;) {
            Sram sram{list(), list(), list(), list(), list(), list()};
            sram.bits.resize(sram.read_data.size() << sram.read_address.size());
            srams.push_back(std::move(sram));
        }
        for (uint32_t count = next(); count--;) ports.push_back(list());
    }

    void set(size_t port, const void* bytes) {
        for (size_t bit = 0; bit < ports[port].size(); ++bit)
            values[ports[port][bit]] = static_cast<const uint8_t*>(bytes)[bit / 8] >> bit % 8 & 1;
    }

    void get(size_t port, void* bytes) const {
        auto* const octets = static_cast<uint8_t*>(bytes);
        std::fill_n(octets, (ports[port].size() + 7) / 8, 0);
        for (size_t bit = 0; bit < ports[port].size(); ++bit) octets[bit / 8] |= values[ports[port][bit]] << bit % 8;
    }

    void settle() {
        static constexpr std::array kRuns{&Gates::run<0>, &Gates::run<1>, &Gates::run<2>, &Gates::run<3>,
                                          &Gates::run<4>, &Gates::run<5>, &Gates::run<6>};
        const uint32_t* word = code.data();
        for (const auto& [inputs, count] : runs) word = (this->*kRuns[inputs])(word, count);
    }

    // The clock's rising edge.
    void tick() {
        ++cycles;
        for (const uint32_t net : enables) highs[net] += values[net];
        for (size_t at = 0; at < taken.size(); ++at)
            taken[at] = values[flops[3 * at + values[flops[3 * at + 2]]]];
        for (size_t at = 0; at < taken.size(); ++at) values[flops[3 * at]] = taken[at];
        for (Sram& sram : srams) access(sram);
    }

    void restart_counts() {
        cycles = 0;
        std::fill(toggles.begin(), toggles.end(), 0);
        std::fill(highs.begin(), highs.end(), 0);
        for (Sram& sram : srams) sram.read = sram.written = 0;
    }

    // Writes the cycles, each net's toggles and cycles high, and each SRAM's bits read and written.
    void save(const char* path) const {
        std::vector<uint64_t> words{cycles};
        words.insert(words.end(), toggles.begin(), toggles.end());
        words.insert(words.end(), highs.begin(), highs.end());
        for (const Sram& sram : srams) words.insert(words.end(), {sram.read, sram.written});
        std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(words.data()), 8 * words.size());
    }

  private:
    // A gate is its output, its number of inputs, two words of truth table, and six inputs.
    static constexpr size_t kGate = 10;

    struct Sram {
        Nets read_enable, read_address, write_enable, write_address, write_data, read_data;
        std::vector<uint8_t> bits{};
        uint64_t read = 0, written = 0;
    };

    std::ifstream file;
    std::vector<uint8_t> values, taken;
    // A flip-flop is three nets: its state, its data and its clock's enable.
    Nets toggles, highs, code, flops, enables;
    std::vector<std::pair<uint32_t, uint32_t>> runs;
    std::vector<Sram> srams;
    std::vector<Nets> ports;
    uint64_t cycles = 0;

    uint32_t next() {
        uint32_t word = 0;
        file.read(reinterpret_cast<char*>(&word), 4);
        return word;
    }

    Nets list() {
        Nets words(next());
        file.read(reinterpret_cast<char*>(words.data()), 4 * words.size());
        return words;
    }

    // Sorts the gates by their depth, and within that by their number of inputs, so that each run is one loop.
    void order(const Nets& gates) {
        Nets depth(values.size()), sorted(gates.size() / kGate);
        for (size_t passes = 0, moved = 1; moved; ++passes) {
            if (passes > sorted.size()) {
                std::fputs("the netlist has a combinational loop\n", stderr);
                std::exit(1);
            }
            moved = 0;
            for (size_t at = 0; at < gates.size(); at += kGate) {
                uint32_t deepest = 0;
                for (size_t pin = 0; pin < gates[at + 1]; ++pin) deepest = std::max(deepest, depth[gates[at + 4 + pin]]);
                moved += depth[gates[at]] != deepest + 1;
                depth[gates[at]] = deepest + 1;
            }
        }
        const auto key = [&](uint32_t gate) { return std::pair{depth[gates[gate * kGate]], gates[gate * kGate + 1]}; };
        std::iota(sorted.begin(), sorted.end(), 0);
        std::stable_sort(sorted.begin(), sorted.end(), [&](uint32_t a, uint32_t b) { return key(a) < key(b); });
        for (const uint32_t number : sorted) {
            const uint32_t* const gate = &gates[number * kGate];
            if (runs.empty() || runs.back().first != gate[1]) runs.push_back({gate[1], 0});
            ++runs.back().second;
            code.insert(code.end(), {gate[0], gate[2]});
            code.insert(code.end(), gate + (gate[1] == 6 ? 3 : 4), gate + 4 + gate[1]);
        }
    }

    template <int kInputs>
    const uint32_t* run(const uint32_t* word, uint32_t count) {
        constexpr int kHead = kInputs == 6 ? 3 : 2;
        uint8_t* const value = values.data();
        uint32_t* const counts = toggles.data();
        for (; count--; word += kHead + kInputs) {
            uint32_t row = 0;
            for (int pin = 0; pin < kInputs; ++pin) row |= value[word[kHead + pin]] << pin;
            const uint32_t net = word[0];
            const uint8_t bit = word[1 + (kInputs == 6 ? row / 32 : 0)] >> row % 32 & 1;
            counts[net] += bit ^ value[net];
            value[net] = bit;
        }
        return word;
    }

    size_t number(const Nets& nets) const {
        size_t found = 0;
        for (size_t bit = 0; bit < nets.size(); ++bit) found |= size_t{values[nets[bit]]} << bit;
        return found;
    }

    void access(Sram& sram) {
        const size_t width = sram.read_data.size(), part = width / sram.write_enable.size();
        if (values[sram.read_enable[0]]) {
            const uint8_t* const word = &sram.bits[number(sram.read_address) * width];
            for (size_t bit = 0; bit < width; ++bit) values[sram.read_data[bit]] = word[bit];
            sram.read += width;
        }
        for (size_t at = 0; at < sram.write_enable.size(); ++at) {
            if (!values[sram.write_enable[at]]) continue;
            uint8_t* const word = &sram.bits[number(sram.write_address) * width];
            for (size_t bit = at * part; bit < (at + 1) * part; ++bit) word[bit] = values[sram.write_data[bit]];
            sram.written += part;
        }
    }
};
