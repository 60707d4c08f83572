/* The simulator: a stand-in libcuda.so.1 that runs the real kernel source on the CPU. Device memory
 * is shared memory that faults when the host touches it. Its timings mean nothing.
 *
 * The environment describes the machine:
 *   SIM_GPUS=N         the number of GPUs (16)
 *   SIM_VISIBLE=2,0    those that this process sees, in its order (all)
 *   SIM_MPS=0          processes that share a GPU have no MPS
 *   SIM_LINKS=KIND     nvlink (the default), switch (with multicast), pcie, or pairs
 *   SIM_FABRIC=1       fabric handles work; otherwise they are advertised and refused
 *   SIM_WIDE=1         blocks have three warps, not one
 *   SIM_BROKEN=PATH    peer or multicast: granted, but writes are lost
 *
 * Tests find these functions with dlsym. */
#ifndef SIM_CONTROL_H
#define SIM_CONTROL_H

/* Makes the n-th driver call from now fail; 0 for none. Calls that only read process state, such as
 * cuCtxGetCurrent, do not count. A call that releases something still does. */
void sim_fail_call(long n);

/* What is left of that count. */
long sim_calls_left(void);

/* The name of the call that failed since then, or NULL. */
const char *sim_failed_call(void);

/* Allocations, mappings, handles, streams and events that exist now. */
long sim_live_objects(void);

#endif
