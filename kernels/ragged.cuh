// Three ways for a thread to load and store one vector of user memory, from the fastest to
// the most general. `left` counts the bytes from the vector to the end, and may be
// negative. Nothing waits for a fetch before `value`, so several can be on their way at once.
#ifndef SC_RAGGED_CUH
#define SC_RAGGED_CUH

#include "access.cuh"

template <class Grain>
SC_INLINE void store_grains(Address at, int left, Vec value)
{
    const auto v = bit_cast<Words<Grain>>(value);
    SC_UNROLL
    for (int i = 0; i < 16; i += sizeof(Grain)) {
        if (i < left)
            store(at + i, v.word[i / sizeof(Grain)]);
    }
}

// Whole, aligned vectors.
struct ByVectors {
    static constexpr bool strided = false;
    Vec vec;

    static SC_INLINE ByVectors fetch(Span span, int) { return {load_once<Vec>(span.at(0))}; }
    SC_INLINE Vec value() const { return vec; }
    static SC_INLINE void put(Span span, int, Vec value) { store_once(span.at(0), value); }
};

// Whole, aligned 32-bit words. The instructions are few, but each store writes parts of sectors.
struct ByWords {
    static constexpr bool strided = false;
    Vec vec;

    static SC_INLINE ByWords fetch(Span span, int left)
    {
        Vec v;
        SC_UNROLL
        for (int i = 0; i < 16; i += 4) {
            v.word[i / 4] = i < left ? load<uint32_t>(span.at(0) + i) : 0;
        }
        return {v};
    }

    SC_INLINE Vec value() const { return vec; }

    static SC_INLINE void put(Span span, int left, Vec value)
    {
        store_grains<uint32_t>(span.at(0), left, value);
    }
};

SC_OUTLINE void store_narrow(Address at, int left, Vec value)
{
    if ((uint32_t(at) | uint32_t(left)) % 4 == 0)
        store_grains<uint32_t>(at, left, value);
    else
        store_grains<uint8_t>(at, left, value);
}

SC_OUTLINE Vec load_strided(Span span, int left)
{
    Words<uint64_t> v = {};
    SC_NO_UNROLL
    for (int i = 0; i < left && i < 16; i++) {
        const uint64_t byte = uint64_t(load<uint8_t>(span.at(uint32_t(i)))) << (i % 8 * 8);
        v.word[0] |= i < 8 ? byte : 0;
        v.word[1] |= i < 8 ? 0 : byte;
    }
    return bit_cast<Vec>(v);
}

SC_OUTLINE void store_strided(Span span, int left, Vec value)
{
    if (span.grain() % 16 == 0 && left >= 16)
        return store_once(span.at(0), value);
    if (span.row % 16 == 0)
        return store_narrow(span.at(0), left, value);
    const auto v = bit_cast<Words<uint64_t>>(value);
    SC_NO_UNROLL
    for (int i = 0; i < left && i < 16; i++) {
        store(span.at(uint32_t(i)), uint8_t((i < 8 ? v.word[0] : v.word[1]) >> (i % 8 * 8)));
    }
}

// Anything, through the aligned words that hold it. Realigning whole vectors between the threads of
// a warp would save stores, but costs more than that in instructions.
struct ByBytes {
    static constexpr bool strided = true;
    uint32_t word[5], shift;

    // The first word starts within its allocation, since those are aligned.
    static SC_INLINE ByBytes fetch(Span span, int left)
    {
        if (span.row % 16) {
            const Vec v = load_strided(span, left);
            return {{v.word[0], v.word[1], v.word[2], v.word[3], 0}, 0};
        }
        if (span.row)
            left = left <= 0 ? -16 : left < 16 ? left : 16;
        ByBytes by = {{}, uint32_t(span.at(0) % 4)};
        const Address at = span.at(0) - by.shift;
        const int held = left + int(by.shift);
        uint32_t last = 0; // a word that the end cuts short
        if (!SC_LIKELY(held >= 20)) {
            SC_NO_UNROLL
            for (int i = held; i > 0 && i % 4; i--) {
                last = last << 8 | load<uint8_t>(at + uint32_t(i) - 1);
            }
        }
        SC_UNROLL
        for (int i = 0; i < 20; i += 4) {
            by.word[i / 4] = i + 4 <= held ? load<uint32_t>(at + i) : last;
        }
        return by;
    }

    SC_INLINE Vec value() const { return vector_at(word, shift); }

    static SC_INLINE void put(Span span, int left, Vec v)
    {
        if (span.row)
            return store_strided(span, left, v);
        const Address at = span.at(0);
        if (!SC_LIKELY(left >= 16))
            return left > 0 ? store_narrow(at, left, v) : void();
        const uint32_t head = -uint32_t(at) % 4; // the bytes before the first aligned word
        if (head % 2)
            store(at, uint8_t(v.word[0]));
        if (head / 2)
            store(at + head % 2, uint16_t(v.word[0] >> head % 2 * 8));
        SC_UNROLL
        for (int i = 0; i < 3; i++) {
            store(at + head + 4 * i, word_at(v.word[i], v.word[i + 1], head));
        }
        if (head == 0)
            store(at + 12, v.word[3]);
        if (head == 1 || head == 2)
            store(at + head + 12, uint16_t(v.word[3] >> head * 8));
        if (head % 2)
            store(at + 15, uint8_t(v.word[3] >> 24));
    }
};

#endif
