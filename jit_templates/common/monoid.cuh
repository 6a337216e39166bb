// Sums by the prelude's monoid, in a thread, a warp and a block. The order of the terms depends only on their
// positions, so float results are the same bits on every run.
//
// Prelude:
//   T             the monoid's type
//   add(x, y)     its operator
//   neutral()     a value that changes no bit of what it is added to
//   HasTerminal   true if no term can change a sum that has reached `terminal()`
//   IsAnyMonoid   true if any one term may be the sum
#pragma once
#include "common/warp.cuh"

/// A sum that may have had no terms yet.
struct Sum {
    T value;
    bool has_term;

    __device__ Sum() : value(neutral()), has_term(false) {}
    __device__ Sum(T value, bool has_term) : value(value), has_term(has_term) {}

    __device__ void accumulate(T term) {
        value = IsAnyMonoid ? term : add(value, term);
        has_term = true;
    }

    __device__ void accumulate(Sum other) {
        if (!IsAnyMonoid) value = add(value, other.value);
        else if (other.has_term) value = other.value;
        has_term |= other.has_term;
    }

    /// True if the remaining terms can be skipped.
    __device__ bool is_terminal() const {
        return IsAnyMonoid ? has_term : HasTerminal && has_term && are_equal(value, terminal());
    }
};

/// A `Sum` in global memory, for the host or a later kernel to read.
struct Partial {
    Literal<T, word_count<T>> value;
    u64 has_term;

    __device__ void set(Sum sum) {
        value.set(sum.value);
        has_term = sum.has_term;
    }

    __device__ Sum get() const { return Sum(value.get(), has_term); }
};

/// Reduces each aligned group of `Lanes` lanes. The group's first lane holds the result.
template <u32 Lanes = WARP> __device__ inline Sum warp_reduce(Sum mine) {
    const u32 lanes_with_terms = warp_ballot(mine.has_term);
#pragma unroll
    for (u32 gap = 1; gap < Lanes; gap *= 2) {
        // These are the lanes whose terms the partner has gathered so far.
        const u32 partner_lanes = low_bits(gap) << ((lane() ^ gap) & ~(gap - 1));
        mine.accumulate(Sum(warp_shuffle_xor(mine.value, gap), lanes_with_terms & partner_lanes));
    }
    return mine;
}

/// Reduces a block of `BLOCK` threads. Thread 0 holds the result. A barrier must come between two calls.
__device__ inline Sum block_reduce(Sum mine) {
    constexpr u32 WARPS = BLOCK / WARP;
    __shared__ T values[WARPS];
    __shared__ bool has_terms[WARPS];
    mine = warp_reduce(mine);
    if (lane() == 0) {
        values[warp_in_block()] = mine.value;
        has_terms[warp_in_block()] = mine.has_term;
    }
    __syncthreads();
    return warp_reduce<WARPS>(lane() < WARPS ? Sum(values[lane()], has_terms[lane()]) : Sum());
}
