// How ranks meet in a kernel. Block b of one rank only ever waits for block b of the others.
//
// Barrier ordering, by the PTX memory model: a block's writes precede its block_sync, which
// precedes one thread's st.release.sys of the flag. The peer's ld.acquire.sys observes that store
// and precedes the peer's block_sync. Causality order is transitive across those steps, so all that
// a block did before a barrier happens before all that its peers do after it. Each flag has one
// writer, and only grows; at 64 bits it never wraps.
#ifndef SC_MEET_CUH
#define SC_MEET_CUH

#include "primitives.cuh"

#define SC_STATE(member) offsetof(sc_block_state, member)
#define SC_SIGNAL(member) offsetof(sc_rank_signals, member)

SC_INLINE Address control_of(const sc_shape &team, uint32_t rank)
{
    return team.control + uint64_t(rank) * team.control_stride;
}

SC_INLINE Address state_of(const sc_shape &team, uint32_t rank)
{
    return control_of(team, rank) + offsetof(sc_control, blocks) +
           block_index() * sizeof(sc_block_state);
}

SC_INLINE Address signals_of(Address signals, uint32_t rank)
{
    return signals + offsetof(sc_signals, rank) + rank * sizeof(sc_rank_signals);
}

// The i-th of the other ranks, starting after this one so that ranks do not all pick the same.
SC_INLINE uint32_t peer_at(const sc_shape &team, uint32_t i)
{
    const uint32_t peer = team.rank + 1 + i;
    return peer < team.ranks ? peer : peer - team.ranks;
}

// Every spin loop asks one of these whether to go on, so that every wait can be aborted. Reads of
// host memory queue up at a microsecond each, so in each tick only one of a rank's threads makes
// any.
struct Patience {
    uint32_t spins = 0;
    uint32_t since = 0; // in ticks of SC_TICK_NS; 0 until the wait is long

    // missing() is a rank that the loop waits for.
    template <class Missing>
    SC_INLINE bool lasts(const sc_shape &team, Missing missing)
    {
        relax();
        if (SC_LIKELY(++spins % 256))
            return true;
        const Address control = control_of(team, team.rank);
        const Address aborted = control + offsetof(sc_control, aborted);
        const Address consulted = control + offsetof(sc_control, consulted);
        const uint32_t now = uint32_t(clock_ns() / SC_TICK_NS) | 1;
        since = since ? since : now;
        if (now != since && load_signal(consulted) != now && exchange_32(consulted, now) != now &&
            team_has_ended(team, missing(), now - since))
            store_signal(aborted, 1);
        return load_signal(aborted) == 0;
    }

    static SC_INLINE bool team_has_ended(const sc_shape &team, uint32_t missing, uint32_t waited)
    {
        const Address abort = team.signals + offsetof(sc_signals, abort);
        const Address own = signals_of(team.signals, team.rank);
        const uint32_t timeout = load_signal(own + SC_SIGNAL(timeout_ticks));
        const uint32_t word = load_signal(abort);
        store_signal(own + SC_SIGNAL(missing) + missing * sizeof(uint32_t), 1);
        if (word || timeout == 0 || waited <= timeout)
            return word != 0;
        store_signal(abort, SC_ABORT_WORD(SC_ABORT_TIMEOUT, team.rank, missing));
        return true;
    }
};

// Takes the value that a kernel found when it added 1 to a counter. If that is odd, another kernel
// of this communicator holds the counter, and the team is aborted; or one gave up while it held it.
SC_INLINE bool sole_holder(const sc_shape &team, uint64_t found)
{
    const Address aborted = control_of(team, team.rank) + offsetof(sc_control, aborted);
    if (SC_LIKELY(found % 2 == 0))
        return true;
    if (exchange_32(aborted, 1) == 0)
        store_signal(team.signals + offsetof(sc_signals, abort),
                     SC_ABORT_WORD(SC_ABORT_OVERLAP, team.rank, 0));
    return false;
}

// Eight bytes of data, four in each word, below a 32-bit epoch.
SC_INLINE Packet make_packet(Unit data, uint32_t epoch)
{
    const uint64_t stamp = uint64_t(epoch) << 32;
    return {stamp | data.word[0], stamp | data.word[1]};
}

SC_INLINE bool packet_is_from(Packet packet, uint32_t epoch)
{
    return packet.low >> 32 == epoch && packet.high >> 32 == epoch;
}

SC_INLINE Unit packet_data(Packet packet)
{
    return {{uint32_t(packet.low), uint32_t(packet.high)}};
}

// A block's hold on its barrier counter. The counter lives in device memory and kernels advance it,
// so a graph replay gets fresh epochs. The hold lives in shared memory, to save registers.
struct Turn {
    uint64_t found; // in the counter

    static SC_INLINE Address counter(const sc_shape &team)
    {
        return state_of(team, team.rank) + SC_STATE(turn);
    }

    // False, after aborting the team, if another kernel of this communicator holds the counter.
    static SC_INLINE bool take(const sc_shape &team)
    {
        // After an abort, epochs no longer match calls, and a peer could take an offer for another.
        const Address aborted = control_of(team, team.rank) + offsetof(sc_control, aborted);
        if (thread_index() == 0)
            block_shared<Turn>().found = fetch_add(counter(team), 1) | load_signal(aborted);
        block_sync();
        return sole_holder(team, block_shared<Turn>().found);
    }

    // Of the call's barrier with this number, from 1. Number 0 is the last of the call before.
    static SC_INLINE uint64_t epoch(uint32_t number)
    {
        return block_shared<Turn>().found / 2 + number;
    }

    static SC_INLINE void release(const sc_shape &team, uint32_t barriers)
    {
        if (thread_index() == 0)
            fetch_add(counter(team), 2 * uint64_t(barriers) - 1);
    }
};

// The first half of the call's barrier with this number. The block's first warp then waits for the
// peers, while the others are free. The second half is block_all of the result, which is false if
// the team was aborted.
SC_INLINE bool arrive(const sc_shape &team, uint32_t number, bool others_work)
{
    bool arrived = true;
    block_sync();
    if (thread_index() < team.ranks - 1) {
        const uint64_t epoch = Turn::epoch(number);
        const uint32_t peer = peer_at(team, here(thread_index()));
        store_release(state_of(team, peer) + SC_STATE(arrived) + team.rank * sizeof epoch, epoch);
        const Address flag = state_of(team, team.rank) + SC_STATE(arrived) + peer * sizeof epoch;
        // An acquire empties L1, so while other warps work, only the last look is one.
        for (Patience patience;
             arrived && (others_work ? load_flag(flag) : load_acquire(flag)) < epoch;)
            arrived = patience.lasts(team, [=] { return peer; });
        if (others_work)
            arrived = load_acquire(flag) >= epoch;
    }
    return arrived;
}

// Tells a waiting host that the call is complete. It must follow a block_sync. Each block releases
// its writes to a counter on this GPU; the last one acquires them all, and releases them to the
// host.
SC_INLINE void announce_done(const sc_args &args)
{
    if (!args.announces || thread_index() != 0)
        return;
    if (block_count() > 1) {
        const Address finished =
            control_of(args.team, args.team.rank) + offsetof(sc_control, finished_blocks);
        if (fetch_add_ordered(finished, 1) + 1 != block_count())
            return;
        fetch_add(finished, -uint64_t(block_count()));
    }
    store_release(signals_of(args.team.signals, args.team.rank) + SC_SIGNAL(done), 1);
}

#endif
