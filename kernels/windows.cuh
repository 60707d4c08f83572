// Finds out, on the device, whether every rank's buffers lie in windows. A stream call cannot meet
// on the host, and a graph outlives registrations, so the kernel reads the table at every run.
//
// Each rank sends each peer an offer: where its buffers are in that peer's address space, or 0. A
// rank that offers 0 knows the outcome and does not wait. Otherwise the offers are also the opening
// barrier. They need no fence: the buffers were written and read by earlier work of the stream,
// whose completion, at system scope, precedes this kernel, and an offer is sent only after that.
// One slot is enough, since a block hears from every peer between reading offers and its next ones.
#ifndef SC_WINDOWS_CUH
#define SC_WINDOWS_CUH

#include "meet.cuh"

enum Side : uint32_t { INPUT, OUTPUT };

// Lives in shared memory.
struct Buffers {
    Address of[2][SC_MAX_RANKS]; // by Side and rank
    Address multicast[2];
    uint32_t window[2];
    bool pooled; // any rank can work on any part, and all of them will
};

enum Agreement {
    ABORTED,
    UNMAPPED, // some rank's buffer is in no window
    MAPPED,
    // Mapped, and placed as the kernel likes: every part at a sector, or for multicast, at one
    // offset of one multicast window on all ranks.
    IDEAL,
};

// The size of this rank's buffer.
SC_INLINE uint64_t bytes_of(const sc_args &args, Side side)
{
    const uint64_t all = args.bytes * args.team.ranks;
    if (side == INPUT)
        return args.collective == SC_REDUCE_SCATTER ? all : args.bytes;
    if (args.collective == SC_GATHER)
        return args.root == args.team.rank ? all : 0;
    return args.collective == SC_ALLGATHER ? all : args.bytes;
}

// Whether peers touch it, as long as each rank works on its own part.
SC_INLINE bool is_needed(const sc_args &args, Side side)
{
    if (side == INPUT)
        return args.collective == SC_ALLREDUCE || args.collective == SC_REDUCE_SCATTER;
    return args.collective != SC_REDUCE_SCATTER && bytes_of(args, side) != 0;
}

SC_INLINE Address own_buffer(const sc_args &args, Side side)
{
    return side == INPUT ? args.in.base : args.out.base;
}

SC_INLINE Address range_at(const sc_shape &team, uint32_t window)
{
    return control_of(team, team.rank) + offsetof(sc_control, ranges) + window * sizeof(sc_range);
}

// Fills buffers.window. The table ends at an empty range.
SC_INLINE void find_windows(const sc_args &args, Buffers &buffers)
{
    if (thread_index() < 2)
        buffers.window[thread_index()] = SC_MAX_WINDOWS;
    block_sync();
    for (uint32_t i = thread_index(); args.use_windows && i < SC_MAX_WINDOWS; i += thread_count()) {
        const auto range = bit_cast<sc_range>(load<Vec>(range_at(args.team, i)));
        if (range.bytes == 0)
            break;
        SC_UNROLL
        for (Side side = INPUT; side <= OUTPUT; side = Side(side + 1)) {
            const uint64_t offset = own_buffer(args, side) - range.base;
            if (offset < range.bytes && bytes_of(args, side) <= range.bytes - offset)
                shared_min(buffers.window[side], i);
        }
    }
    block_sync();
}

// Two threads serve each peer, one for each side. This is what one of them knows.
struct Offer {
    Address there; // our buffer, for the peer; 0 unless both of ours can be offered
    Address ideal; // the peer's buffer is ideal if it has these bits under `mask`
    Address mask;

    static constexpr Address none = SC_SECTOR; // in place of a buffer that is not needed

    static SC_INLINE Side side() { return Side(thread_index() % 2); }
    static SC_INLINE bool serves(const sc_shape &team)
    {
        return thread_index() / 2 < team.ranks - 1;
    }
    static SC_INLINE uint32_t peer(const sc_shape &team)
    {
        return peer_at(team, thread_index() / 2);
    }
};

// It reads only the table, which the host writes while none of the team's kernels is in flight. So
// this may precede await_stream.
template <bool Multicast>
SC_INLINE Offer prepare_offer(const sc_args &args, Buffers &buffers)
{
    constexpr Address all_bits = ~Address(0);
    find_windows(args, buffers);
    const auto found = [&](Side side) { return buffers.window[side] < SC_MAX_WINDOWS; };
    const auto lacks = [&](Side side) { return is_needed(args, side) && !found(side); };
    if (!args.use_windows || lacks(INPUT) || lacks(OUTPUT))
        return {};
    const Side side = Offer::side();
    const Address own = own_buffer(args, side);
    const bool useful = is_needed(args, side) || (!Multicast && args.pools);
    Address there = Offer::none, mirror = there, multicast = there;
    if (Offer::serves(args.team) && found(side) && useful) {
        const uint32_t window = buffers.window[side], peer = Offer::peer(args.team);
        const Address entry = control_of(args.team, args.team.rank) +
                              offsetof(sc_control, windows) + window * sizeof(sc_window_entry);
        const auto member = [=](size_t at) { return load<Address>(entry + at); };
        const uint64_t offset = own - load<Address>(range_at(args.team, window));
        there = member(offsetof(sc_window_entry, there) + peer * sizeof(Address)) + offset;
        mirror = member(offsetof(sc_window_entry, here) + peer * sizeof(Address)) + offset;
        multicast = member(offsetof(sc_window_entry, multicast));
        multicast = multicast ? multicast + offset : 0;
    }
    if (thread_index() < 2) {
        buffers.of[side][args.team.rank] = own;
        if (Multicast)
            buffers.multicast[side] = multicast;
    }
    if (Multicast)
        return {there, multicast ? mirror : 0, all_bits};
    return {there, 0, (own | args.slice) % SC_SECTOR ? all_bits : SC_SECTOR - 1};
}

// Completes buffers.
template <bool Multicast>
SC_INLINE Agreement agree_on_windows(const sc_args &args, Offer offer, Buffers &buffers)
{
    const sc_shape &team = args.team;
    const auto epoch = uint32_t(Turn::epoch(1));
    const Side side = Offer::side();
    const uint32_t peer = Offer::peer(team);
    const auto slot = [&](uint32_t owner, uint32_t sender) {
        return state_of(team, owner) + SC_STATE(offers) + (sender * 2 + side) * SC_PACKET;
    };
    if (Offer::serves(team))
        store_packet(slot(peer, team.rank), make_packet(bit_cast<Unit>(offer.there), epoch));
    if (offer.there == 0)
        return UNMAPPED;
    bool alive = true, mapped = true, ideal = true, open = true;
    if (Offer::serves(team)) {
        Packet packet;
        for (Patience patience;
             alive && !packet_is_from(packet = load_packet_acquire(slot(team.rank, peer)), epoch);)
            alive = patience.lasts(team, [=] { return peer; });
        const auto theirs = bit_cast<Address>(packet_data(packet));
        mapped = alive && theirs != 0;
        ideal = mapped && (theirs & offer.mask) == offer.ideal;
        open = theirs != Offer::none && offer.there != Offer::none;
        buffers.of[side][peer] = theirs;
    }
    const bool pooled = !Multicast && args.pools && block_all(open);
    if (thread_index() == 0)
        buffers.pooled = pooled;
    if (SC_LIKELY(block_all(ideal)))
        return IDEAL;
    if (block_all(mapped))
        return MAPPED;
    if (block_all(alive))
        return UNMAPPED;
    // A peer that comes after all must not write to buffers that the program has taken back.
    if (Offer::serves(team))
        store_packet(slot(peer, team.rank), make_packet({}, epoch - 1));
    return ABORTED;
}

#endif
