// oneshot: one round over the channels of the control region (see channel.cuh).
//
// Serves any buffer. It costs one one-way trip and no fence, but an all-reduce sends the whole
// vector to every peer, and a gather is an all-gather that only the root keeps. So it is for small
// calls. One that is larger than the channels takes several rounds.
#include "exchange.cuh"

#define SC_ONESHOT(name, Reducer)                                                                  \
    SC_KERNEL(sc_oneshot_##name, sc_args, SC_ONESHOT_THREADS)                                      \
    {                                                                                              \
        run_exchange<false, Reducer, SC_ONESHOT_WIDTH>(args);                                      \
    }
SC_EACH_REDUCER(SC_ONESHOT)
