// Between 16-bit floats and float. A reduction across groups runs in float, to round only once.
// The pitch of each view is the size of its elements.
#include "access.cuh"
#include "reducers.cuh"

template <class F>
SC_INLINE void convert(const sc_args &args)
{
    const uint64_t step = uint64_t(block_count()) * thread_count();
    await_stream();
    for (uint64_t i = block_index() * thread_count() + thread_index(); 2 * i < args.bytes;
         i += step) {
        const Address from = args.in.base + i * args.in.pitch,
                      to = args.out.base + i * args.out.pitch;
        if (args.in.pitch == 2) {
            const auto bits = uint16_t(load_element<uint16_t>(from).word[0]);
            store(to, widen(F{}, bits));
        } else {
            const auto bits = uint16_t(narrow_pair(F{}, load<float>(from), 0));
            store_element<uint16_t>(to, {{bits, 0}});
        }
    }
}

SC_KERNEL(sc_convert_sum_f16, sc_args, SC_MAX_THREADS)
{
    convert<F16>(args);
}

SC_KERNEL(sc_convert_sum_bf16, sc_args, SC_MAX_THREADS)
{
    convert<Bf16>(args);
}
