// The links of a chain of element-wise steps (src/kernel/chain.rs), as types. The prelude puts them together, as in
//
//     using Chain = Combine<Keep::Intersection, Operator0, Operand<0, ...>, Operand<1, ...>>;
//
// Each link has the type `Value`, and a function `at` that gives its entries at a few positions of the domain. Those
// are taken in step, so that their loads are in flight together.
//
// Prelude: that of common/axis.cuh, and:
//   Offset
//   ByRow   true if the vectors are rows
#pragma once
#include "common/axis.cuh"
#include "common/pattern.cuh"

constexpr u32 MAX_OPERANDS = 16;

/// How an operand's position follows from the domain's.
enum class Lookup { SamePosition, Search, Strided };
/// Which positions a link has. `Passing` are those of its first operand at which the second has an entry and the
/// operator gives true, and `Failing` are the other positions of its first operand.
enum class Keep { Intersection, Union, Passing, Failing };

/// The arrays of an operand. Those that its lookup and its format do not need are null.
struct OperandArrays {
    /// The operands have different types, so each casts these two.
    const char* values;
    Literal<u64> iso;
    const bool* present;
    const Offset* offsets;
    const u32* indices;
    /// For `Strided`, how far the position moves with the domain's vector, and with its index.
    u64 vector_stride;
    u64 index_stride;
};

struct Inputs {
    OperandArrays operands[MAX_OPERANDS];
    /// The axis that numbers the vectors, and the one that runs along them.
    Axis major;
    Axis minor;
};

/// What a link gives at `N` positions. One with no entry has some value of the right type.
template <class V, u32 N> struct Outcome {
    V values[N];
    bool present[N];
};

/// Looks for some entries in a compressed operand. The searches run for as many rounds as the longest needs.
template <u32 N>
__device__ inline void search_in_step(const OperandArrays& operand, const Entry (&entries)[N], const bool (&wanted)[N],
                                      u64 (&positions)[N], bool (&found)[N]) {
    Span spans[N];
    u32 longest = 0;
#pragma unroll
    for (u32 k = 0; k < N; ++k) {
        spans[k] = wanted[k] ? Pattern{operand.offsets}.span(entries[k].vector) : Span{};
        longest |= spans[k].length;
    }
    for (; longest > 1; longest -= longest / 2) {
#pragma unroll
        for (u32 k = 0; k < N; ++k) {
            const u32 half = spans[k].length / 2;
            if (half && __ldg(operand.indices + (spans[k].start + half)) <= entries[k].index) spans[k].start += half;
            spans[k].length -= half;
        }
    }
#pragma unroll
    for (u32 k = 0; k < N; ++k) {
        positions[k] = spans[k].start;
        found[k] = spans[k].length && __ldg(operand.indices + spans[k].start) == entries[k].index;
    }
}

/// One of `Inputs::operands`. Values that are not read are given as iso.
template <u32 Number, class V, Lookup How, bool IsIso, bool IsBitmap> struct Operand {
    using Value = V;

    /// The outcome need be right only where `wanted` is true, which it is only for entries that exist.
    template <u32 N>
    __device__ static Outcome<V, N> at(const Inputs& inputs, const Entry (&entries)[N], const bool (&wanted)[N]) {
        const OperandArrays& operand = inputs.operands[Number];
        Outcome<V, N> outcome = {};
        u64 positions[N];
        if constexpr (How == Lookup::Search) {
            search_in_step(operand, entries, wanted, positions, outcome.present);
        } else {
#pragma unroll
            for (u32 k = 0; k < N; ++k) {
                // Neighbouring values are loaded whether or not they are wanted, so that they wait for no other load.
                const bool is_read = How == Lookup::SamePosition ? entries[k].exists : wanted[k];
                const u64 strided = entries[k].vector * operand.vector_stride + entries[k].index * operand.index_stride;
                positions[k] = How == Lookup::SamePosition ? entries[k].position : strided;
                outcome.present[k] = is_read && (!IsBitmap || operand.present[positions[k]]);
            }
        }
        const auto& iso = operand.iso.words;
#pragma unroll
        for (u32 k = 0; k < N; ++k) {
            if (IsIso) outcome.values[k] = Literal<V>{iso[0], iso[1], iso[2], iso[3]}.get();
            else if (outcome.present[k]) outcome.values[k] = reinterpret_cast<const V*>(operand.values)[positions[k]];
        }
        return outcome;
    }
};

template <class Input, class V> struct Cast {
    using Value = V;

    template <u32 N>
    __device__ static Outcome<V, N> at(const Inputs& inputs, const Entry (&entries)[N], const bool (&wanted)[N]) {
        const auto input = Input::at(inputs, entries, wanted);
        Outcome<V, N> outcome;
#pragma unroll
        for (u32 k = 0; k < N; ++k) {
            outcome.values[k] = cast<V>(input.values[k]);
            outcome.present[k] = input.present[k];
        }
        return outcome;
    }
};

/// Stands in where only the patterns matter, and the first operand's values stay.
struct NoOperator {
    using T = bool;
    using Out = bool;
};

/// An `Operator` has the names that common/operator.cuh describes: T, Result, Out, FlipXY and apply.
template <Keep What, class Operator, class First, class Second> struct Combine {
    static constexpr bool HAS_OPERATOR = !is_same<Operator, NoOperator>;
    static constexpr bool COMPUTES = HAS_OPERATOR && (What == Keep::Intersection || What == Keep::Union);
    using Out = typename Operator::Out;
    using Value = Conditional<COMPUTES, Out, typename First::Value>;

    __device__ static Out apply(const Inputs& inputs, typename First::Value first, typename Second::Value second,
                                Entry entry) {
        if constexpr (HAS_OPERATOR) {
            const long long i = inputs.major.index(entry.vector);
            const long long j = inputs.minor.index(entry.index);
            const auto x = cast<typename Operator::T>(first);
            const auto y = cast<typename Operator::T>(second);
            constexpr bool FLIP = Operator::FlipXY;
            const auto result = Operator::apply(FLIP ? y : x, FLIP ? x : y, ByRow ? i : j, ByRow ? j : i);
            return cast<Out>(cast<typename Operator::Result>(result));
        } else {
            return true;
        }
    }

    template <u32 N>
    __device__ static Outcome<Value, N> at(const Inputs& inputs, const Entry (&entries)[N], const bool (&wanted)[N]) {
        const auto first = First::at(inputs, entries, wanted);
        const auto second = Second::at(inputs, entries, What == Keep::Union ? wanted : first.present);
        Outcome<Value, N> outcome;
#pragma unroll
        for (u32 k = 0; k < N; ++k) {
            // A branch would cost more than most operators do. A user's own CUDA is given only real entries.
            const bool in_both = first.present[k] & second.present[k];
            const bool applies = in_both || !__is_class(typename Operator::T);
            const Out result = applies ? apply(inputs, first.values[k], second.values[k], entries[k]) : Out{};
            const bool passes = in_both & cast<bool>(result);
            if constexpr (What == Keep::Intersection) outcome.present[k] = in_both;
            else if constexpr (What == Keep::Union) outcome.present[k] = first.present[k] | second.present[k];
            else if constexpr (What == Keep::Passing) outcome.present[k] = passes;
            else outcome.present[k] = first.present[k] & !passes;

            if constexpr (!COMPUTES) outcome.values[k] = first.values[k];
            else if (What == Keep::Intersection || in_both) outcome.values[k] = result;
            else outcome.values[k] = first.present[k] ? cast<Out>(first.values[k]) : cast<Out>(second.values[k]);
        }
        return outcome;
    }
};

/// The result of the chain that ends in the link `Last`, at some entries of the domain. Their coordinates must be in
/// range even if they do not exist.
template <class Last, u32 N>
__device__ inline Outcome<typename Last::Value, N> run_chain(const Inputs& inputs, const Entry (&entries)[N]) {
    bool exists[N];
#pragma unroll
    for (u32 k = 0; k < N; ++k) exists[k] = entries[k].exists;
    return Last::at(inputs, entries, exists);
}
