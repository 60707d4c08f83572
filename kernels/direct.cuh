// The frame of the kernels that a stream call may launch for windows: run twoshot if it turns out
// that every rank has them, and otherwise stage the data.
#ifndef SC_DIRECT_CUH
#define SC_DIRECT_CUH

#include "twoshot.cuh"
#include "windows.cuh"

template <class R>
struct ByPeerMemory {
    static constexpr bool reduces = R::reduces;
    static constexpr bool multicast = false;

    static SC_INLINE bool arrive(const sc_shape &team, uint32_t number, bool others_work)
    {
        return ::arrive(team, number, others_work);
    }

    static SC_INLINE void direct(const sc_args &args, const Buffers &buffers, Agreement agreement,
                                 uint32_t blocks)
    {
        const uint32_t rank = args.team.rank, ranks = args.team.ranks;
        const Gang own = {rank, 1, block_index(), blocks, rank};
        const Gang all = {0, ranks, rank * blocks + block_index(), ranks * blocks, 0};
        twoshot<R>(args, {buffers.of[INPUT], buffers.of[OUTPUT], agreement == IDEAL},
                   buffers.pooled ? all : own);
    }
};

// For the grid's first `blocks` blocks. stage() must hear from every peer's block, and counts for
// `barriers` barriers. It returns false after an abort. Without `offers`, which is the same on all
// ranks, it is all that runs, and must begin with await_stream.
template <class Path, class Stage>
SC_INLINE void run_direct_or(const sc_args &args, uint32_t blocks, bool offers, uint32_t barriers,
                             Stage stage)
{
    Buffers &buffers = block_shared<Buffers>();
    Agreement agreement = UNMAPPED;
    if (offers) {
        const Offer offer = prepare_offer<Path::multicast>(args, buffers);
        await_stream();
        if (!Turn::take(args.team))
            return;
        agreement = agree_on_windows<Path::multicast>(args, offer, buffers);
    }
    bool complete = false;
    if (SC_LIKELY(agreement == UNMAPPED)) {
        complete = stage();
    } else if (agreement != ABORTED) {
        Path::direct(args, buffers, agreement, blocks);
        admit_next_kernel();
        complete = Path::arrive(args.team, 1, false);
        barriers = 1;
    }
    if (!offers && !args.announces)
        return;
    complete = block_all(complete);
    admit_next_kernel();
    if (complete && offers)
        Turn::release(args.team, barriers);
    if (complete)
        announce_done(args);
}

#endif
