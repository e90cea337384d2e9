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
        places.resize(next());
        order(list());
        flops = nets();
        enables = nets();
        taken.resize(flops.size() / 3);
        for (uint32_t count = next(); count--;) {
            Sram sram{nets(), nets(), nets(), nets(), nets(), nets()};
            sram.bits.resize(sram.read_data.size() << sram.read_address.size());
            srams.push_back(std::move(sram));
        }
        for (uint32_t count = next(); count--;) ports.push_back(nets());
    }

    void set(size_t port, const void* bytes) {
        for (size_t bit = 0; bit < ports[port].size(); ++bit)
            store(ports[port][bit], static_cast<const uint8_t*>(bytes)[bit / 8] >> bit % 8 & 1);
    }

    void get(size_t port, void* bytes) const {
        auto* const octets = static_cast<uint8_t*>(bytes);
        std::fill_n(octets, (ports[port].size() + 7) / 8, 0);
        for (size_t bit = 0; bit < ports[port].size(); ++bit) octets[bit / 8] |= values[ports[port][bit]] << bit % 8;
    }

    void settle() {
        static constexpr std::array kRuns{&Gates::run<0>, &Gates::run<1>, &Gates::run<2>, &Gates::run<3>,
                                          &Gates::run<4>, &Gates::run<5>, &Gates::run<6>};
        for (const Block& block : blocks) {
            uint8_t stirred = first;
            for (const uint32_t source : block.sources) stirred |= changed[source];
            if (stirred) changed[block.place / kBlock] = (this->*kRuns[block.inputs])(block);
        }
        std::fill(changed.begin(), changed.end(), 0);
        first = false;
    }

    // The clock's rising edge.
    void tick() {
        ++cycles;
        for (const uint32_t net : enables) highs[net] += values[net];
        for (size_t at = 0; at < taken.size(); ++at)
            taken[at] = values[flops[3 * at + values[flops[3 * at + 2]]]];
        for (size_t at = 0; at < taken.size(); ++at) store(flops[3 * at], taken[at]);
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
        for (const uint32_t place : places) words.push_back(toggles[place]);
        for (const uint32_t place : places) words.push_back(highs[place]);
        for (const Sram& sram : srams) words.insert(words.end(), {sram.read, sram.written});
        std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(words.data()), 8 * words.size());
    }

  private:
    // A gate is its output, its number of inputs, two words of truth table, and six inputs.
    static constexpr size_t kGate = 10, kBlock = 64;

    // Gates of one depth and one number of inputs, whose outputs lie side by side from `place` on. A block is
    // skipped unless a net has changed in one of its `sources`, which are stretches of `kBlock` places.
    struct Block {
        uint32_t place, inputs, count, code;
        Nets sources;
    };

    struct Sram {
        Nets read_enable, read_address, write_enable, write_address, write_data, read_data;
        std::vector<uint8_t> bits{};
        uint64_t read = 0, written = 0;
    };

    std::ifstream file;
    std::vector<uint8_t> values, taken, changed;
    // A flip-flop is three nets: its state, its data and its clock's enable.
    Nets toggles, highs, code, flops, enables;
    // Where each net's value and counts are kept.
    Nets places;
    std::vector<Block> blocks;
    std::vector<Sram> srams;
    std::vector<Nets> ports;
    uint64_t cycles = 0;
    bool first = true;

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

    Nets nets() {
        Nets found = list();
        for (uint32_t& net : found) net = places[net];
        return found;
    }

    void store(uint32_t place, uint8_t bit) {
        changed[place / kBlock] |= values[place] ^ bit;
        values[place] = bit;
    }

    // Sorts the gates into blocks, by their depth and then their number of inputs.
    void order(const Nets& gates) {
        Nets depth(places.size()), sorted(gates.size() / kGate);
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
        uint32_t used = 0;
        for (size_t net = 0; net < places.size(); ++net) places[net] = depth[net] ? 0 : used++;
        for (size_t at = 0; at < sorted.size(); ++at) {
            const uint32_t* const gate = &gates[sorted[at] * kGate];
            if (!at || key(sorted[at]) != key(sorted[at - 1]) || blocks.back().count == kBlock) {
                used = (used + kBlock - 1) / kBlock * kBlock;
                blocks.push_back({used, gate[1], 0, static_cast<uint32_t>(code.size()), {}});
            }
            Nets& sources = blocks.back().sources;
            ++blocks.back().count;
            places[gate[0]] = used++;
            code.insert(code.end(), gate + 2, gate + (gate[1] == 6 ? 4 : 3));
            for (size_t pin = 0; pin < gate[1]; ++pin) {
                code.push_back(places[gate[4 + pin]]);
                const uint32_t source = code.back() / kBlock;
                if (std::find(sources.begin(), sources.end(), source) == sources.end()) sources.push_back(source);
            }
        }
        values.resize(used);
        toggles.resize(used);
        highs.resize(used);
        changed.resize(used / kBlock + 1);
        values[places[1]] = 1;
    }

    // Returns whether any of the block's outputs has changed.
    template <int kInputs>
    uint8_t run(const Block& block) {
        constexpr int kTable = kInputs == 6 ? 2 : 1;
        const uint32_t *word = &code[block.code], count = block.count;
        const uint8_t* const value = values.data();
        uint8_t bits[kBlock], moved = 0;
        for (uint32_t at = 0; at < count; ++at, word += kTable + kInputs) {
            uint32_t row = 0;
            for (int pin = 0; pin < kInputs; ++pin) row |= value[word[kTable + pin]] << pin;
            bits[at] = word[kInputs == 6 ? row / 32 : 0] >> row % 32 & 1;
        }
        uint8_t* __restrict const outputs = &values[block.place];
        uint32_t* __restrict const counts = &toggles[block.place];
        for (uint32_t at = 0; at < count; ++at) {
            counts[at] += bits[at] ^ outputs[at];
            moved |= bits[at] ^ outputs[at];
            outputs[at] = bits[at];
        }
        return moved;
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
            for (size_t bit = 0; bit < width; ++bit) store(sram.read_data[bit], word[bit]);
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
