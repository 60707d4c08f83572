// The kernels that use channels, compiled for the CPU.
#include "primitives.hpp"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "oneshot.cu"
#include "twohop.cu"
// NOLINTEND(bugprone-suspicious-include)
