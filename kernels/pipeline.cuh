// How large calls on ordinary buffers pass through scratch, in chunks.
//
// A block owns one lane of each rank's scratch, whatever the grid. A lane has two inboxes, for what
// is to be reduced, and three shelves, for what is to be taken. With e barriers behind it, a block
// - writes only inbox (e + 1) % 2 and shelf (e + 1) % 3;
// - reads inbox e % 2, until it arrives at barrier e + 1;
// - reads shelf e % 3, also while it waits at barrier e + 1, which hides the cost of the fence.
// What is read was thus written before barrier e. An inbox is not written again until after barrier
// e + 1, nor a shelf until after e + 2. Epochs run on from call to call, so the rules also cover
// the reads that end one call and the writes that open the next, and no closing barrier is needed.
#ifndef SC_PIPELINE_CUH
#define SC_PIPELINE_CUH

#include "copies.cuh"
#include "direct.cuh"

// One block's piece of each part, in one chunk of the call.
struct Piece {
    const sc_args &args;
    uint64_t offset; // within a part

    static SC_INLINE Piece of(const sc_args &args, uint32_t chunk)
    {
        return {args, (uint64_t(chunk) * args.blocks + block_index()) * args.share};
    }

    SC_INLINE uint32_t bytes(uint32_t part) const
    {
        const uint64_t size = args.collective == SC_ALLREDUCE
                                  ? bytes_within(args.bytes, part * args.slice, args.slice)
                                  : args.bytes;
        return uint32_t(bytes_within(size, offset, args.share));
    }

    // Only gathers have rows.
    template <bool Reduces>
    SC_INLINE Span in(uint32_t part) const
    {
        return Span::of<!Reduces>(args.in, part, offset);
    }

    template <bool Reduces>
    SC_INLINE Span out(uint32_t part) const
    {
        return Span::of<!Reduces>(args.out, part, offset);
    }
};

// Places in this block's lane, as the rules assign them now. A slot holds one piece.
struct Lane {
    const sc_args &args;
    uint32_t epoch; // modulo a multiple of SC_INBOXES and SC_SHELVES

    SC_INLINE uint64_t inbox_to_read(uint32_t slot) const { return inbox(epoch, slot); }
    SC_INLINE uint64_t inbox_to_write(uint32_t slot) const { return inbox(epoch + 1, slot); }
    SC_INLINE uint64_t shelf_to_read(uint32_t slot) const { return shelf(epoch, slot); }
    SC_INLINE uint64_t shelf_to_write(uint32_t slot) const { return shelf(epoch + 1, slot); }

    SC_INLINE uint32_t inbox(uint32_t turn, uint32_t slot) const
    {
        return at(turn % SC_INBOXES * args.team.inbox_bytes, slot);
    }

    SC_INLINE uint32_t shelf(uint32_t turn, uint32_t slot) const
    {
        return at(SC_INBOXES * args.team.inbox_bytes + turn % SC_SHELVES * args.team.shelf_bytes,
                  slot);
    }

    SC_INLINE uint32_t at(uint32_t offset, uint32_t slot) const
    {
        return block_index() * args.team.lane_bytes + offset + slot * uint32_t(args.share);
    }

    SC_INLINE Address of(uint32_t rank) const
    {
        return args.team.scratch + rank * args.team.scratch_stride;
    }
};

// Steps from giving a chunk to the end of the work on it. A rank that has finished may unbind its
// scratch, so a multicast read needs a barrier after it.
template <class Path>
SC_INLINE uint32_t lag_of(const sc_args &args)
{
    return Path::reduces && (Path::multicast || args.collective == SC_ALLREDUCE) ? 2 : 1;
}

// Chunk c is given in step c, reduced in step c + 1, and taken in the step after that, with one
// barrier per step for all three. Gathers have nothing to reduce, and reduce-scatter nothing to
// take. Taking is left to the warps that do not wait at the barrier.
template <class Path>
SC_INLINE bool run_pipeline(const sc_args &args)
{
    const uint32_t lag = lag_of<Path>(args);
    const auto first = uint32_t(Turn::epoch(0) % (SC_INBOXES * SC_SHELVES));
    SC_NO_UNROLL
    for (uint32_t step = 0;; step++) {
        const Lane lane = {args, first + step};
        const bool last = step + 1 == args.steps + lag;
        if constexpr (Path::reduces) {
            if (step - 1 < args.steps)
                Path::reduce(Piece::of(args, step - 1), lane);
        }
        if (step < args.steps)
            Path::give(Piece::of(args, step), lane);
        const bool takes = args.collective != SC_REDUCE_SCATTER && step - lag < args.steps;
        const bool arrived = last || Path::arrive(args.team, step + 1, takes);
        if (takes)
            Path::take(Piece::of(args, step - lag), lane, !last && thread_count() > SC_WARP);
        if (last || !block_all(arrived))
            return last;
    }
}

// Tidy calls have a loop of their own, because the others' would spill its registers.
template <template <class, bool> class PathOf, class R>
SC_INLINE void run_large(const sc_args &args)
{
    using Path = PathOf<R, true>;
    run_direct_or<Path>(args, args.blocks, true, args.steps + lag_of<Path>(args) - 1, [&] {
        return args.tidy ? run_pipeline<Path>(args) : run_pipeline<PathOf<R, false>>(args);
    });
}

#endif
