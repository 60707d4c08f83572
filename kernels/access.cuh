// Loads and stores of user memory, which may have any alignment and length. None of them writes a
// byte outside its range.
#ifndef SC_ACCESS_CUH
#define SC_ACCESS_CUH

#include "primitives.cuh"

constexpr uint32_t loads_at_once = SC_THREAD_BYTES / sizeof(Vec);

SC_INLINE uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

// How many of `most` bytes from `offset` lie within `total`.
SC_INLINE uint64_t bytes_within(uint64_t total, uint64_t offset, uint64_t most)
{
    return offset < total ? least(total - offset, most) : 0;
}

SC_OUTLINE Unit load_unit_bytes(Address at, uint32_t bytes)
{
    Unit unit = {};
    SC_UNROLL
    for (uint32_t i = 0; i < SC_UNIT; i++) {
        if (i < bytes)
            unit.word[i / 4] |= uint32_t(load<uint8_t>(at + i)) << (i % 4 * 8);
    }
    return unit;
}

SC_OUTLINE void store_unit_bytes(Address at, uint32_t bytes, Unit unit)
{
    SC_UNROLL
    for (uint32_t i = 0; i < SC_UNIT; i++) {
        if (i < bytes)
            store(at + i, uint8_t(unit.word[i / 4] >> (i % 4 * 8)));
    }
}

// One element, padded with zeros. nvcc 13.0 never finishes a fold with inlined loads of bytes.
template <class T>
SC_INLINE Unit load_element(Address at)
{
    if (sizeof(T) == 1 || at % sizeof(T))
        return load_unit_bytes(at, sizeof(T));
    return bit_cast<Unit>(uint64_t(load<T>(at)));
}

template <class T>
SC_INLINE void store_element(Address at, Unit unit)
{
    if (at % sizeof(T))
        store_unit_bytes(at, sizeof(T), unit);
    else
        store(at, T(bit_cast<uint64_t>(unit)));
}

// The word that starts `shift` bytes into the pair, padded with zeros.
SC_INLINE uint32_t word_at(uint32_t low, uint32_t high, uint32_t shift)
{
    return uint32_t((uint64_t(high) << 32 | low) >> shift * 8);
}

SC_INLINE Vec vector_at(const uint32_t (&words)[5], uint32_t shift)
{
    Vec v;
    SC_UNROLL
    for (int i = 0; i < 4; i++) {
        v.word[i] = word_at(words[i], words[i + 1], shift);
    }
    return v;
}

// Sixteen bytes from any address, as the two aligned vectors that hold them. The higher one must
// end within the buffer. The lower one starts within its allocation, since those are aligned.
struct Straddle {
    Vec low, high;

    static SC_INLINE Straddle fetch(Address at)
    {
        const Address low = at & ~Address(15);
        return {load<Vec>(low), load<Vec>(at == low ? low : low + 16)};
    }

    SC_INLINE Vec value(Address at) const
    {
        const uint32_t all[8] = {low.word[0],  low.word[1],  low.word[2],  low.word[3],
                                 high.word[0], high.word[1], high.word[2], high.word[3]};
        uint32_t six[6], five[5];
        SC_UNROLL
        for (int i = 0; i < 6; i++) {
            six[i] = at & 8 ? all[i + 2] : all[i];
        }
        SC_UNROLL
        for (int i = 0; i < 5; i++) {
            five[i] = at & 4 ? six[i + 1] : six[i];
        }
        return vector_at(five, at % 4);
    }
};

// One rank's part of an sc_view, from some offset on.
struct Span {
    Address base;
    uint64_t offset, row, pitch;

    static SC_INLINE Span flat(Address at) { return {at, 0, 0, 0}; }

    template <bool Strided>
    static SC_INLINE Span of(const sc_view &view, uint32_t part, uint64_t offset)
    {
        return {view.base + part * view.part_stride, offset, Strided ? view.row : 0, view.pitch};
    }

    SC_INLINE Address at(uint64_t i) const
    {
        i += offset;
        return row ? base + i / row * pitch + i % row : base + i;
    }

    // A multiple of a power of two, if runs of that many bytes are aligned and stay in one row.
    SC_INLINE uint64_t grain() const { return base | offset | row | pitch; }
};

#endif
