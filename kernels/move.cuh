// What moves. `combine` reduces several sources in order and writes the result to several sinks.
// It knows nothing of how ranks meet.
#ifndef SC_MOVE_CUH
#define SC_MOVE_CUH

#include "ragged.cuh"
#include "reducers.cuh"

// The threads that share one transfer.
struct Crew {
    uint32_t index, size;

    static SC_INLINE Crew block() { return {thread_index(), thread_count()}; }

    // The `blocks` blocks among which this one is number `block`. Their warps take turns, so that
    // a last, partial round of the crew does not fall on a few SMs.
    static SC_INLINE Crew of_blocks(uint32_t block, uint32_t blocks)
    {
        const uint32_t warp = thread_index() / SC_WARP * blocks + block;
        return {warp * SC_WARP + thread_index() % SC_WARP, blocks * thread_count()};
    }
};

// `count` addresses, the i-th of which is at(i).
template <class At>
struct Ends {
    uint32_t count;
    At at;

    // Not 0 unless every address is 16-byte aligned after `skip` bytes.
    SC_INLINE uint32_t misalignment(uint32_t skip) const
    {
        uint32_t bits = 0;
        SC_NO_UNROLL
        for (uint32_t i = 0; i < count; i++) {
            bits |= uint32_t(at(i)) + skip;
        }
        return bits % 16;
    }
};

template <class At>
SC_INLINE Ends<At> ends(uint32_t count, At at)
{
    return {count, at};
}

// Reduces Depth values. locate(s) is where source s starts, fetch(address, s, d) loads from it,
// and use(s, d, fetched) is the value.
//
// The loads of Batch sources should all be issued before the first is used. The compiler keeps to
// that only if nothing but loads stands between them, so the addresses are found first.
template <uint32_t Batch, class R, class Value, int Depth, class Locate, class Fetch, class Use>
SC_INLINE void fold(R reducer, uint32_t sources, Locate locate, Fetch fetch, Use use,
                    Value (&result)[Depth])
{
    Accumulator<R, Value> total[Depth];
    SC_UNROLL
    for (auto &t : total) {
        t.start(reducer);
    }
    SC_NO_UNROLL
    for (uint32_t first = 0; first < sources; first += Batch) {
        Address from[Batch];
        decltype(fetch(0, 0, 0)) raw[Batch][Depth] = {};
        SC_UNROLL
        for (uint32_t s = 0; s < Batch; s++) {
            from[s] = here(locate(first + s < sources ? first + s : first));
        }
        SC_UNROLL
        for (uint32_t s = 0; s < Batch; s++) {
            SC_UNROLL
            for (int d = 0; d < Depth; d++) {
                if (s == 0 || first + s < sources)
                    raw[s][d] = fetch(from[s], first + s, d);
            }
        }
        SC_UNROLL
        for (uint32_t s = 0; s < Batch; s++) {
            SC_UNROLL
            for (int d = 0; d < Depth; d++) {
                if (s == 0 || first + s < sources)
                    total[d].add(reducer, use(first + s, d, raw[s][d]));
            }
        }
    }
    SC_UNROLL
    for (int d = 0; d < Depth; d++) {
        result[d] = total[d].finish(reducer);
    }
}

enum Alignment { UNKNOWN, OF_SOURCES, OF_ALL };

// The vectors from `begin` to `end`. Unless the sources are aligned, see Straddle for what else is
// read.
template <Alignment Known, uint32_t Batch, class R, class Sources, class Sinks>
SC_INLINE void combine_vectors(R reducer, Crew crew, Sources from, Sinks to, uint64_t begin,
                               uint64_t end)
{
    constexpr bool aligned = Known != UNKNOWN;
    constexpr int depth = loads_at_once / (aligned ? 1 : 2) / Batch;
    const uint32_t step = crew.size * 16;
    // A misaligned sink takes a whole warp, whose threads then go as far as its first one.
    const uint32_t ahead = Known == OF_ALL ? 0 : crew.index % SC_WARP * 16;
    SC_NO_UNROLL
    for (uint64_t at = begin + crew.index * 16; at < end + ahead; at += uint64_t(depth) * step) {
        const auto left = uint32_t(least(end + ahead - at, INT32_MAX));
        const auto within = [=](int d) {
            return (Known == OF_ALL && d == 0) || d * step + ahead < left;
        };
        const auto locate = [&](uint32_t s) { return from.at(s) + at; };
        const auto fetch = [&](Address first, uint32_t, int d) {
            const Address source = first + d * step;
            if constexpr (!aligned)
                return within(d) ? Straddle::fetch(source) : Straddle{};
            else
                return within(d) ? load<Vec>(source) : Vec{};
        };
        const auto use = [&]([[maybe_unused]] uint32_t s, int, auto raw) {
            if constexpr (aligned)
                return raw;
            else
                return raw.value(from.at(s) + at);
        };
        Vec result[depth];
        fold<Batch>(reducer, Batch < 4 ? Batch : from.count, locate, fetch, use, result);
        SC_NO_UNROLL
        for (uint32_t s = 0; s < to.count; s++) {
            const Address sink = to.at(s) + at;
            SC_UNROLL
            for (int d = 0; d < depth; d++) {
                if (d * step >= left)
                    break;
                if (Known != OF_ALL && sink % 16)
                    ByBytes::put(Span::flat(sink + d * step), int(left - ahead - d * step),
                                 result[d]);
                else if (within(d))
                    store(sink + d * step, result[d]);
            }
        }
    }
}

// The few elements before `begin` and from `end` on. The last threads take one each: they have
// least to do.
template <class R, class Sources, class Sinks>
SC_INLINE void combine_edges(R reducer, Crew crew, Sources from, Sinks to, uint32_t begin,
                             uint64_t end, uint64_t bytes)
{
    using Element = typename R::Element;
    const uint32_t edges = begin + uint32_t(bytes - end);
    SC_NO_UNROLL
    for (uint32_t i = (crew.size - 1 - crew.index) * sizeof(Element); i < edges;
         i += crew.size * sizeof(Element)) {
        const uint64_t at = i < begin ? i : end + (i - begin);
        Unit result[1];
        fold<R::reduces ? 4 : 1>(
            reducer, from.count, [&](uint32_t s) { return from.at(s) + at; },
            [&](Address source, uint32_t, int) { return load_element<Element>(source); },
            [](uint32_t, int, Unit raw) { return raw; }, result);
        SC_NO_UNROLL
        for (uint32_t s = 0; s < to.count; s++) {
            store_element<Element>(to.at(s) + at, result[0]);
        }
    }
}

// One crew's share of a transfer: at most `most` bytes of its vectors, after the first `skip`. The
// share that skips none also has the edges.
struct Share {
    uint64_t skip, most;

    static SC_INLINE Share all() { return {0, INT64_MAX}; }
};

// A sink may be the same memory as a source. `tidy` promises that every source and sink starts at a
// sector. Otherwise vectors follow the alignment of the first sink, or of the first source if there
// are more of those. That depends only on addresses modulo SC_LINE, which are the same in every
// rank's mapping, so ranks can share a transfer.
template <class R, class Sources, class Sinks>
SC_INLINE void combine(R reducer, Crew crew, Sources from, Sinks to, uint64_t bytes, bool tidy,
                       Share share = Share::all())
{
    if (bytes == 0 || to.count == 0)
        return;
    uint32_t begin = 0;
    uint64_t end = bytes / 16 * 16;
    constexpr bool follows_sources = R::reduces && R::common;
    Alignment known = OF_ALL;
    if (!SC_LIKELY(tidy)) {
        const Address lead = follows_sources && from.count > to.count ? from.at(0) : to.at(0);
        // In a long transfer, warps should not share sectors.
        const uint32_t grain = bytes >= 4096 && lead % SC_SECTOR ? SC_LINE : 16;
        const uint32_t phase = uint32_t(-lead) % grain;
        const uint32_t head = phase % sizeof(typename R::Element) ? 0 : phase;
        if (from.misalignment(head))
            known = UNKNOWN;
        else if (to.misalignment(head))
            known = follows_sources ? OF_SOURCES : UNKNOWN;
        begin = uint32_t(least(head, bytes));
        end = begin + bytes_within(bytes, begin + (known == UNKNOWN ? 16 : 0), bytes) / 16 * 16;
    }
    const uint64_t first = begin + share.skip, last = least(first + share.most, end);
    constexpr uint32_t batch = R::reduces ? 4 : 1, pair = R::reduces ? 2 : 1;
    if (!SC_LIKELY(known != UNKNOWN))
        combine_vectors<UNKNOWN, batch>(reducer, crew, from, to, first, last);
    else if (follows_sources && !SC_LIKELY(known == OF_ALL))
        combine_vectors<OF_SOURCES, batch>(reducer, crew, from, to, first, last);
    else if (R::reduces && from.count == 2)
        combine_vectors<OF_ALL, pair>(reducer, crew, from, to, first, last);
    else
        combine_vectors<OF_ALL, batch>(reducer, crew, from, to, first, last);
    if (!SC_LIKELY(end - begin == bytes || share.skip != 0))
        combine_edges(reducer, crew, from, to, begin, end, bytes);
}

#endif
