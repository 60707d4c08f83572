// twoshot for ranks that have met on the host. The kernel never waits, so one launch can work for
// all the ranks of a GPU.
#include "twoshot.cuh"

template <class R>
SC_INLINE void hosted(const sc_hosted_args &args)
{
    const uint32_t parts = args.part_count, rank = args.call.team.rank;
    const Gang each = {args.parts[block_index() % parts], 1, block_index() / parts,
                       block_count() / parts, rank};
    const Gang all = {0, parts, block_index(), block_count(), rank};
    await_stream();
    twoshot<R>(args.call, {args.in, args.out, args.tidy != 0},
               args.call.pools && parts > 1 ? all : each);
    block_sync();
    announce_done(args.call);
}

#define SC_HOSTED(name, Reducer)                                                                   \
    SC_KERNEL(sc_hosted_##name, sc_hosted_args, SC_MAX_THREADS)                                    \
    {                                                                                              \
        hosted<Reducer>(args);                                                                     \
    }
SC_EACH_REDUCER(SC_HOSTED)
