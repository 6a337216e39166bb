// The terms of a dot product, and where its sum goes.
//
// Prelude: those of dot3/job.cuh and common/monoid.cuh, and:
//   multiply(a, b)   with A's value first
//   Commutes         true if multiply(a, b) equals multiply(b, a)
#pragma once
#include "common/monoid.cuh"
#include "dot3/job.cuh"

__device__ inline T term(const Job& job, Offset a_position, Offset b_position) {
    if constexpr (Counting) return cast<T>(1);
    else return multiply(job.a.value<T>(a_position), job.b.value<T>(b_position));
}

/// Adds the terms at up to four pairs of positions. Every value is asked for before the first is used.
__device__ inline void add_four_terms(const Job& job, Sum& sum, const bool (&hits)[4], const Offset (&a_positions)[4],
                                      const Offset (&b_positions)[4]) {
    T a[4] = {};
    T b[4] = {};
#pragma unroll
    for (u32 k = 0; k < 4; ++k) {
        if (!Counting && hits[k]) {
            a[k] = job.a.value<T>(a_positions[k]);
            b[k] = job.b.value<T>(b_positions[k]);
        }
    }
#pragma unroll
    for (u32 k = 0; k < 4; ++k)
        if (hits[k]) sum.accumulate(multiply(a[k], b[k]));
}

/// True if the dot product has a term, so that its entry is no zombie. When counting, a count above zero says so, which
/// saves keeping a flag.
__device__ inline bool has_value(Sum sum) { return Counting ? cast<bool>(sum.value) : sum.has_term; }

/// Stores an entry's value, unless only its existence is wanted.
__device__ inline void store(const Job& job, Offset position, T value) {
    if (!(Counting && IsAnyMonoid)) static_cast<T*>(job.sums)[position] = value;
}

/// Under `Mirror`, stores the value of entry (i, j) at (j, i) too. `mirror` is the position of (j, i), or equals
/// `position` if the mask has no such other entry.
__device__ inline void store_mirror(const Job& job, Offset position, Offset mirror, T value) {
    if (Mirror && mirror != position) {
        job.mark_alive(mirror);
        store(job, mirror, value);
    }
}

/// Stores the sum of an entry of this warp's tile if it has one, and notes that in the tile's flags in shared memory.
__device__ inline void store_in_tile(const Job& job, u32 entry, Sum sum, bool (&alive)[TILE]) {
    if (!has_value(sum)) return;
    alive[entry] = true;
    store(job, Offset(warp_tile()) * TILE + entry, sum.value);
}

/// Copies the flags that `store_in_tile` set in shared memory to the tile's bits in `job.alive`. The whole warp calls
/// this.
__device__ inline void publish_alive(const Job& job, const bool (&alive)[TILE]) {
    __syncwarp();
    const bool* own = alive + lane();
    store_ballots(job.alive, {own[0], own[WARP], own[2 * WARP], own[3 * WARP]});
}

/// A thread's share of the sum of all of C. Only exact monoids are fused, so the order of the atomics does not matter.
struct Total {
    u64 count = 0;
    Sum sum;

    __device__ void accumulate(Sum part) {
        if constexpr (Counting) count += cast<u32>(part.value);
        else sum.accumulate(part);
    }

    /// Adds the warp's shares to its counter. The whole warp calls this.
    __device__ void publish(const Job& job) {
        u64* counter = job.warp_counter();
        if constexpr (Counting) {
            if (!warp_ballot(count)) return;
            count = warp_inclusive_sum(count);
            if (lane() == WARP - 1) atomicAdd(counter, count);
        } else {
            sum = warp_reduce(sum);
            // A counter holds the bits of its value xor those of `neutral()`, so that it can begin as zero.
            const u64 origin = to_bits(neutral());
            u64 expected = 0;
            while (lane() == 0 && sum.has_term) {
                const u64 updated = to_bits(add(from_bits<T>(expected ^ origin), sum.value)) ^ origin;
                const u64 seen = atomicCAS(counter, expected, updated);
                if (seen == expected) break;
                expected = seen;
            }
        }
    }
};
