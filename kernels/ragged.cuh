// Four ways for a thread to load and store one vector of user memory, from the fastest to the most
// general. `left` counts the bytes from the vector to the end, and may be negative. Nothing waits
// for a fetch before `value`, so several can be on their way at once.
//
// A small call runs this code once, from a cold instruction cache, where a branch costs far more
// than an access that is switched off. So only the last way has any. All but the last tell L2 that
// user data passes once, or it would push the channels out.
#ifndef SC_RAGGED_CUH
#define SC_RAGGED_CUH

#include "access.cuh"

#include <type_traits>

constexpr int warp_bytes = SC_WARP * 16;

// The aligned word that the end cuts short. Only ByBytes needs it.
struct Stub {
    uint32_t word;
};

// Whole, aligned vectors.
struct ByVectors {
    Vec vec;

    static SC_INLINE ByVectors fetch(Span span, int, Stub) { return {load_once<Vec>(span.at(0))}; }
    SC_INLINE Vec value() const { return vec; }
    static SC_INLINE void put(Span span, int, Vec value) { store_once(span.at(0), value); }
};

// Whole, aligned 32-bit words. The instructions are few, but each store writes parts of sectors.
struct ByWords {
    Vec vec;

    static SC_INLINE ByWords fetch(Span span, int left, Stub)
    {
        Vec v;
        SC_UNROLL
        for (int i = 0; i < 16; i += 4) {
            v.word[i / 4] = i < left ? load_once<uint32_t>(span.at(0) + i) : 0;
        }
        return {v};
    }

    SC_INLINE Vec value() const { return vec; }

    static SC_INLINE void put(Span span, int left, Vec value)
    {
        SC_UNROLL
        for (int i = 0; i < 16; i += 4) {
            store_if(i < left, span.at(0) + i, value.word[i / 4]);
        }
    }
};

// Any contiguous bytes, through the aligned words that hold them. The first of those starts within
// its allocation, since allocations are aligned.
struct ByBytes {
    uint32_t word[5];
    int mark; // 4 times the bytes from the first word to the end, plus those before the vector
    Stub stub;

    static SC_INLINE ByBytes fetch(Span span, int left, Stub stub)
    {
        const int shift = int(span.at(0) % 4);
        ByBytes by = {{}, (left + shift) * 4 + shift, stub};
        SC_UNROLL
        for (int i = 0; i < 5; i++) {
            by.word[i] = load_if<uint32_t>(by.has(i), span.at(0) - shift + 4 * i);
        }
        return by;
    }

    SC_INLINE bool has(int i) const { return mark >= 16 * (i + 1); }

    SC_INLINE Vec value() const
    {
        uint32_t words[5];
        SC_UNROLL
        for (int i = 0; i < 5; i++) {
            words[i] = has(i) ? word[i] : stub.word;
        }
        return vector_at(words, uint32_t(mark) % 4);
    }

    // Narrow stores are slow, and so is long code. So each thread of the warp stores the aligned
    // vector that starts within its own, and one of the bytes that this leaves at the two ends.
    static SC_INLINE void put(Span span, int left, Vec v)
    {
        const int lane = int(here(thread_index()) % SC_WARP), own = lane * 16;
        const Address run = span.at(0) - own;
        const int head = int(-run % 16), bytes = left + own < warp_bytes ? left + own : warp_bytes;
        const Vec aligned = Straddle{v, from_thread(lane + 1, v)}.value(head);
        store_if(own + head + 16 <= bytes, run + uint32_t(own + head), aligned);
        const int tail = bytes < head ? head : bytes - ((bytes - head) & 15);
        const int edge = lane < head ? lane : tail + lane - head;
        const Vec holder = from_thread(edge / 16, v);
        const uint32_t low = edge & 8 ? holder.word[2] : holder.word[0];
        const uint32_t high = edge & 8 ? holder.word[3] : holder.word[1];
        store_if(edge < bytes, run + uint32_t(edge), uint8_t(word_at(low, high, edge & 7)));
    }
};

// Whether a whole warp must `put` together, to consecutive vectors.
template <class By>
constexpr bool in_step = std::is_same_v<By, ByBytes>;

template <class By>
SC_INLINE Stub stub_before(Address end)
{
    Stub stub = {};
    SC_UNROLL
    for (uint32_t i = 0; i < 3 && std::is_same_v<By, ByBytes>; i++) {
        stub.word |= load_if<uint8_t>(i < end % 4, end - end % 4 + i) << i * 8;
    }
    return stub;
}

SC_OUTLINE Vec load_strided(Span span, int left)
{
    const Address at = span.at(0);
    if (span.grain() % 16 == 0 && left == 16)
        return load<Vec>(at);
    if (span.row % 16 == 0)
        return ByBytes::fetch(Span::flat(at), left, stub_before<ByBytes>(at + left)).value();
    Words<uint64_t> v = {};
    SC_NO_UNROLL
    for (int i = 0; i < left; i++) {
        const uint64_t byte = uint64_t(load<uint8_t>(span.at(uint32_t(i)))) << (i % 8 * 8);
        v.word[0] |= i < 8 ? byte : 0;
        v.word[1] |= i < 8 ? 0 : byte;
    }
    return bit_cast<Vec>(v);
}

// The three aligned words within a vector, and the four bytes around them.
SC_INLINE void store_between_words(Address at, Vec v)
{
    const auto head = uint32_t(-at % 4);
    SC_UNROLL
    for (uint32_t i = 0; i < 4; i++) {
        if (i < 3)
            store(at + head + 4 * i, word_at(v.word[i], v.word[i + 1], head));
        store(at + (i < head ? i : 12 + i), uint8_t((i < head ? v.word[0] : v.word[3]) >> i * 8));
    }
}

SC_OUTLINE void store_strided(Span span, int left, Vec value)
{
    const Address at = span.at(0);
    if (span.grain() % 16 == 0 && left >= 16)
        return store_once(at, value);
    if (span.row % 16 == 0 && left >= 16)
        return at % 4 ? store_between_words(at, value) : ByWords::put(Span::flat(at), left, value);
    const auto v = bit_cast<Words<uint64_t>>(value);
    SC_NO_UNROLL
    for (int i = 0; i < left && i < 16; i++) {
        store(span.at(uint32_t(i)), uint8_t((i < 8 ? v.word[0] : v.word[1]) >> (i % 8 * 8)));
    }
}

// Anything. Its fetch does wait.
struct ByRows {
    Vec vec;

    static SC_INLINE ByRows fetch(Span span, int left, Stub)
    {
        return {left > 0 ? load_strided(span, left < 16 ? left : 16) : Vec{}};
    }

    SC_INLINE Vec value() const { return vec; }
    static SC_INLINE void put(Span span, int left, Vec value) { store_strided(span, left, value); }
};

#endif
