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

    static SC_INLINE void direct(const sc_args &args, const Buffers &buffers, Agreement,
                                 uint32_t blocks)
    {
        twoshot<R>(args, buffers.of[INPUT], buffers.of[OUTPUT], args.team.rank, block_index(),
                   blocks);
    }
};

// For the grid's first `blocks` blocks. stage() must hear from every peer's block, and counts for
// `barriers` barriers. It returns false after an abort. Without `offers`, which is the same on all
// ranks, it is all that runs.
template <class Path, class Stage>
SC_INLINE void run_direct_or(const sc_args &args, uint32_t blocks, bool offers, uint32_t barriers,
                             Stage stage)
{
    Buffers &buffers = block_shared<Buffers>();
    Agreement agreement = UNMAPPED;
    await_stream();
    if (offers) {
        const uint64_t answer = Turn::request(args.team);
        find_windows(args, buffers);
        if (!Turn::granted(args.team, answer))
            return;
        agreement = agree_on_windows<Path::multicast>(args, buffers);
    }
    bool complete = false;
    if (SC_LIKELY(agreement == UNMAPPED)) {
        complete = stage();
    } else if (agreement != ABORTED) {
        Path::direct(args, buffers, agreement, blocks);
        complete = Path::arrive(args.team, 1, false);
        barriers = 1;
    }
    complete = block_all(complete);
    admit_next_kernel(); // one thread's call may count for its whole block
    if (complete && offers)
        Turn::release(args.team, barriers);
    if (complete)
        announce_done(args);
}

#endif
