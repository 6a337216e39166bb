// Terms and totals of the masked product, and the dot products that one thread computes alone.
//
// Prelude: that of sum.cuh; multiply(near, far); Counting, if every term is 1.
#pragma once
#include "dot3.cuh"
#include "sum.cuh"

__device__ inline T term(const Job& job, Offset near, Offset far) {
    if constexpr (Counting) return T(1);
    else return multiply(job.near.value<T>(near), job.far.value<T>(far));
}

__device__ inline void store(const Job& job, Offset position, T value) {
    if (job.sums) static_cast<T*>(job.sums)[position] = value;
}

/// A thread's share of a fused fold. Only exact monoids are fused, so the order of the atomics does not matter.
struct Total {
    u64 count = 0;
    Sum sum;

    __device__ void take(Sum part) {
        if constexpr (Counting) count += part.value;
        else sum.take(part);
    }

    /// The whole warp calls this. A counter holds its bits xor those of `neutral()`, so that it can start as zero.
    __device__ void publish(const Job& job) {
        u64* total = job.status->totals[thread_in_grid() / WARP % TOTALS];
        if constexpr (Counting) {
            if (!warp_vote(count)) return;
            count = warp_running_sum(count);
            if (lane() == WARP - 1) atomicAdd(total, count);
        } else {
            sum = warp_fold(sum);
            u64 origin = to_bits(neutral()), expected = 0;
            while (lane() == 0 && sum.any) {
                u64 seen = atomicCAS(total, expected, to_bits(add(from_bits<T>(expected ^ origin), sum.value)) ^ origin);
                if (seen == expected) break;
                expected = seen;
            }
        }
    }
};

/// Merges two sparse vectors that are not empty, an index at a time.
__device__ inline Sum merge_singly(const Job& job, Span near, Span far) {
    Sum sum;
    Offset a = near.start, a_end = a + near.length, b = far.start, b_end = b + far.length;
    u32 x = __ldg(job.near.indices + a), y = __ldg(job.far.indices + b);
    while (true) {
        bool near_moves = x <= y, far_moves = y <= x;
        if (x == y) sum.take(term(job, a, b));
        a += near_moves, b += far_moves;
        if (a == a_end || b == b_end || sum.ended()) return sum;
        if (near_moves) x = __ldg(job.near.indices + a);
        if (far_moves) y = __ldg(job.far.indices + b);
    }
}

/// Walks a vector in aligned quads. Places outside the vector read as values that match nothing: `Filler` differs
/// between the two sides of a merge, and is above every index.
template <u32 Filler> struct Quads {
    const u32* indices;
    Offset at, end;
    uint4 quad;

    __device__ Quads(const u32* indices, Span span) : indices(indices), at(span.start & ~Offset(3)), end(span.start + span.length) {
        load();
        u32 skipped = span.start % 4;
        if (skipped > 0) quad.x = Filler;
        if (skipped > 1) quad.y = Filler;
        if (skipped > 2) quad.z = Filler;
    }

    __device__ void load() {
        quad = __ldg(reinterpret_cast<const uint4*>(indices + at));
        u32 left = end - at;
        if (left < 2) quad.y = Filler;
        if (left < 3) quad.z = Filler;
        if (left < 4) quad.w = Filler;
    }
};

/// Merges two sparse vectors that are not empty, four indices against four. It makes a quarter of the loads.
__device__ inline Sum merge_quads(const Job& job, Span near, Span far) {
    Sum sum;
    Quads<NONE> a(job.near.indices, near);
    Quads<NONE - 1> b(job.far.indices, far);
    while (true) {
        u32 keys[4] = {a.quad.x, a.quad.y, a.quad.z, a.quad.w};
#pragma unroll
        for (u32 k = 0; k < 4; ++k) {
            bool x = keys[k] == b.quad.x, y = keys[k] == b.quad.y, z = keys[k] == b.quad.z, w = keys[k] == b.quad.w;
            if (x | y | z | w) sum.take(term(job, a.at + k, b.at + (x ? 0 : y ? 1 : z ? 2 : 3)));
        }
        bool near_moves = a.quad.w <= b.quad.w;
        if (near_moves) a.at += 4;
        else b.at += 4;
        if (a.at >= a.end || b.at >= b.end || sum.ended()) return sum;
        if (near_moves) a.load();
        else b.load();
    }
}

/// Looks up the indices at `first`, `first + stride` and so on of one vector in the other: by search if that one is
/// sparse, and directly if it is dense.
__device__ inline Sum look_up_each(const Job& job, Span near, Span far, bool near_streams, u32 first, u32 stride) {
    const u32* keys = near_streams ? job.near.indices + near.start : job.far.indices + far.start;
    u32 count = near_streams ? near.length : far.length;
    Span other = near_streams ? far : near;
    Sum sum;
    for (u64 k = first; k < count && !sum.ended(); k += stride) {
        u32 key = __ldg(keys + k), position = key;
        bool found;
        if constexpr (NearDense || FarDense) found = (NearDense ? job.near : job.far).has(other.start + key);
        else found = search((near_streams ? job.far.indices : job.near.indices) + other.start, other.length, key, position);
        if (found) sum.take(term(job, near.start + (near_streams ? k : position), far.start + (near_streams ? position : k)));
    }
    return sum;
}
