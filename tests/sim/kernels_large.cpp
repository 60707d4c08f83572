// The kernels that kernels_small.cpp leaves, compiled for the CPU. Two files build side by side.
#include "primitives.hpp"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "convert.cu"
#include "hosted.cu"
#include "multimem.cu"
#include "staged.cu"
// NOLINTEND(bugprone-suspicious-include)
