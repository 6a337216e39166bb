// Folds by the prelude's monoid, in a thread, a warp and a block. The order of the terms depends only on their
// positions, so float results are the same bits on every run.
//
// Prelude: T; add(x, y); neutral(); terminal(), which counts if HasTerminal; AnyTermEnds.
#pragma once
#include "warp.cuh"

/// A fold that may have had no terms yet.
struct Sum {
    T value;
    bool any;

    __device__ Sum() : value(neutral()), any(false) {}
    __device__ Sum(T value, bool any) : value(value), any(any) {}

    __device__ void take(T term) {
        value = AnyTermEnds ? term : add(value, term);
        any = true;
    }

    __device__ void take(Sum other) {
        if (!AnyTermEnds) value = add(value, other.value);
        else if (other.any) value = other.value;
        any |= other.any;
    }

    __device__ bool ended() const { return AnyTermEnds ? any : HasTerminal && any && are_equal(value, terminal()); }
};

/// A `Sum` in memory that the host, or a later kernel, reads.
struct Partial {
    Literal<T> value;
    u64 any;

    __device__ void set(Sum sum) { value.set(sum.value), any = sum.any; }
    __device__ Sum get() const { return Sum(value.get(), any); }
};

/// Folds each aligned group of `Lanes` lanes; the group's first lane holds the result.
template <u32 Lanes = WARP> __device__ inline Sum warp_fold(Sum mine) {
    u32 any = warp_vote(mine.any);
#pragma unroll
    for (u32 gap = 1; gap < Lanes; gap *= 2) {
        u32 other_lanes = low_bits(gap) << ((lane() ^ gap) & ~(gap - 1));
        mine.take(Sum(warp_swap(mine.value, gap), any & other_lanes));
    }
    return mine;
}

/// Folds a block of `BLOCK` threads; thread 0 holds the result. A barrier must come between two calls.
__device__ inline Sum block_fold(Sum mine) {
    __shared__ T values[BLOCK / WARP];
    __shared__ bool any[BLOCK / WARP];
    mine = warp_fold(mine);
    if (lane() == 0) values[warp_in_block()] = mine.value, any[warp_in_block()] = mine.any;
    __syncthreads();
    return warp_fold<BLOCK / WARP>(lane() < BLOCK / WARP ? Sum(values[lane()], any[lane()]) : Sum());
}
