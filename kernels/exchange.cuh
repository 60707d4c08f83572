// The collectives over channels. Each thread works through its own parcels of each part.
//
// A reducing round sends each peer its part, and combines what arrives: that is reduce-scatter. A
// spreading round sends one part to all: that is all-gather. All-reduce is one after the other, or,
// if its buffers have no part_stride, a single reducing round in which the part is the whole
// vector.
//
// A thread reads its place in every part before it writes there, or hands bytes to another thread
// to write (see ragged.cuh). So in-place calls are safe.
#ifndef SC_EXCHANGE_CUH
#define SC_EXCHANGE_CUH

#include "channel.cuh"
#include "direct.cuh"
#include "ragged.cuh"

// One thread's place in each part, for one step. A warp's parcels are contiguous: its first
// vectors, then its second ones. `By` is from ragged.cuh.
template <class R, int Width, class By>
struct Place {
    const sc_args &args;
    uint64_t offset;

    // Bytes from the place to `end` of its part, as far as one step can tell them apart.
    SC_INLINE int left(int64_t end) const
    {
        const int64_t bytes = end - int64_t(offset);
        return bytes < -warp_bytes ? -warp_bytes : bytes > 4096 ? 4096 : int(bytes);
    }

    SC_INLINE Span span(const sc_view &view, uint32_t part, int w) const
    {
        return Span::of<std::is_same_v<By, ByRows>>(view, part, offset + w * warp_bytes);
    }

    struct Coming {
        By vec[Width];

        SC_INLINE Parcel<Width> value() const
        {
            Parcel<Width> parcel;
            SC_UNROLL
            for (int w = 0; w < Width; w++) {
                parcel.vec[w] = vec[w].value();
            }
            return parcel;
        }
    };

    // What lies past the end of a part is never stored, so it may as well come from the next.
    SC_INLINE Coming read(uint32_t part, Stub stub) const
    {
        const int readable = left(int64_t(bytes_of(args, INPUT) - part * args.in.part_stride));
        Coming coming;
        SC_UNROLL
        for (int w = 0; w < Width; w++) {
            coming.vec[w] = By::fetch(span(args.in, part, w), readable - w * warp_bytes, stub);
        }
        return coming;
    }

    SC_INLINE void write(uint32_t part, const Parcel<Width> &parcel) const
    {
        const int writable = left(
            int64_t(R::reduces ? bytes_within(args.bytes, part * args.out.part_stride, args.slice)
                               : args.bytes));
        SC_UNROLL
        for (int w = 0; w < Width; w++) {
            By::put(span(args.out, part, w), writable - w * warp_bytes, parcel.vec[w]);
        }
    }
};

// Turns `own` into the result.
template <class R, int Width, uint32_t Ranks, bool InStep>
SC_INLINE bool receive_reduced(const sc_args &args, Channel<Width, Ranks, InStep> channel,
                               Parcel<Width> &own)
{
    const R reducer = make_reducer<R>(args.operand);
    Accumulator<R, Vec> total[Width];
    const auto add = [&](const Parcel<Width> &parcel) {
        SC_UNROLL
        for (int w = 0; w < Width; w++) {
            total[w].add(reducer, parcel.vec[w]);
        }
    };
    // 16-bit floats must not be widened ahead of the wait.
    const auto add_own = [&] {
        SC_UNROLL
        for (int i = 0; i < 4 * Width; i++) {
            own.vec[i / 4].word[i % 4] = here(own.vec[i / 4].word[i % 4]);
        }
        add(own);
    };
    SC_UNROLL
    for (auto &t : total) {
        t.start(reducer);
    }
    const bool complete = channel.receive([&](uint32_t i, const Parcel<Width> &parcel) {
        if (i == args.team.rank)
            add_own();
        add(parcel);
    });
    if (args.team.rank == channel.others())
        add_own();
    SC_UNROLL
    for (int w = 0; w < Width; w++) {
        own.vec[w] = total[w].finish(reducer);
    }
    return complete;
}

// With Split false, an all-reduce always has one hop.
template <bool Split, class R, int Width, uint32_t Ranks, class By>
SC_INLINE bool exchange_step(Channel<Width, Ranks, in_step<By>> channel, Place<R, Width, By> place)
{
    const sc_args &args = place.args;
    const uint32_t rank = args.team.rank;
    const bool scatters = R::reduces && args.in.part_stride != 0;
    const bool spreads = !R::reduces || (Split && args.out.part_stride != 0);
    const bool wanted = R::reduces || args.collective == SC_ALLGATHER || rank == args.root;
    const Stub stub = stub_before<By>(args.in.base + bytes_of(args, INPUT));
    const auto read = [&](uint32_t part) { return place.read(part, stub); };
    const auto coming = read(R::reduces ? rank : 0);
    if (scatters ? !channel.send_to_each(read) : !channel.granted())
        return false;
    Parcel<Width> own = coming.value();
    if constexpr (R::reduces) {
        if (!scatters)
            channel.send_to_all(own);
        if (!receive_reduced<R>(args, channel, own))
            return false;
    }
    if (spreads)
        channel.send_to_all(own);
    if (wanted)
        place.write(rank, own);
    return !spreads || channel.receive([&](uint32_t i, const Parcel<Width> &parcel) {
        if (wanted)
            place.write(channel.other(i), parcel);
    });
}

// One thread's way through the call.
template <bool Split, class R, int Width>
struct Walk {
    const sc_args &args;
    Hold hold;
    uint64_t offset; // of the warp's next step

    // Takes the steps that start before `end`. False after an abort.
    template <uint32_t Ranks, class By>
    SC_INLINE bool until(uint64_t end)
    {
        const Channel<Width, Ranks, in_step<By>> channel = {args.team, args.channels, hold};
        SC_NO_UNROLL
        for (; offset < end; offset += uint32_t(args.share) * 16 * Width) {
            hold.index = here(hold.index); // or what follows from it is kept in registers
            const Place<R, Width, By> place = {args, offset + hold.index % SC_WARP * 16};
            if (!exchange_step<Split>(channel, place))
                return false;
        }
        return true;
    }

    template <uint32_t Ranks>
    SC_INLINE bool while_aligned()
    {
        return until<Ranks, ByVectors>(args.tidy) &&
               (!args.by_words || until<Ranks, ByWords>(args.slice));
    }

    // A pair of ranks needs no loops, which saves a tenth of a small call.
    SC_INLINE bool finish()
    {
        const bool alive =
            R::common && args.team.ranks == 2 ? while_aligned<2>() : while_aligned<0>();
        if (SC_LIKELY(args.by_words || args.tidy >= args.slice))
            return alive;
        if constexpr (!R::reduces) {
            if (args.in.row | args.out.row)
                return alive && until<0, ByRows>(args.slice);
        }
        if (!warp_all(alive))
            return false;
        // Wider elements are hardly ever misaligned.
        if constexpr (R::common && sizeof(typename R::Element) < 4) {
            if (args.team.ranks == 2)
                return until<2, ByBytes>(args.slice);
        }
        return until<0, ByBytes>(args.slice);
    }
};

// The first args.share threads of the grid take a channel each. False after an abort.
template <bool Split, class R, int Width>
SC_INLINE bool exchange(const sc_args &args)
{
    const uint32_t index = block_index() * thread_count() + thread_index();
    if (index >= args.share)
        return true;
    Walk<Split, R, Width> walk = {args, Hold::request(args, index),
                                  index / SC_WARP * warp_bytes * Width};
    if (!walk.finish())
        return false;
    walk.hold.release();
    return true;
}

// Only twohop is for sizes at which windows can be faster.
template <bool Split, class R, int Width>
SC_INLINE void run_exchange(const sc_args &args)
{
    run_direct_or<ByPeerMemory<R>>(args, block_count(), Split && args.offers, 1,
                                   [&] { return exchange<Split, R, Width>(args); });
}

#endif
