// multimem: the switch adds (multimem.ld_reduce) and replicates (multimem.st), so a rank sends and
// receives each byte about once, whatever the number of ranks. Needs NVSwitch and sm_90.
//
// Windows are used directly where all ranks pass one aligned offset of one multicast window; other
// windows, and ragged ends, go by twoshot. Ordinary buffers pass through the lanes of pipeline.cuh,
// which are bound to a multicast object. Gather to one root has no use for this.
//
// The order of a sum is unspecified, but one rank computes each element, so all get the same bits.
// Multicast and unicast addresses are different proxies for one memory, so the memory model wants a
// fence.proxy.alias somewhere on the causality path between them. Every meeting has one.
#include "pipeline.cuh"

namespace
{

// Moves whole aligned vectors.
template <class Load, class Store>
SC_INLINE void stream_vectors(Crew crew, uint64_t bytes, Load load_at, Store store_at)
{
    constexpr uint32_t depth = 4;
    const uint64_t step = crew.size * 16;
    SC_NO_UNROLL
    for (uint64_t at = crew.index * 16; at < bytes; at += depth * step) {
        Vec v[depth];
        SC_UNROLL
        for (uint32_t d = 0; d < depth; d++) {
            v[d] = at + d * step < bytes ? load_at(at + d * step) : Vec{};
        }
        SC_UNROLL
        for (uint32_t d = 0; d < depth; d++) {
            if (at + d * step < bytes)
                store_at(at + d * step, v[d]);
        }
    }
}

// An inbox holds this rank's piece of every part, and a shelf every rank's result.
template <class R, bool Tidy>
struct Multimem {
    static constexpr bool reduces = R::reduces;
    static constexpr bool multicast = true;

    // The block's earlier accesses precede this fence, and its next block_sync follows it.
    static SC_INLINE void change_proxy()
    {
        block_sync();
        if (thread_index() == 0)
            fence_alias();
    }

    static SC_INLINE bool arrive(const sc_shape &team, uint32_t number, bool others_work)
    {
        change_proxy();
        return ::arrive(team, number, others_work);
    }

    // A multicast source of a reduction, or a local one of a gather.
    static SC_INLINE Vec fetch(Address at)
    {
        if constexpr (reduces)
            return multimem_sum(typename R::Multimem{}, at);
        else
            return load<Vec>(at);
    }

    static SC_INLINE void transfer(const sc_args &args, Crew crew, Address to, Address from,
                                   uint64_t bytes)
    {
        const bool local = args.collective == SC_REDUCE_SCATTER;
        stream_vectors(
            crew, bytes, [=](uint64_t at) { return fetch(from + at); },
            [=](uint64_t at, Vec v) { local ? store(to + at, v) : multimem_store(to + at, v); });
    }

    static SC_INLINE void direct(const sc_args &args, const Buffers &buffers, Agreement agreement,
                                 uint32_t blocks)
    {
        const uint32_t rank = args.team.rank;
        const uint64_t offset = rank * args.slice;
        const Address from = reduces ? buffers.multicast[INPUT] + offset : args.in.base;
        const Address to = args.collective == SC_REDUCE_SCATTER
                               ? args.out.base
                               : buffers.multicast[OUTPUT] + offset;
        uint64_t bytes = 0;
        change_proxy();
        block_sync();
        if (agreement == IDEAL && (from | to) % 16 == 0) {
            bytes = args.collective == SC_ALLREDUCE ? bytes_within(args.bytes, offset, args.slice)
                                                    : args.bytes;
            bytes -= bytes % 16;
            transfer(args, Crew::of_blocks(block_index(), blocks), to, from, bytes);
        }
        twoshot<R>(args, {buffers.of[INPUT], buffers.of[OUTPUT], false},
                   {rank, 1, block_index(), blocks, rank}, bytes);
    }

    static SC_INLINE uint64_t padded(uint64_t bytes) { return (bytes + 15) / 16 * 16; }

    static SC_INLINE void give(Piece piece, Lane lane)
    {
        const sc_args &args = piece.args;
        const uint32_t rank = args.team.rank;
        const Address own = lane.of(rank);
        if constexpr (reduces) {
            copy_all<TO_SCRATCH, Tidy>(args.team.ranks, args.share, 0,
                                       [&](uint32_t part) -> Transfer {
                                           return {Span::flat(own + lane.inbox_to_write(part)),
                                                   piece.in<true>(part), piece.bytes(part), 0};
                                       });
        } else {
            const Span in = piece.in<false>(0);
            const uint32_t bytes = piece.bytes(rank);
            Address from = in.at(0);
            if (in.row || (from | bytes) % 16) {
                from = own + lane.inbox_to_write(rank);
                copy_all<TO_SCRATCH, Tidy>(1, bytes, 0, [&](uint32_t) -> Transfer {
                    return {Span::flat(from), in, bytes, 0};
                });
                block_sync();
            }
            transfer(args, Crew::block(), args.team.scratch_multicast + lane.shelf_to_write(rank),
                     from, padded(bytes));
        }
    }

    static SC_INLINE void reduce(Piece piece, Lane lane)
    {
        const sc_args &args = piece.args;
        const uint32_t rank = args.team.rank;
        const bool all = args.collective == SC_ALLREDUCE;
        const Address lanes = args.team.scratch_multicast;
        const Address result = (all ? lanes : lane.of(rank)) + lane.shelf_to_write(rank);
        transfer(args, Crew::block(), result, lanes + lane.inbox_to_read(rank),
                 padded(piece.bytes(rank)));
        if (!all) {
            block_sync();
            copy_all<FROM_SCRATCH, Tidy>(1, args.share, 0, [&](uint32_t) -> Transfer {
                return {piece.out<true>(rank), Span::flat(result), piece.bytes(rank), 0};
            });
        }
    }

    static SC_INLINE void take(Piece piece, Lane lane, uint32_t first_warp)
    {
        const sc_args &args = piece.args;
        copy_all<FROM_SCRATCH, Tidy>(
            args.team.ranks, args.share, first_warp, [&](uint32_t part) -> Transfer {
                return {piece.out<reduces>(part),
                        Span::flat(lane.of(args.team.rank) + lane.shelf_to_read(part)),
                        piece.bytes(part), 0};
            });
    }
};

} // namespace

#define SC_MULTIMEM_KERNEL(name, Reducer)                                                          \
    SC_KERNEL(sc_multimem_##name, sc_args, SC_MAX_THREADS)                                         \
    {                                                                                              \
        run_large<Multimem, Reducer>(args);                                                        \
    }
SC_EACH_MULTIMEM_REDUCER(SC_MULTIMEM_KERNEL)
