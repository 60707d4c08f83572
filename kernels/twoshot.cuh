// twoshot: the parts of a collective, straight between buffers that every rank has mapped.
//
// For an all-reduce, read a part of every input and write the result to every output. That moves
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

struct Mapped {
    const Address *in, *out; // by rank
    bool tidy;               // every part of them starts at a sector
};

// Works on at most `most` bytes of the part, from `skip`.
template <class R>
SC_INLINE void twoshot_range(const sc_args &args, Mapped buffers, uint32_t part, Crew crew,
                             uint64_t skip, uint64_t most)
{
    const Address *const in = buffers.in, *const out = buffers.out;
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
                all ? bytes_within(args.bytes, offset, bytes) : bytes, buffers.tidy);
    } else {
        const bool all = args.collective == SC_ALLGATHER;
        const uint32_t first = in[part] + skip == out[part] + offset; // in place
        combine(Copy{}, crew, ends(1, [=](uint32_t) { return in[part] + skip; }),
                ends((all ? ranks : 1) - first,
                     [=, root = args.root](uint32_t i) {
                         return out[all ? rotated(first + i) : root] + offset;
                     }),
                bytes, buffers.tidy);
    }
}

struct Tickets {
    uint32_t drawn[2];
};

// The `blocks` blocks that work on `parts` parts from `part` on. This one is number `block`.
struct Gang {
    uint32_t part, parts, block, blocks;
    uint32_t keeper; // the rank whose memory has the counter of their tickets
};

// Blocks run at different speeds. So with args.tile, each takes one tile and then draws tickets for
// more, and all end together. One ticket is drawn per tile, which brings the counter back to 0; a
// ticket orders nothing. Otherwise the gang must have a single part, and works on it from `skip` on.
template <class R>
SC_INLINE void twoshot(const sc_args &args, Mapped buffers, Gang gang, uint64_t skip = 0)
{
    const bool tiled = args.tile != 0;
    // The edges of an untidy tile cost a trip of their own, which a reduction's small tiles feel.
    const uint32_t doubled = R::reduces && !buffers.tidy;
    const uint32_t tile_bytes = args.tile << doubled, per_part = (args.tiles + doubled) >> doubled;
    const Address counter = control_of(args.team, gang.keeper) + offsetof(sc_control, tickets) +
                            gang.part * sizeof(uint32_t);
    const Crew crew = tiled ? Crew::block() : Crew::of_blocks(gang.block, gang.blocks);
    const uint32_t tiles = gang.parts * per_part;
    Tickets &tickets = block_shared<Tickets>();
    SC_NO_UNROLL
    for (uint32_t tile = gang.block, side = 0; !tiled || tile < tiles; side ^= 1) {
        uint32_t part = gang.part, ticket = 0;
        if (tiled) {
            ticket = thread_index() == 0 ? draw_ticket(counter, tiles) : 0;
            part += tile / per_part;
            skip = uint64_t(tile % per_part) * tile_bytes;
        }
        twoshot_range<R>(args, buffers, part, crew, skip, tiled ? tile_bytes : args.slice);
        if (!tiled)
            break;
        if (thread_index() == 0)
            tickets.drawn[side] = ticket;
        block_sync();
        tile = gang.blocks + tickets.drawn[side];
    }
}

#endif
