// twoshot: one part of a collective, straight between buffers that every rank has mapped.
//
// For an all-reduce, read that part of every input and write the result to every output. That moves
// 2 x ranks x size bytes in all, the least possible. Reduce-scatter keeps only the reading half,
// and the gathers only the writing half.
//
// Ranks must meet before (inputs are ready, outputs are free) and after (outputs are complete,
// inputs are free). In between, each byte is touched by one thread, so in-place calls are safe.
// In-place reduce-scatter is the exception, and the host never sends it here.
#ifndef SC_TWOSHOT_CUH
#define SC_TWOSHOT_CUH

#include "meet.cuh"
#include "move.cuh"

// `in` and `out` hold every rank's buffers. Works on at most `most` bytes of the part, from `skip`.
template <class R>
SC_INLINE void twoshot_range(const sc_args &args, const Address *in, const Address *out,
                             uint32_t part, Crew crew, uint64_t skip, uint64_t most)
{
    const uint32_t ranks = args.team.ranks;
    const uint64_t offset = part * args.slice + skip;
    const uint64_t bytes = least(args.slice - skip, most);
    const auto rotated = [=](uint32_t i) { return part + i < ranks ? part + i : part + i - ranks; };
    if constexpr (R::reduces) {
        const bool all = args.collective == SC_ALLREDUCE;
        const uint64_t out_offset = all ? offset : skip;
        combine(make_reducer<R>(args.operand), crew,
                ends(ranks, [=](uint32_t i) { return in[i] + offset; }),
                ends(all ? ranks : 1, [=](uint32_t i) { return out[rotated(i)] + out_offset; }),
                all ? bytes_within(args.bytes, offset, bytes) : bytes);
    } else {
        const bool all = args.collective == SC_ALLGATHER;
        const uint32_t first = in[part] + skip == out[part] + offset; // in place
        combine(Copy{}, crew, ends(1, [=](uint32_t) { return in[part] + skip; }),
                ends((all ? ranks : 1) - first,
                     [=, root = args.root](uint32_t i) {
                         return out[all ? rotated(first + i) : root] + offset;
                     }),
                bytes);
    }
}

struct Tickets {
    uint32_t drawn[2];
};

// The part from `skip` on, by the `blocks` blocks among which this one is number `block`.
//
// Blocks run at different speeds. With args.tile, each takes one tile and then draws tickets for
// more, so that all end together. One ticket is drawn per tile, which brings the counter back to 0.
template <class R>
SC_INLINE void twoshot(const sc_args &args, const Address *in, const Address *out, uint32_t part,
                       uint32_t block, uint32_t blocks, uint64_t skip = 0)
{
    const Address counter = control_of(args.team, args.team.rank) + offsetof(sc_control, tickets) +
                            part * sizeof(uint32_t);
    const uint64_t size = args.tile ? args.tile : args.slice;
    const Crew crew = args.tile ? Crew::block() : Crew::of_blocks(block, blocks);
    const auto tiles = args.tile ? uint32_t((args.slice - skip + size - 1) / size) : 1;
    Tickets &tickets = block_shared<Tickets>();
    SC_NO_UNROLL
    for (uint32_t tile = args.tile ? block : 0, side = 0; tile < tiles; side ^= 1) {
        const uint32_t ticket = args.tile && thread_index() == 0 ? draw_ticket(counter, tiles) : 0;
        twoshot_range<R>(args, in, out, part, crew, skip + tile * size, size);
        if (!args.tile)
            break;
        if (thread_index() == 0)
            tickets.drawn[side] = ticket;
        block_sync();
        tile = blocks + tickets.drawn[side];
    }
}

#endif
