// kernels/primitives.cuh for the CPU. It takes that file's include guard, so the kernel source that
// follows compiles against this one.
#ifndef SC_PRIMITIVES_CUH
#define SC_PRIMITIVES_CUH

#include "fibers.h"
#include "values.cuh"

extern "C" {
#include "arithmetic.h"
}

#include <algorithm>
#include <time.h>
#include <type_traits>

#define SC_INLINE inline
#define SC_OUTLINE [[maybe_unused]] static
#define SC_UNROLL
#define SC_NO_UNROLL

template <class Args, void (*Kernel)(const Args &)>
struct Registration : CUfunc_st {
    static_assert(sizeof(Args) <= SIM_ARGUMENT_BYTES);

    static void run(const void *arguments) { Kernel(*static_cast<const Args *>(arguments)); }

    explicit Registration(const char *kernel_name) noexcept
        : CUfunc_st{sim_kernels, kernel_name, run, sizeof(Args)}
    {
        sim_kernels = this;
    }
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SC_KERNEL(name, Args, threads)                                                             \
    static void name(const Args &args);                                                            \
    static Registration<Args, name> name##_registration(#name);                                    \
    static void name(const Args &args)
// NOLINTEND(bugprone-macro-parentheses)

inline uint32_t thread_index()
{
    return sim_here()->thread;
}
inline uint32_t thread_count()
{
    return sim_here()->threads;
}
inline uint32_t block_index()
{
    return sim_here()->block;
}
inline uint32_t block_count()
{
    return sim_here()->blocks;
}
inline void block_sync()
{
    sim_block_all(true);
}
inline bool block_all(bool vote)
{
    return sim_block_all(vote);
}
inline Vec from_thread(uint32_t thread, Vec v)
{
    for (uint32_t &word : v.word)
        word = sim_warp_share(word)[thread % SIM_WARP];
    return v;
}
inline bool warp_all(bool vote)
{
    const uint32_t *const votes = sim_warp_share(vote);
    return std::all_of(votes, votes + SIM_WARP, [](uint32_t v) { return v; });
}

template <class T>
T &block_shared()
{
    static_assert(sizeof(T) <= SIM_SHARED_BYTES);
    static char kind;
    return *static_cast<T *>(sim_shared(&kind));
}

inline void shared_min(uint32_t &word, uint32_t value)
{
    word = value < word ? value : word;
}
template <class T>
T here(T value)
{
    return value;
}
inline void relax()
{
    sim_relax();
}

inline uint64_t clock_ns()
{
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return uint64_t(now.tv_sec) * 1000000000 + uint64_t(now.tv_nsec);
}

inline void await_stream() {}
inline void admit_next_kernel() {}

template <class T>
T *global_at(Address at)
{
    if (at % sizeof(T))
        sim_misaligned(at);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return static_cast<T *>(sim_is_device(at) ? reinterpret_cast<void *>(at + SIM_ARENA)
                                              : sim_host_access(at, sizeof(T)));
}

template <class T>
T load(Address at)
{
    T value;
    memcpy(&value, global_at<T>(at), sizeof value);
    return value;
}

template <class T>
void store(Address at, T value)
{
    memcpy(global_at<T>(at), &value, sizeof value);
}

template <class T>
uint32_t load_if(bool on, Address at)
{
    return on ? load<T>(at) : 0;
}
template <class T>
void store_if(bool on, Address at, T value)
{
    if (on)
        store(at, value);
}
template <class T>
T load_once(Address at)
{
    return load<T>(at);
}
template <class T>
void store_once(Address at, T v)
{
    store(at, v);
}
inline void prefetch_line(Address at)
{
    static_cast<void>(*global_at<volatile uint8_t>(at));
}
inline void discard_line(Address at)
{
    memset(global_at<Words<uint8_t, 128>>(at), 0xd5, 128);
}
inline uint32_t load_tag(Address at)
{
    return __atomic_load_n(global_at<uint8_t>(at), __ATOMIC_RELAXED);
}
inline void store_tag(Address at, uint32_t value)
{
    __atomic_store_n(global_at<uint8_t>(at), uint8_t(value), __ATOMIC_RELAXED);
}
inline uint64_t fetch_add_ordered(Address at, uint64_t value)
{
    return __atomic_fetch_add(global_at<uint64_t>(at), value, __ATOMIC_ACQ_REL);
}
inline uint32_t draw_ticket(Address at, uint32_t count)
{
    uint32_t ticket = 0;
    while (!__atomic_compare_exchange_n(global_at<uint32_t>(at), &ticket,
                                        ticket >= count - 1 ? 0 : ticket + 1, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    return ticket;
}
inline uint32_t exchange_32(Address at, uint32_t value)
{
    return __atomic_exchange_n(global_at<uint32_t>(at), value, __ATOMIC_RELAXED);
}
inline uint32_t fetch_add_32(Address at, uint32_t value)
{
    return __atomic_fetch_add(global_at<uint32_t>(at), value, __ATOMIC_RELAXED);
}
inline uint32_t load_signal(Address at)
{
    return __atomic_load_n(global_at<uint32_t>(at), __ATOMIC_RELAXED);
}
inline void store_signal(Address at, uint32_t value)
{
    __atomic_store_n(global_at<uint32_t>(at), value, __ATOMIC_RELAXED);
}
inline uint64_t load_flag(Address at)
{
    return __atomic_load_n(global_at<uint64_t>(at), __ATOMIC_RELAXED);
}
inline uint64_t load_acquire(Address at)
{
    return __atomic_load_n(global_at<uint64_t>(at), __ATOMIC_ACQUIRE);
}
inline void store_release(Address at, uint64_t value)
{
    __atomic_store_n(global_at<uint64_t>(at), value, __ATOMIC_RELEASE);
}

inline Packet load_packet(Address at)
{
    const Packet *const packet = global_at<Packet>(at);
    return {__atomic_load_n(&packet->low, __ATOMIC_ACQUIRE),
            __atomic_load_n(&packet->high, __ATOMIC_ACQUIRE)};
}

inline Packet load_packet_acquire(Address at)
{
    return load_packet(at);
}

inline void store_packet(Address at, Packet p)
{
    Packet *const packet = global_at<Packet>(at);
    __atomic_store_n(&packet->low, p.low, __ATOMIC_RELAXED);
    __atomic_store_n(&packet->high, p.high, __ATOMIC_RELAXED);
}

inline uint64_t fetch_add(Address at, uint64_t value)
{
    return __atomic_fetch_add(global_at<uint64_t>(at), value, __ATOMIC_RELAXED);
}

template <class To, class From>
To bit_cast(From from)
{
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <class F>
constexpr sc_type half_type = std::is_same_v<F, F16> ? SC_F16 : SC_BF16;

template <class F, class = std::enable_if_t<sizeof(typename F::Bits) == 2>>
float widen(F, uint16_t bits)
{
    float value = 0;
    sc_arithmetic_widen(half_type<F>, &value, &bits, 1);
    return value;
}

template <class F, class = std::enable_if_t<sizeof(typename F::Bits) == 2>>
uint16_t narrow(F, float value)
{
    uint16_t bits = 0;
    sc_arithmetic_narrow(half_type<F>, &bits, &value, 1);
    return bits;
}

template <class F>
uint32_t narrow_pair(F, float low, float high)
{
    return narrow(F{}, low) | uint32_t(narrow(F{}, high)) << 16;
}

inline void fence_alias() {}

inline void multimem_store(Address at, Vec v)
{
    for (int i = 0; void *const member = sim_multicast_member(at, i); i++)
        memcpy(member, &v, sizeof v);
}

// In the order in which the GPUs joined the object, which is not rank order.
template <class Element, class Total, class Widen, class Narrow>
Vec sum_members(Address at, Widen to_total, Narrow to_element)
{
    constexpr size_t lanes = sizeof(Vec) / sizeof(Element);
    Words<Element> v = {};
    Total total[lanes] = {};
    for (int i = 0; const void *const member = sim_multicast_member(at, i); i++) {
        memcpy(&v, member, sizeof v);
        for (size_t lane = 0; lane < lanes; lane++)
            total[lane] = i ? total[lane] + to_total(v.word[lane]) : to_total(v.word[lane]);
    }
    for (size_t lane = 0; lane < lanes; lane++)
        v.word[lane] = to_element(total[lane]);
    return bit_cast<Vec>(v);
}

template <class T>
Vec multimem_sum(T, Address at)
{
    const auto same = [](auto x) { return x; };
    if constexpr (std::is_integral_v<T>)
        return sum_members<T, T>(at, same, same);
    else if constexpr (sizeof(typename T::Bits) > 2)
        return sum_members<typename T::Real, typename T::Real>(at, same, same);
    else
        return sum_members<uint16_t, float>(
            at, [](uint16_t x) { return widen(T{}, x); }, [](float x) { return narrow(T{}, x); });
}

#endif
