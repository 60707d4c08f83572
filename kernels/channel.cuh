// Channels: data that announces itself, with no fence and no barrier.
//
// A channel joins one thread of each rank. In a round, each of them sends a parcel to every other
// and receives one from every other. The lowest bit of each 64-bit word of a parcel is replaced by
// the round's phase, and the bits that this displaces travel in a tag that has the phase too. So
// any bit pattern is legal data, and 94 to 97% of the bytes sent are data.
//
// Why that is enough, by the PTX memory model:
// - Words and tags are relaxed system-scope accesses of at most 64 bits, so each is atomic. A word
//   that shows the phase holds the round's data, and nothing else is published.
// - Rounds alternate between two boxes, and the phase flips each time a box is reused. Every word
//   of a box is written and read in every use, so by coherence a reader finds either the value that
//   it last read, with the other phase, or the new one. No counter can wrap into a stale match.
// - A peer overwrites round r in round r + 2. That store depends on its having read our next round,
//   which we stored only once our loads of round r had succeeded. For one of those loads to see the
//   overwrite would be a cycle of dependencies, which the no-thin-air axiom forbids.
// - A channel's words belong to it whatever the grid, and it counts its own rounds, in device
//   memory, so graph replays work.
//
// A warp runs this code once and almost alone, at about 3 ns an instruction on an H100. So the
// length of its path counts as much as its trips to memory, and unrolling over more ranks gains
// nothing.
#ifndef SC_CHANNEL_CUH
#define SC_CHANNEL_CUH

#include "meet.cuh"

template <int Width>
struct Parcel {
    Vec vec[Width];
};

// One thread's hold on its channel's counter.
struct Hold {
    Address counter;
    uint32_t index;
    uint32_t turn; // twice the rounds so far, plus one if another kernel holds the channel

    // The answer takes a trip to L2, so do other loads before Channel::granted.
    static SC_INLINE Hold request(const sc_args &args, uint32_t index)
    {
        const Address counter =
            args.channels.base + uint64_t(args.team.rank) * args.channels.stride + index * 4;
        await_stream();
        return {counter, index, fetch_add_32(counter, 1)};
    }

    SC_INLINE void release() const { store_signal(counter, turn); }
};

// Ranks is the size of the team, or 0 for code that serves any. With InStep, the threads of a warp
// give up together or not at all.
template <int Width, uint32_t Ranks, bool InStep>
struct Channel {
    static constexpr uint32_t batch = Width == 1 ? 4 : 3; // sealed parcels that registers hold
    static constexpr uint32_t box_bytes = SC_TILE * (16 * Width + 1);
    static_assert(1 + 2 * Width <= 8, "the tag is a byte");

    const sc_shape &team;
    const sc_channels &all;
    Hold &hold;

    static SC_INLINE bool agreed(bool vote) { return InStep ? warp_all(vote) : vote; }
    SC_INLINE bool granted() const { return agreed(sole_holder(team, hold.turn)); }
    SC_INLINE uint32_t others() const { return (Ranks ? Ranks : team.ranks) - 1; }

    // The i-th of the other ranks, in rank order.
    SC_INLINE uint32_t other(uint32_t i) const { return i + (i >= team.rank); }

    // Calls f(first) for batches of the others, while it returns true.
    template <uint32_t Batch, class F>
    SC_INLINE bool each_batch(F f) const
    {
        SC_NO_UNROLL
        for (uint32_t first = 0; first < others(); first += Batch) {
            if (!f(first))
                return false;
        }
        return true;
    }

    // Calls f(i) for each rank that such a batch has.
    template <uint32_t Batch = batch, class F>
    SC_INLINE void each_in_batch(uint32_t first, F f) const
    {
        SC_UNROLL
        for (uint32_t i = 0; i < Batch; i++) {
            if (i == 0 || first + i < others())
                f(i);
        }
    }

    // Calls f(first + i, items[i]) for those. With InStep, f is so long that several copies
    // would overflow the instruction cache, so the items move instead.
    template <class Item, uint32_t Batch, class F>
    SC_INLINE void use_up(uint32_t first, Item (&items)[Batch], F f) const
    {
        if constexpr (InStep && Ranks == 0) {
            const uint32_t end = first + Batch < others() ? first + Batch : others();
            SC_NO_UNROLL
            for (uint32_t i = first; i < end; i++) {
                f(i, items[0]);
                SC_UNROLL
                for (uint32_t j = 1; j < Batch; j++) {
                    items[j - 1] = items[j];
                }
            }
        } else {
            each_in_batch<Batch>(first, [&](uint32_t i) { f(first + i, items[i]); });
        }
    }

    // Memory starts as zeros, so the first use of each box has phase 1.
    SC_INLINE uint32_t phase() const { return ~hold.turn >> 2 & 1; }

    // This channel's place in a box, whose vectors come before its tags.
    struct Slot {
        Address vec, tag;
    };

    // A round's boxes lie at constant distances, so one address serves a whole batch.
    SC_INLINE Slot slot(uint32_t owner, uint32_t box) const
    {
        const uint32_t round = hold.index / SC_TILE * 2 + (hold.turn >> 1 & 1);
        const uint32_t at = 4 * all.count + round * others() * box_bytes;
        const Address memory = all.base + box * box_bytes + uint64_t(owner) * all.stride;
        return {memory + (at + hold.index % SC_TILE * 16),
                memory + (at + Width * SC_TILE * 16 + hold.index % SC_TILE)};
    }

    struct Sealed {
        Parcel<Width> parcel;
        uint32_t tag;
    };

    SC_INLINE Sealed seal(Parcel<Width> parcel) const
    {
        uint32_t tag = phase();
        SC_UNROLL
        for (int i = 0; i < 2 * Width; i++) {
            uint32_t &low = parcel.vec[i / 2].word[i % 2 * 2];
            tag |= (low & 1) << (i + 1);
            low = (low & ~1U) | phase();
        }
        return {parcel, tag};
    }

    // Odd unless every word shows the phase.
    SC_INLINE uint32_t staleness(const Sealed &sealed) const
    {
        uint32_t stale = sealed.tag ^ phase();
        SC_UNROLL
        for (const Vec &v : sealed.parcel.vec) {
            stale |= (v.word[0] ^ phase()) | (v.word[2] ^ phase());
        }
        return stale;
    }

    static SC_INLINE Parcel<Width> unseal(Sealed sealed)
    {
        SC_UNROLL
        for (int i = 0; i < 2 * Width; i++) {
            uint32_t &low = sealed.parcel.vec[i / 2].word[i % 2 * 2];
            low = (low & ~1U) | (sealed.tag >> (i + 1) & 1);
        }
        return sealed.parcel;
    }

    // To the i-th of the others.
    SC_INLINE void send(uint32_t i, const Sealed &sealed) const
    {
        const Slot to = slot(other(i), team.rank - (i < team.rank));
        SC_UNROLL
        for (int w = 0; w < Width; w++) {
            store_packet(to.vec + w * SC_TILE * 16, bit_cast<Packet>(sealed.parcel.vec[w]));
        }
        store_tag(to.tag, sealed.tag);
    }

    SC_INLINE void send_to_all(const Parcel<Width> &parcel) const
    {
        const Sealed sealed = seal(parcel);
        SC_NO_UNROLL
        for (uint32_t i = 0; i < others(); i++) {
            send(i, sealed);
        }
    }

    // Sends each peer fetch(peer).value(), with as many on their way at once as registers hold.
    template <class Fetch>
    SC_INLINE bool send_to_each(Fetch fetch) const
    {
        using Coming = decltype(fetch(0));
        constexpr uint32_t most = sizeof(Coming) <= sizeof(Parcel<Width>) ? 4 : batch;
        return each_batch<most>([&](uint32_t first) {
            Coming parcels[most] = {};
            each_in_batch<most>(first, [&](uint32_t i) { parcels[i] = fetch(other(first + i)); });
            if (!granted())
                return false;
            use_up(first, parcels, [&](uint32_t i, const Coming &c) { send(i, seal(c.value())); });
            return true;
        });
    }

    // One look at a batch. True if all of it has come.
    SC_INLINE bool look(uint32_t first, Sealed (&found)[batch]) const
    {
        const Slot from = slot(team.rank, first);
        uint32_t stale = 0;
        SC_UNROLL
        for (Sealed &sealed : found) {
            sealed = {}; // or the compiler keeps it in registers for the whole kernel
        }
        each_in_batch(first, [&](uint32_t i) {
            found[i].tag = load_tag(from.tag + i * box_bytes);
            SC_UNROLL
            for (int w = 0; w < Width; w++) {
                found[i].parcel.vec[w] =
                    bit_cast<Vec>(load_packet(from.vec + i * box_bytes + w * SC_TILE * 16));
            }
        });
        each_in_batch(first, [&](uint32_t i) { stale |= staleness(found[i]); });
        return stale % 2 == 0;
    }

    SC_INLINE uint32_t a_missing_rank(uint32_t first, const Sealed (&found)[batch]) const
    {
        uint32_t missing = 0;
        each_in_batch(first, [&](uint32_t i) { missing = staleness(found[i]) % 2 ? i : missing; });
        return other(first + missing);
    }

    // Ends the round: calls take(i, parcel) for each of the others, in order. False after an abort.
    template <class Take>
    SC_INLINE bool receive(Take take) const
    {
        const bool complete = each_batch<batch>([&](uint32_t first) {
            Sealed found[batch];
            Patience patience;
            const auto missing = [&] { return a_missing_rank(first, found); };
            for (bool come; !agreed(come = look(first, found));)
                if (!agreed(come || patience.lasts(team, missing)))
                    return false;
            use_up(first, found, [&](uint32_t i, const Sealed &come) { take(i, unseal(come)); });
            return true;
        });
        admit_next_kernel();
        hold.turn += 2;
        return complete;
    }
};

#endif
