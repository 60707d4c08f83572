// Four ways for a thread to load and store one vector of user memory, from the fastest to the most
// general. `left` counts the bytes from the vector to the end, and may be negative. Nothing waits
// for a fetch before `value`, so several can be on their way at once.
//
// A small call runs this code once, from a cold instruction cache, where a branch costs far more
// than an access that is switched off. So only the last way has any.
#ifndef SC_RAGGED_CUH
#define SC_RAGGED_CUH

#include "access.cuh"

#include <type_traits>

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
            v.word[i / 4] = i < left ? load<uint32_t>(span.at(0) + i) : 0;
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

    static SC_INLINE void put_bytes(Address at, int count, uint32_t bytes)
    {
        SC_UNROLL
        for (int i = 0; i < 3; i++) {
            store_if(i < count, at + i, uint8_t(bytes >> i * 8));
        }
    }

    // Stores of less than a word are slow. So where the threads of a run have consecutive vectors,
    // each completes the last word of the one before, whose last four bytes are `before`.
    static SC_INLINE void put_in_run(Address at, int left, Vec v, uint32_t before, bool first,
                                     bool last)
    {
        const int shift = int(at % 4), held = left + shift, head = first ? -shift & 3 : 0;
        const uint32_t given[6] = {before, v.word[0], v.word[1], v.word[2], v.word[3], 0};
        const int end = last && held > 16 + shift ? 16 + shift : held;
        uint32_t tail = 0;
        put_bytes(at, left < head ? left : head, v.word[0]);
        SC_UNROLL
        for (int i = 0; i < 5; i++) {
            const uint32_t word = word_at(given[i], given[i + 1], uint32_t(4 - shift));
            if (i < 4)
                store_if(4 * i + 4 <= end && (i || !head), at - shift + 4 * i, word);
            tail = i == 0 || 4 * i <= end ? word : tail;
        }
        const bool has_tail = end > (head ? 4 : 0) && (last || end < 16);
        put_bytes(at - shift + (end & 28), has_tail ? end & 3 : 0, tail);
    }

    static SC_INLINE void put(Span span, int left, Vec v)
    {
        const uint32_t lane = here(thread_index()) % SC_WARP;
        put_in_run(span.at(0), left, v, from_thread_before(v.word[3]), lane == 0,
                   lane == SC_WARP - 1);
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

SC_OUTLINE void store_strided(Span span, int left, Vec value)
{
    const Address at = span.at(0);
    if (span.grain() % 16 == 0 && left >= 16)
        return store_once(at, value);
    if (span.row % 16 == 0)
        return ByBytes::put_in_run(at, left, value, 0, true, true);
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
