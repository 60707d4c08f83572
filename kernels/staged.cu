// staged: twoshot for ordinary buffers, through the scratch lanes of pipeline.cuh. On windows the
// same kernel runs twoshot itself.
//
// Give: push each peer's piece to that peer. Reduce: combine the pieces that came with our own.
// Take: pull each peer's result. Between GPUs that is the same traffic as twoshot. A call of k
// chunks costs k barriers, and an all-reduce one more.
#include "pipeline.cuh"
#include "ragged.cuh"

namespace
{

template <class R, bool Tidy>
struct Staged : ByPeerMemory<R> {
    static constexpr bool reduces = R::reduces;

    // Our own result goes to the output as it is made, unless that would take narrow stores.
    static SC_INLINE bool takes_own(const sc_args &args)
    {
        if constexpr (Tidy)
            return false;
        else if constexpr (reduces)
            return args.out.base % 16 != 0;
        else
            return (own_place(args) % 16 | args.in.row | args.out.row) != 0;
    }

    static SC_INLINE Address own_place(const sc_args &args)
    {
        return args.out.base + args.team.rank * args.out.part_stride;
    }

    static SC_INLINE void give(Piece piece, Lane lane)
    {
        const sc_args &args = piece.args;
        if constexpr (reduces) {
            copy_all<TO_SCRATCH, Tidy>(
                args.team.ranks - 1, args.share, 0, [&](uint32_t i) -> Transfer {
                    const uint32_t peer = peer_at(args.team, i);
                    return {Span::flat(lane.of(peer) + lane.inbox_to_write(args.team.rank)),
                            piece.in<true>(peer), piece.bytes(peer), 0};
                });
        } else if (args.collective == SC_ALLGATHER || args.root != args.team.rank) {
            show(piece, lane);
        }
    }

    // An all-gather's input is small beside its output, but without the prefetch each step waits
    // for it.
    static SC_INLINE void show(Piece piece, Lane lane)
    {
        const sc_args &args = piece.args;
        const uint32_t rank = args.team.rank;
        const bool all = args.collective == SC_ALLGATHER;
        const Piece next = {args, piece.offset + args.blocks * args.share};
        const uint32_t ahead = all && !args.in.row ? next.bytes(rank) : 0;
        SC_NO_UNROLL
        for (uint32_t at = here(thread_index()) * SC_LINE; at < ahead;
             at += thread_count() * SC_LINE)
            prefetch_line(args.in.base + next.offset + at);
        const bool keeps = all && !takes_own(args) && own_place(args) != args.in.base;
        copy_all<TO_SCRATCH, Tidy>(1, args.share, 0, [&](uint32_t) -> Transfer {
            return {Span::flat(lane.of(rank) + lane.shelf_to_write(0)), piece.in<false>(0),
                    piece.bytes(rank), keeps ? own_place(args) + piece.offset : 0};
        });
    }

    // Slots are whole lines, so only user memory needs clipping. `By` is from ragged.cuh.
    template <class By, uint32_t Batch>
    static SC_INLINE void reduce_in_batches(Piece piece, Lane lane)
    {
        constexpr int depth = loads_at_once / Batch;
        constexpr bool like_slots = std::is_same_v<By, ByVectors>;
        const sc_args &args = piece.args;
        const uint32_t rank = args.team.rank, step = thread_count() * 16, bytes = piece.bytes(rank);
        const Address inbox = lane.of(rank) + lane.inbox_to_read(0);
        const Address shelf = lane.of(rank) + lane.shelf_to_write(0);
        const Address in = piece.in<true>(rank).at(0), out = piece.out<true>(rank).at(0);
        const bool all = args.collective == SC_ALLREDUCE, keeps = !all || !takes_own(args);
        const Stub stub = stub_before<By>(bytes ? in + bytes : 0); // an empty piece may lie outside
        // Two operands give the same bits in either order.
        const uint32_t own_source = Batch == 2 ? 0 : rank;
        const uint32_t end = bytes + (in_step<By> ? here(thread_index()) % SC_WARP * 16 : 0);
        SC_NO_UNROLL
        for (uint32_t at = here(thread_index()) * 16; at < end; at += depth * step) {
            const auto left = [=](int d) { return int(bytes - at - d * step); };
            By own[depth] = {};
            Vec result[depth];
            SC_UNROLL
            for (int d = 0; d < depth && !like_slots; d++) {
                own[d] = By::fetch(Span::flat(in + at + d * step), left(d), stub);
            }
            fold<Batch>(
                make_reducer<R>(args.operand), Batch == 2 ? 2 : args.team.ranks,
                [&](uint32_t s) {
                    const uint32_t slot = Batch == 2 ? 1 - rank : s;
                    return (s == own_source ? in : inbox + slot * uint32_t(args.share)) + at;
                },
                [&](Address from, uint32_t s, int d) {
                    const bool wanted = left(d) > 0 && (like_slots || s != own_source);
                    return wanted ? load_once<Vec>(from + d * step) : Vec{};
                },
                [&](uint32_t s, int d, Vec given) {
                    return s == own_source && !like_slots ? own[d].value() : given;
                },
                result);
            SC_UNROLL
            for (int d = 0; d < depth; d++) {
                if (left(d) > 0 && all)
                    store(shelf + at + d * step, result[d]);
                if ((in_step<By> || left(d) > 0) && keeps)
                    By::put(Span::flat(out + at + d * step), left(d), result[d]);
            }
        }
    }

    template <class By>
    static SC_INLINE void reduce_by(Piece piece, Lane lane)
    {
        if ((Tidy || R::common) && piece.args.team.ranks == 2)
            reduce_in_batches<By, 2>(piece, lane);
        else
            reduce_in_batches<By, 4>(piece, lane);
    }

    static SC_INLINE void reduce(Piece piece, Lane lane)
    {
        const sc_args &args = piece.args;
        const uint32_t rank = args.team.rank, share = uint32_t(args.share);
        const auto grain =
            uint32_t(piece.in<true>(rank).grain() | args.out.base | piece.bytes(rank));
        if (Tidy || grain % 16 == 0)
            reduce_by<ByVectors>(piece, lane);
        else if (grain % 4 == 0)
            reduce_by<ByWords>(piece, lane);
        else
            reduce_by<ByBytes>(piece, lane);
        // Only this block reads its inbox.
        block_sync();
        const Address inbox = lane.of(rank) + lane.inbox_to_read(0);
        for (uint32_t at = here(thread_index()) * SC_LINE; at < share * (args.team.ranks - 1);
             at += thread_count() * SC_LINE)
            discard_line(inbox + at + (at < share * rank ? 0 : share));
    }

    // The root of a gather takes its own piece straight from its input.
    static SC_INLINE void take(Piece piece, Lane lane, uint32_t first_warp)
    {
        const sc_args &args = piece.args;
        const bool gathers = !reduces && args.collective == SC_GATHER;
        if (gathers && args.root != args.team.rank)
            return;
        const bool own = gathers ? own_place(args) != args.in.base : takes_own(args);
        copy_all<FROM_SCRATCH, Tidy>(
            args.team.ranks - 1 + own, args.share, first_warp, [&](uint32_t i) -> Transfer {
                const uint32_t peer = peer_at(args.team, i);
                const Span shelf = Span::flat(lane.of(peer) + lane.shelf_to_read(0));
                return {piece.out<reduces>(peer),
                        gathers && peer == args.root ? piece.in<false>(0) : shelf,
                        piece.bytes(peer), 0};
            });
    }
};

template <class R>
SC_INLINE void run_staged(const sc_args &args)
{
    if (R::reduces || block_index() < args.blocks)
        return run_large<Staged, R>(args);
    await_stream();
    combine(Copy{}, Crew::of_blocks(block_index() - args.blocks, block_count() - args.blocks),
            ends(1, [&](uint32_t) { return args.own_part; }),
            ends(1, [&](uint32_t) { return args.in.base; }), args.bytes, false);
    block_sync();
    announce_done(args);
}

} // namespace

#define SC_STAGED(name, Reducer)                                                                   \
    SC_KERNEL(sc_staged_##name, sc_args, SC_MAX_THREADS)                                           \
    {                                                                                              \
        run_staged<Reducer>(args);                                                                 \
    }
SC_EACH_REDUCER(SC_STAGED)
