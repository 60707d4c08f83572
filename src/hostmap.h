/* Tells much host memory from device memory without the driver, which takes over 100 ns to say that
 * it does not know an address. */
#ifndef SC_HOSTMAP_H
#define SC_HOSTMAP_H

#include <stdbool.h>
#include <stdint.h>

/* True for the calling thread's stack, the brk heap and the executable's own variables. Those stay
 * mapped by the kernel, so the driver cannot have put anything there. False says nothing. */
bool sc_hostmap_has(uint64_t address);

#endif
