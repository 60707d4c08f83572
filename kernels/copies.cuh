// A block's copies between user memory and scratch.
//
// Copies are cut into segments that one warp moves in a single trip to memory, and the block's
// warps take the segments of all copies in turn. So they stay busy whatever the number of copies.
#ifndef SC_COPIES_CUH
#define SC_COPIES_CUH

#include "access.cuh"

constexpr uint32_t segment_bytes = SC_WARP * 16 * loads_at_once;

// Scratch should stay in L2, and user data should leave it first.
enum Direction { TO_SCRATCH, FROM_SCRATCH };

struct Transfer {
    Span to, from;
    uint32_t bytes;
    Address also; // a second sink, in user memory and aligned like `to`; or 0
};

template <Direction direction, class T>
SC_INLINE T load_in(Address at)
{
    return direction == TO_SCRATCH ? load_once<T>(at) : load<T>(at);
}

// Calls store_all(sink, put), where put(address, value) is the store that suits the sink.
template <Direction direction, class StoreAll>
SC_INLINE void to_each_sink(Address to, Address also, StoreAll store_all)
{
    if (direction == TO_SCRATCH)
        store_all(to, [](Address at, auto value) { store(at, value); });
    if (direction == FROM_SCRATCH || also)
        store_all(direction == FROM_SCRATCH ? to : also,
                  [](Address at, auto value) { store_once(at, value); });
}

// One trip. The threads are rotated so that each store of the warp covers whole sectors.
template <class Grain, Direction direction>
SC_INLINE void copy_grains(Address to, Address also, Address from, uint32_t bytes)
{
    constexpr uint32_t row = SC_WARP * sizeof(Grain);
    constexpr uint32_t rows = segment_bytes / row;
    const uint32_t own = here(thread_index()) % SC_WARP * uint32_t(sizeof(Grain));
    const uint32_t second = row + own - uint32_t(to) % SC_SECTOR,
                   first = (second - row) % segment_bytes;
    const auto each_row = [=](Address base, auto access) {
        const Address rest = here(base + second);
        const auto left = int(here(bytes - second));
        if (first < bytes)
            access(0, base + first);
        SC_UNROLL
        for (uint32_t r = 1; r < rows; r++) {
            if (int((r - 1) * row) < left)
                access(r, rest + (r - 1) * row);
        }
    };
    Grain grains[rows] = {};
    each_row(from, [&](uint32_t r, Address at) { grains[r] = load_in<direction, Grain>(at); });
    to_each_sink<direction>(to, also, [&](Address sink, auto put) {
        each_row(sink, [&](uint32_t r, Address at) { put(at, grains[r]); });
    });
}

// One trip too, at any alignment: each aligned vector of the sink comes from five words. What that
// leaves at the two ends goes by bytes.
template <Direction direction>
SC_INLINE void copy_shifted(Address to, Address also, Address from, uint32_t bytes)
{
    constexpr uint32_t row = SC_WARP * 16;
    const uint32_t lane = here(thread_index()) % SC_WARP;
    const auto head = uint32_t(least(-to % 16, bytes));
    const auto tail = head + uint32_t(bytes_within(bytes, head + 4, bytes)) / 16 * 16;
    const uint32_t own = head + lane * 16, shift = (uint32_t(from) + head) % 4;
    const bool in_head = lane < head, in_tail = tail + lane < bytes;
    const Address source = here(from + own - shift);
    const uint8_t first = in_head ? load<uint8_t>(from + lane) : 0;
    const uint8_t last = in_tail ? load<uint8_t>(from + tail + lane) : 0;
    uint32_t words[loads_at_once][5] = {};
    SC_UNROLL
    for (uint32_t r = 0; r < loads_at_once; r++) {
        SC_UNROLL
        for (uint32_t i = 0; i < 5; i++) {
            if (own + r * row < tail)
                words[r][i] = load_in<direction, uint32_t>(source + r * row + 4 * i);
        }
    }
    const auto store_all = [&](Address sink, auto put) {
        const Address base = here(sink + own);
        const auto left = int(here(tail - own));
        SC_UNROLL
        for (uint32_t r = 0; r < loads_at_once; r++) {
            if (int(r * row) < left)
                put(base + r * row, vector_at(words[r], shift));
        }
        if (in_head)
            store(sink + lane, first);
        if (in_tail)
            store(sink + tail + lane, last);
    };
    to_each_sink<direction>(to, also, store_all);
}

template <class Grain>
SC_INLINE void copy_strided(Span to, Span from, uint32_t bytes)
{
    for (uint32_t at = here(thread_index()) % SC_WARP * sizeof(Grain); at < bytes;
         at += SC_WARP * sizeof(Grain))
        store(to.at(at), load<Grain>(from.at(at)));
}

SC_OUTLINE void copy_rows(Span to, Span from, uint32_t bytes)
{
    const uint64_t grain = to.grain() | from.grain() | bytes;
    if (grain % 16 == 0)
        copy_strided<Vec>(to, from, bytes);
    else if (grain % 4 == 0)
        copy_strided<uint32_t>(to, from, bytes);
    else
        copy_strided<uint8_t>(to, from, bytes);
}

// The segment of a transfer that starts at `skip`.
template <Direction direction, bool Tidy>
SC_INLINE void copy_segment(Transfer t, uint32_t skip)
{
    if (skip >= t.bytes)
        return;
    const uint32_t bytes = t.bytes - skip < segment_bytes ? t.bytes - skip : segment_bytes;
    t.to.offset += skip;
    t.from.offset += skip;
    if (!Tidy && (t.to.row || t.from.row))
        return copy_rows(t.to, t.from, bytes);
    const Address to = t.to.base + t.to.offset, from = t.from.base + t.from.offset;
    const Address also = t.also ? t.also + skip : 0;
    if (Tidy || (to | from | bytes) % 16 == 0)
        copy_grains<Vec, direction>(to, also, from, bytes);
    else if ((to | from | bytes) % 4 == 0)
        copy_grains<uint32_t, direction>(to, also, from, bytes);
    else
        copy_shifted<direction>(to, also, from, bytes);
}

// Makes the transfers describe(0) to describe(count - 1), of at most `most` bytes each, with the
// block's warps from `first_warp` on. Tidy promises whole, aligned vectors and no rows.
template <Direction direction, bool Tidy, class Describe>
SC_INLINE void copy_all(uint32_t count, uint64_t most, uint32_t first_warp, Describe describe)
{
    const uint32_t warp = here(thread_index()) / SC_WARP,
                   warps = thread_count() / SC_WARP - first_warp;
    const uint32_t segments = count * ((uint32_t(most) + segment_bytes - 1) / segment_bytes);
    if (warp < first_warp)
        return;
    SC_NO_UNROLL
    for (uint32_t i = warp - first_warp; i < segments; i += warps) {
        copy_segment<direction, Tidy>(describe(i % count), i / count * segment_bytes);
    }
}

#endif
