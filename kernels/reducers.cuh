// The arithmetic. A reducer works on one Word, which holds one or more Elements:
//
//     finish(add(... add(add(start(), word of rank 0), word of rank 1) ...))
//
// `operand` comes from the host (src/reduction.c), and lets one kernel serve several operations.
#ifndef SC_REDUCERS_CUH
#define SC_REDUCERS_CUH

#include "primitives.cuh"

#include <cmath>
#include <type_traits>

template <class T>
struct Lanes {
    using Element = T;
    using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    using Total = Word;
    static constexpr bool reduces = true;
    static constexpr bool common = false; // worth more code
    static constexpr int lanes = sizeof(Word) / sizeof(T);
    static constexpr int bits = 8 * sizeof(T);
    static constexpr Word ones = ~Word(0) / T(~T(0)); // 1 in each lane

    uint64_t operand;

    static SC_INLINE T lane(Word w, int i) { return T(w >> (i * bits)); }

    // Builds a word from f(lane number).
    template <class F>
    static SC_INLINE Word each(F f)
    {
        Word w = 0;
        SC_UNROLL
        for (int i = 0; i < lanes; i++) {
            w |= Word(T(f(i))) << (i * bits);
        }
        return w;
    }

    SC_INLINE Word start() const { return 0; }
    SC_INLINE Word finish(Word total) const { return total; }
};

// Gathers: there is only ever one source.
struct Copy : Lanes<uint8_t> {
    static constexpr bool reduces = false, common = true;
    SC_INLINE Word add(Word, Word w) const { return w; }
};

template <class T>
struct Sum : Lanes<T> {
    using Word = typename Lanes<T>::Word;
    using Multimem = T;

    SC_INLINE Word add(Word total, Word w) const
    {
        if constexpr (Sum::lanes == 1) {
            return total + w;
        } else {
            constexpr Word top = Sum::ones
                                 << (Sum::bits - 1); // kept apart, so that no lane carries
            return ((total & ~top) + (w & ~top)) ^ ((total ^ w) & top);
        }
    }
};

template <class T>
struct Product : Lanes<T> {
    using Word = typename Lanes<T>::Word;

    SC_INLINE Word start() const { return Product::ones; }
    SC_INLINE Word add(Word total, Word w) const
    {
        return Product::each([&](int i) { return Word(this->lane(total, i)) * this->lane(w, i); });
    }
};

// The unsigned minimum of values XORed with the operand: flipping the sign bit orders signed
// values, and flipping every bit gives the maximum.
template <class T>
struct Min : Lanes<T> {
    using Word = typename Lanes<T>::Word;

    static SC_INLINE Word least(Word a, Word b)
    {
        return Min::each([&](int i) {
            return Min::lane(a, i) < Min::lane(b, i) ? Min::lane(a, i) : Min::lane(b, i);
        });
    }

    SC_INLINE Word start() const { return ~Word(0); }
    SC_INLINE Word add(Word total, Word w) const { return least(total, w ^ Word(this->operand)); }
    SC_INLINE Word finish(Word total) const { return total ^ Word(this->operand); }
};

// Min on keys that sort as the numbers do, with -0 below +0. A NaN has key 0, so it always wins.
template <class F>
struct FloatMin : Min<typename F::Bits> {
    using Bits = typename F::Bits;
    using Word = typename Lanes<Bits>::Word;

    SC_INLINE Word add(Word total, Word w) const
    {
        return this->least(total, this->each([&](int i) -> Bits {
            const Bits x = this->lane(w, i);
            const Bits key = x & F::sign ? ~x : x | F::sign;
            return Bits(x & F::nan) > F::infinity ? 0 : key ^ Bits(this->operand);
        }));
    }

    SC_INLINE Word finish(Word total) const
    {
        return this->each([&](int i) -> Bits {
            const Bits key = this->lane(total, i) ^ Bits(this->operand);
            const Bits x = key & F::sign ? key ^ F::sign : ~key;
            return this->lane(total, i) == 0 ? F::nan : x;
        });
    }
};

SC_INLINE float widen(F32, uint32_t bits)
{
    return bit_cast<float>(bits);
}

SC_INLINE double widen(F64, uint64_t bits)
{
    return bit_cast<double>(bits);
}

// Accumulates in F::Real and rounds once.
template <class F, bool Multiply>
struct FloatArithmetic : Lanes<typename F::Bits> {
    using Word = typename Lanes<typename F::Bits>::Word;
    using Real = typename F::Real;
    using Multimem = F;
    static constexpr bool common = !Multiply;
    struct Total {
        Real lane[FloatArithmetic::lanes];
    };

    SC_INLINE Total start() const
    {
        Total total;
        SC_UNROLL
        for (Real &x : total.lane) {
            x = Multiply ? Real(1) : -Real(0);
        }
        return total;
    }

    SC_INLINE Total add(Total total, Word w) const
    {
        SC_UNROLL
        for (int i = 0; i < FloatArithmetic::lanes; i++) {
            const Real x = widen(F{}, this->lane(w, i));
            total.lane[i] = Multiply ? total.lane[i] * x : total.lane[i] + x;
        }
        return total;
    }

    SC_INLINE Word finish(Total total) const
    {
        if constexpr (FloatArithmetic::lanes == 2)
            return narrow_pair(F{}, total.lane[0], total.lane[1]);
        else
            return std::isnan(total.lane[0]) ? F::nan : bit_cast<Word>(total.lane[0]);
    }
};

template <class F>
using FloatSum = FloatArithmetic<F, false>;
template <class F>
using FloatProduct = FloatArithmetic<F, true>;

// Counts the ranks whose element is not 0. Bit n of the operand is the result for a count of n.
template <class T>
struct Logic : Lanes<T> {
    using Word = typename Lanes<T>::Word;

    SC_INLINE Word add(Word total, Word w) const
    {
        return total + Logic::each([&](int i) { return this->lane(w, i) != 0; });
    }

    SC_INLINE Word finish(Word total) const
    {
        return Logic::each(
            [&](int i) { return uint32_t(this->operand) >> (this->lane(total, i) & 31) & 1; });
    }
};

// AND of values XORed with the operand: flipping every bit gives OR.
struct BitAnd : Lanes<uint8_t> {
    SC_INLINE Word start() const { return ~Word(0); }
    SC_INLINE Word add(Word total, Word w) const { return total & (w ^ Word(operand)); }
    SC_INLINE Word finish(Word total) const { return total ^ Word(operand); }
};

struct BitXor : Lanes<uint8_t> {
    SC_INLINE Word add(Word total, Word w) const { return total ^ w; }
};

template <class R>
SC_INLINE R make_reducer(uint64_t operand)
{
    R reducer;
    reducer.operand = operand;
    return reducer;
}

// A reducer applied to a whole Vec or Unit.
template <class R, class Value>
struct Accumulator {
    using Split = Words<typename R::Word, sizeof(Value)>;
    static constexpr int words = sizeof(Value) / sizeof(typename R::Word);
    typename R::Total total[words];

    SC_INLINE void start(R reducer)
    {
        SC_UNROLL
        for (auto &t : total) {
            t = reducer.start();
        }
    }

    SC_INLINE void add(R reducer, Value value)
    {
        const auto split = bit_cast<Split>(value);
        SC_UNROLL
        for (int i = 0; i < words; i++) {
            total[i] = reducer.add(total[i], split.word[i]);
        }
    }

    SC_INLINE Value finish(R reducer) const
    {
        Split split;
        SC_UNROLL
        for (int i = 0; i < words; i++) {
            split.word[i] = reducer.finish(total[i]);
        }
        return bit_cast<Value>(split);
    }
};

#endif
