// Everything that is particular to the GPU: PTX, fences, thread indices. The other kernel files are
// plain C++ on top of this one, and reach memory only through it.
//
// Flags and packets use system scope even where ranks share a GPU, so that one GPU runs the same
// instructions as eight.
#ifndef SC_PRIMITIVES_CUH
#define SC_PRIMITIVES_CUH

#include "values.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define SC_INLINE __device__ __forceinline__
#define SC_OUTLINE static __device__ __noinline__
#define SC_UNROLL _Pragma("unroll")
#define SC_NO_UNROLL _Pragma("unroll 1")

// Two of the largest blocks fit on an SM: the host counts on that when it sizes grids.
#define SC_KERNEL(name, Args, threads)                                                             \
    extern "C" __global__ void __launch_bounds__(threads, 2) name(const __grid_constant__ Args args)

// ---- Threads ----

SC_INLINE uint32_t thread_index()
{
    return threadIdx.x;
}

SC_INLINE uint32_t thread_count()
{
    return blockDim.x;
}

SC_INLINE uint32_t block_index()
{
    return blockIdx.x;
}

SC_INLINE uint32_t block_count()
{
    return gridDim.x;
}

SC_INLINE void block_sync()
{
    __syncthreads();
}

// A block_sync that also tells whether every thread passed true.
SC_INLINE bool block_all(bool vote)
{
    return __syncthreads_and(vote);
}

// These two wait for the whole warp. Its threads are counted modulo SC_WARP.
SC_INLINE Vec from_thread(uint32_t thread, Vec v)
{
    SC_UNROLL
    for (uint32_t &word : v.word) {
        word = __shfl_sync(~0U, word, int(thread));
    }
    return v;
}

SC_INLINE bool warp_all(bool vote)
{
    return __all_sync(~0U, vote);
}

// The block's one uninitialized T.
template <class T>
SC_INLINE T &block_shared()
{
    __shared__ T value;
    return value;
}

SC_INLINE void shared_min(uint32_t &word, uint32_t value)
{
    atomicMin(&word, value);
}

// The value, computed at this very place. The compiler otherwise lifts arithmetic out of loops, or
// repeats it for each conditional access, until the registers spill.
SC_INLINE uint32_t here(uint32_t value)
{
    asm volatile("" : "+r"(value));
    return value;
}

SC_INLINE uint64_t here(uint64_t value)
{
    asm volatile("" : "+l"(value));
    return value;
}

// Called on each turn of a spin loop.
SC_INLINE void relax() {}

SC_INLINE uint64_t clock_ns()
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// Returns once all earlier work of the stream is complete and visible. A kernel that may be
// launched early (programmatic dependent launch) must call this before it touches memory that
// such work may use.
SC_INLINE void await_stream()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Lets the next kernel of the stream start, up to its own await_stream. It then takes room on the
// GPU, so call this only after hearing from this block of every peer: all of them then have theirs.
// One thread's call may count for its whole block.
SC_INLINE void admit_next_kernel()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// ---- Ordinary (weak) accesses, naturally aligned ----

template <class T>
SC_INLINE T *global_at(Address at)
{
    return static_cast<T *>(__cvta_global_to_generic(at));
}

template <class T>
SC_INLINE T load(Address at)
{
    return *global_at<const T>(at);
}

template <class T>
SC_INLINE void store(Address at, T value)
{
    *global_at<T>(at) = value;
}

// For data that passes once, and should leave the cache before scratch does.
template <class T>
SC_INLINE T load_once(Address at)
{
    return __ldcs(global_at<const T>(at));
}

template <>
SC_INLINE Vec load_once(Address at)
{
    const auto v = load_once<uint4>(at);
    return {{v.x, v.y, v.z, v.w}};
}

template <class T>
SC_INLINE void store_once(Address at, T value)
{
    __stcs(global_at<T>(at), value);
}

SC_INLINE void store_once(Address at, Vec v)
{
    __stcs(global_at<uint4>(at), make_uint4(v.word[0], v.word[1], v.word[2], v.word[3]));
}

// The same, and they never become a branch. A load that is off gives 0.
#define SC_IF(access) "{ .reg .pred on; setp.ne.u32 on, %2, 0; @on " access "; }"

template <class T> // uint8_t or uint32_t
SC_INLINE uint32_t load_if(bool on, Address at)
{
    uint32_t v = 0;
    if constexpr (sizeof(T) == 1)
        asm volatile(SC_IF("ld.global.cs.u8 %0, [%1]") : "+r"(v) : "l"(at), "r"(+on) : "memory");
    else
        asm volatile(SC_IF("ld.global.cs.u32 %0, [%1]") : "+r"(v) : "l"(at), "r"(+on) : "memory");
    return v;
}

SC_INLINE void store_if(bool on, Address at, uint8_t v)
{
    asm volatile(SC_IF("st.global.cs.u8 [%0], %1")::"l"(at), "r"(+v), "r"(+on) : "memory");
}

SC_INLINE void store_if(bool on, Address at, uint32_t v)
{
    asm volatile(SC_IF("st.global.cs.u32 [%0], %1")::"l"(at), "r"(v), "r"(+on) : "memory");
}

SC_INLINE void store_if(bool on, Address at, Vec v)
{
    asm volatile(SC_IF("st.global.cs.v4.u32 [%0], {%1, %3, %4, %5}")::"l"(at), "r"(v.word[0]),
                 "r"(+on), "r"(v.word[1]), "r"(v.word[2]), "r"(v.word[3])
                 : "memory");
}

// Brings a 128-byte line into L2.
SC_INLINE void prefetch_line(Address at)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
}

// Gives up the contents of a 128-byte line, so that L2 need not write it back. It counts as a
// store.
SC_INLINE void discard_line(Address at)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("discard.global.L2 [%0], 128;" ::"l"(at) : "memory");
#endif
}

// ---- Strong accesses, at system scope ----

SC_INLINE uint32_t load_tag(Address at)
{
    uint32_t value;
    asm volatile("ld.relaxed.sys.global.u8 %0, [%1];" : "=r"(value) : "l"(at) : "memory");
    return value;
}

SC_INLINE void store_tag(Address at, uint32_t value)
{
    asm volatile("st.relaxed.sys.global.u8 [%0], %1;" ::"l"(at), "r"(value) : "memory");
}

SC_INLINE uint32_t load_signal(Address at)
{
    uint32_t value;
    asm volatile("ld.relaxed.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(at) : "memory");
    return value;
}

SC_INLINE void store_signal(Address at, uint32_t value)
{
    asm volatile("st.relaxed.sys.global.u32 [%0], %1;" ::"l"(at), "r"(value) : "memory");
}

SC_INLINE uint64_t load_flag(Address at)
{
    uint64_t value;
    asm volatile("ld.relaxed.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(at) : "memory");
    return value;
}

SC_INLINE uint64_t load_acquire(Address at)
{
    uint64_t value;
    asm volatile("ld.acquire.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(at) : "memory");
    return value;
}

SC_INLINE void store_release(Address at, uint64_t value)
{
    asm volatile("st.release.sys.global.u64 [%0], %1;" ::"l"(at), "l"(value) : "memory");
}

// A vector access is one access per element: each half is atomic, the pair is not.
SC_INLINE Packet load_packet(Address at)
{
    Packet p;
    asm volatile("ld.relaxed.sys.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(p.low), "=l"(p.high)
                 : "l"(at)
                 : "memory");
    return p;
}

SC_INLINE Packet load_packet_acquire(Address at)
{
    Packet p;
    asm volatile("ld.acquire.sys.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(p.low), "=l"(p.high)
                 : "l"(at)
                 : "memory");
    return p;
}

SC_INLINE void store_packet(Address at, Packet p)
{
    asm volatile("st.relaxed.sys.global.v2.u64 [%0], {%1, %2};" ::"l"(at), "l"(p.low), "l"(p.high)
                 : "memory");
}

// Relaxed, on a word that only this rank's kernels touch.
SC_INLINE uint64_t fetch_add(Address at, uint64_t value)
{
    return atomicAdd(global_at<unsigned long long>(at), value);
}

// The same, acquiring and releasing within this GPU.
SC_INLINE uint64_t fetch_add_ordered(Address at, uint64_t value)
{
    asm volatile("atom.acq_rel.gpu.global.add.u64 %0, [%1], %0;"
                 : "+l"(value)
                 : "l"(at)
                 : "memory");
    return value;
}

// Counts from 0 to `count` - 1, and then from 0 again.
SC_INLINE uint32_t draw_ticket(Address at, uint32_t count)
{
    return atomicInc_system(global_at<uint32_t>(at), count - 1);
}

SC_INLINE uint32_t exchange_32(Address at, uint32_t value)
{
    return atomicExch(global_at<uint32_t>(at), value);
}

SC_INLINE uint32_t fetch_add_32(Address at, uint32_t value)
{
    return atomicAdd(global_at<uint32_t>(at), value);
}

// ---- Floating point ----

template <class To, class From>
SC_INLINE To bit_cast(From from)
{
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

SC_INLINE float widen(F16, uint16_t bits)
{
    return __half2float(__ushort_as_half(bits));
}

// Rounds two numbers into a word. The maximum turns any NaN into the canonical one.
SC_INLINE uint32_t narrow_pair(F16, float low, float high)
{
    const __half2 pair = __floats2half2_rn(low, high);
    return bit_cast<uint32_t>(__hmax2_nan(pair, pair));
}

SC_INLINE float widen(Bf16, uint16_t bits)
{
    return __uint_as_float(uint32_t(bits) << 16);
}

SC_INLINE uint32_t narrow_pair(Bf16, float low, float high)
{
    const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
    return bit_cast<uint32_t>(__hmax2_nan(pair, pair));
}

// ---- Multicast addresses (sm_90 and later; the host never launches these elsewhere) ----

#if __CUDA_ARCH__ >= 900
#define SC_MULTIMEM(...) asm volatile(__VA_ARGS__)
#else
#define SC_MULTIMEM(...) __trap()
#endif

// Orders accesses to the same memory through a multicast and a unicast address.
SC_INLINE void fence_alias()
{
    SC_MULTIMEM("fence.proxy.alias;" ::: "memory");
}

SC_INLINE void multimem_store(Address at, Vec v)
{
    SC_MULTIMEM("multimem.st.relaxed.sys.global.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(at),
                "r"(v.word[0]), "r"(v.word[1]), "r"(v.word[2]), "r"(v.word[3])
                : "memory");
}

#define SC_MULTIMEM_VECTOR_SUM(Format, suffix)                                                     \
    SC_INLINE Vec multimem_sum(Format, Address at)                                                 \
    {                                                                                              \
        Vec v = {};                                                                                \
        SC_MULTIMEM("multimem.ld_reduce.relaxed.sys.global.add" suffix " {%0, %1, %2, %3}, [%4];"  \
                    : "=r"(v.word[0]), "=r"(v.word[1]), "=r"(v.word[2]), "=r"(v.word[3])           \
                    : "l"(at)                                                                      \
                    : "memory");                                                                   \
        return v;                                                                                  \
    }

#define SC_MULTIMEM_SCALAR_SUM(Format, Word, suffix, constraint)                                   \
    SC_INLINE Vec multimem_sum(Format, Address at)                                                 \
    {                                                                                              \
        Words<Word> v = {};                                                                        \
        SC_UNROLL                                                                                  \
        for (uint32_t i = 0; i < sizeof v / sizeof(Word); i++) {                                   \
            SC_MULTIMEM("multimem.ld_reduce.relaxed.sys.global.add" suffix " %0, [%1];"            \
                        : constraint(v.word[i])                                                    \
                        : "l"(at + i * sizeof(Word))                                               \
                        : "memory");                                                               \
        }                                                                                          \
        return bit_cast<Vec>(v);                                                                   \
    }

// The sum over all ranks of the 16 bytes at a multicast address, in an unspecified order.
SC_MULTIMEM_VECTOR_SUM(F16, ".acc::f32.v4.f16x2")
SC_MULTIMEM_VECTOR_SUM(Bf16, ".acc::f32.v4.bf16x2")
SC_MULTIMEM_VECTOR_SUM(F32, ".v4.f32")
SC_MULTIMEM_SCALAR_SUM(F64, uint64_t, ".f64", "=l")
SC_MULTIMEM_SCALAR_SUM(uint32_t, uint32_t, ".u32", "=r")
SC_MULTIMEM_SCALAR_SUM(uint64_t, uint64_t, ".u64", "=l")

#endif
