// The values that kernels pass around.
#ifndef SC_VALUES_CUH
#define SC_VALUES_CUH

#include "abi.h"

#include <stddef.h>
#include <string.h>

#define SC_LIKELY(condition) __builtin_expect(!!(condition), 1)

using Address = uint64_t;

// Bytes seen as words. By default, the widest access that a thread can make.
template <class Word, size_t Bytes = 16>
struct alignas(Bytes) Words {
    Word word[Bytes / sizeof(Word)];
};

constexpr uint32_t SC_UNIT = 8, SC_PACKET = 16;

using Vec = Words<uint32_t>;
using Unit = Words<uint32_t, SC_UNIT>;

// Two words that one instruction moves, of which each is atomic.
struct alignas(SC_PACKET) Packet {
    uint64_t low, high;
};

// Floating-point formats: how they are stored, and what they accumulate in.
template <class BitsType, class RealType, BitsType Infinity>
struct Format {
    using Bits = BitsType;
    using Real = RealType;
    static constexpr Bits infinity = Infinity;
    static constexpr Bits sign = Bits(1) << (8 * sizeof(Bits) - 1);
    static constexpr Bits nan = sign - 1; // the one NaN that reductions return
};

using F16 = Format<uint16_t, float, 0x7c00>;
using Bf16 = Format<uint16_t, float, 0x7f80>;
using F32 = Format<uint32_t, float, 0x7f800000>;
using F64 = Format<uint64_t, double, 0x7ff0000000000000>;

#endif
