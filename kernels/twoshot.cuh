// twoshot: the parts of a collective, straight between buffers that every rank has mapped.
//
// For an all-reduce, read a part of every input and write the result to every output. That moves
// 2 x ranks x size bytes in all, the least possible. Reduce-scatter keeps only the reading half,
// and the gathers only the writing half.
//
// Ranks must meet before (inputs are ready, outputs are free) and after (outputs are complete,
// inputs are free). In between, a byte is written only by the warp that has read it, and from
// what it read, so in-place calls are safe. In-place reduce-scatter is the exception, and the host
// never sends it here.
#ifndef SC_TWOSHOT_CUH
#define SC_TWOSHOT_CUH

#include "meet.cuh"
#include "move.cuh"

struct Mapped {
    const Address *in, *out; // by rank
    bool tidy;               // every part of them starts at a sector
};

// Works on a share of what follows the part's first `done` bytes.
template <class R>
SC_INLINE void twoshot_part(const sc_args &args, Mapped buffers, uint32_t part, uint64_t done,
                            Crew crew, Share share)
{
    const Address *const in = buffers.in, *const out = buffers.out;
    const uint32_t ranks = args.team.ranks;
    const uint64_t offset = part * args.slice + done, bytes = args.slice - done;
    const auto rotated = [=](uint32_t i) { return part + i < ranks ? part + i : part + i - ranks; };
    if constexpr (R::reduces) {
        const bool all = args.collective == SC_ALLREDUCE;
        const uint64_t out_offset = all ? offset : done;
        combine(make_reducer<R>(args.operand), crew,
                ends(ranks, [=](uint32_t i) { return in[i] + offset; }),
                ends(all ? ranks : 1, [=](uint32_t i) { return out[rotated(i)] + out_offset; }),
                all ? bytes_within(args.bytes, offset, bytes) : bytes, buffers.tidy, share);
    } else {
        // A rank that maps the owner's memory twice cannot tell that it is in place. With the
        // owner's output last, the first sink is still the same for all.
        const bool all = args.collective == SC_ALLGATHER;
        const uint32_t in_place = in[part] + done == out[part] + offset;
        combine(Copy{}, crew, ends(1, [=](uint32_t) { return in[part] + done; }),
                ends((all ? ranks : 1) - in_place,
                     [=, root = args.root](uint32_t i) {
                         return out[all ? rotated(i + 1) : root] + offset;
                     }),
                bytes, buffers.tidy, share);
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
// ticket orders nothing. Otherwise the gang must have a single part, and works on it from `done`
// on.
template <class R>
SC_INLINE void twoshot(const sc_args &args, Mapped buffers, Gang gang, uint64_t done = 0)
{
    const bool tiled = args.tile != 0;
    const Address counter = control_of(args.team, gang.keeper) + offsetof(sc_control, tickets) +
                            gang.part * sizeof(uint32_t);
    const Crew crew = tiled ? Crew::block() : Crew::of_blocks(gang.block, gang.blocks);
    const uint32_t tiles = gang.parts * args.tiles;
    Tickets &tickets = block_shared<Tickets>();
    SC_NO_UNROLL
    for (uint32_t tile = gang.block, side = 0; !tiled || tile < tiles; side ^= 1) {
        uint32_t part = gang.part, ticket = 0;
        Share share = Share::all();
        if (tiled) {
            ticket = thread_index() == 0 ? draw_ticket(counter, tiles) : 0;
            part += tile / args.tiles;
            share = {uint64_t(tile % args.tiles) * args.tile, args.tile};
        }
        twoshot_part<R>(args, buffers, part, done, crew, share);
        if (!tiled)
            break;
        if (thread_index() == 0)
            tickets.drawn[side] = ticket;
        block_sync();
        tile = gang.blocks + tickets.drawn[side];
    }
}

#endif
