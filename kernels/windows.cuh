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
};

enum Agreement {
    ABORTED,
    UNMAPPED, // some rank's buffer is in no window
    MAPPED,
    SYMMETRIC, // mapped, and at one offset of one multicast window on all ranks
};

// The bytes of this rank's buffer that peers would touch; 0 if they need none.
SC_INLINE uint64_t bytes_shown(const sc_args &args, Side side)
{
    const uint64_t all = args.bytes * args.team.ranks;
    switch (args.collective) {
    case SC_ALLREDUCE:
        return args.bytes;
    case SC_REDUCE_SCATTER:
        return side == INPUT ? all : 0;
    default:
        return side == OUTPUT && (args.collective == SC_ALLGATHER || args.root == args.team.rank)
                   ? all
                   : 0;
    }
}

SC_INLINE Address own_buffer(const sc_args &args, Side side)
{
    return side == INPUT ? args.in.base : args.out.base;
}

SC_INLINE Address range_at(const sc_shape &team, uint32_t window)
{
    return control_of(team, team.rank) + offsetof(sc_control, ranges) + window * sizeof(sc_range);
}

// Fills buffers.window, which is valid after the next block_sync. The table ends at an empty range.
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
            if (offset < range.bytes && bytes_shown(args, side) <= range.bytes - offset)
                shared_min(buffers.window[side], i);
        }
    }
}

// What one thread knows of one side, for one peer.
struct Offer {
    Address there;     // our buffer, for the peer
    Address mirror;    // the peer's buffer, if it is at our offset in our window
    Address multicast; // or 0

    static SC_INLINE Offer look_up(const sc_args &args, uint32_t window, Side side, uint32_t peer)
    {
        if (bytes_shown(args, side) == 0)
            return {1, 1, 1};
        const Address entry = control_of(args.team, args.team.rank) +
                              offsetof(sc_control, windows) + window * sizeof(sc_window_entry);
        const auto member = [=](size_t at) { return load<Address>(entry + at); };
        const uint64_t offset = own_buffer(args, side) - load<Address>(range_at(args.team, window));
        const Address multicast = member(offsetof(sc_window_entry, multicast));
        return {member(offsetof(sc_window_entry, there) + peer * sizeof(Address)) + offset,
                member(offsetof(sc_window_entry, here) + peer * sizeof(Address)) + offset,
                multicast ? multicast + offset : 0};
    }
};

// Fills buffers.of and buffers.multicast. Two threads serve each peer, one for each side.
template <bool Multicast>
SC_INLINE Agreement agree_on_windows(const sc_args &args, Buffers &buffers)
{
    const sc_shape &team = args.team;
    const auto found = [&](Side side) {
        return bytes_shown(args, side) == 0 || buffers.window[side] < SC_MAX_WINDOWS;
    };
    const bool offering = args.use_windows && found(INPUT) && found(OUTPUT);
    const auto epoch = uint32_t(Turn::epoch(1));
    const auto side = Side(thread_index() % 2);
    const auto slot = [&](uint32_t owner, uint32_t sender) {
        return state_of(team, owner) + SC_STATE(offers) + (sender * 2 + side) * SC_PACKET;
    };
    const bool serves = thread_index() / 2 < team.ranks - 1;
    const uint32_t peer = peer_at(team, thread_index() / 2);
    if (!offering) {
        if (serves)
            store_packet(slot(peer, team.rank), make_packet({}, epoch));
        return UNMAPPED;
    }
    bool alive = true, mapped = true, symmetric = true;
    if (serves) {
        const Offer offer = Offer::look_up(args, buffers.window[side], side, peer);
        store_packet(slot(peer, team.rank), make_packet(bit_cast<Unit>(offer.there), epoch));
        Packet packet;
        for (Patience patience;
             alive && !packet_is_from(packet = load_packet_acquire(slot(team.rank, peer)), epoch);)
            alive = patience.lasts(team, [=] { return peer; });
        const auto theirs = bit_cast<Address>(packet_data(packet));
        mapped = alive && theirs != 0;
        symmetric = offer.multicast != 0 && theirs == offer.mirror;
        buffers.of[side][peer] = theirs;
        if (thread_index() < 2) {
            buffers.of[side][team.rank] = own_buffer(args, side);
            buffers.multicast[side] = offer.multicast;
        }
    }
    if (block_all(mapped))
        return Multicast && block_all(symmetric) ? SYMMETRIC : MAPPED;
    if (block_all(alive))
        return UNMAPPED;
    // A peer that comes after all must not write to buffers that the program has taken back.
    if (serves)
        store_packet(slot(peer, team.rank), make_packet({}, epoch - 1));
    return ABORTED;
}

#endif
