// staged, for calls of middle size: a reducing and a spreading round over the channels of the
// scratch (see channel.cuh and exchange.cuh).
//
// Between GPUs that is the traffic of twoshot plus the tags, in two one-way trips with no fence. It
// touches local memory more often than staged.cu does, so that takes over for large calls.
//
// The same kernel runs twoshot on windows, towards the upper end of its sizes. At the lower end it
// runs oneshot, where the narrower channels of oneshot.cu would need a second round.
#include "exchange.cuh"

#define SC_TWOHOP(name, Reducer)                                                                   \
    SC_KERNEL(sc_twohop_##name, sc_args, SC_MAX_THREADS)                                           \
    {                                                                                              \
        run_exchange<true, Reducer, SC_TWOHOP_WIDTH>(args);                                        \
    }
SC_EACH_REDUCER(SC_TWOHOP)
