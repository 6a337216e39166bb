// Terms and totals of the masked product, and the dot products that one thread computes alone.
//
// Prelude: that of sum.cuh; multiply(near, far); Commutes, if it does; Counting, if every term is 1.
#pragma once
#include "dot3.cuh"
#include "sum.cuh"

__device__ inline T term(const Job& job, Offset near, Offset far) {
    if constexpr (Counting) return cast<T>(1);
    else return multiply(job.near.value<T>(near), job.far.value<T>(far));
}

/// Adds the terms at up to four pairs of positions. Every value is asked for before the first is used.
__device__ inline void take_four(const Job& job, Sum& sum, const bool (&hits)[4], const Offset (&near)[4],
                                 const Offset (&far)[4]) {
    T x[4] = {}, y[4] = {};
#pragma unroll
    for (u32 k = 0; k < 4; ++k)
        if (!Counting && hits[k]) x[k] = job.near.value<T>(near[k]), y[k] = job.far.value<T>(far[k]);
#pragma unroll
    for (u32 k = 0; k < 4; ++k)
        if (hits[k]) sum.take(multiply(x[k], y[k]));
}

/// Counts are their own flag, which saves keeping one.
__device__ inline bool has_value(Sum sum) { return Counting ? cast<bool>(sum.value) : sum.any; }

__device__ inline void store(const Job& job, Offset position, T value) {
    if (!(Counting && AnyTermEnds)) static_cast<T*>(job.sums)[position] = value;
}

/// Gives an entry's value to its mirror image, if it has one.
__device__ inline void store_image(const Job& job, Offset position, Offset image, T value) {
    if (Mirror && image != position) job.revive(image), store(job, image, value);
}

/// A thread's share of a fused fold. Only exact monoids are fused, so the order of the atomics does not matter.
struct Total {
    u64 count = 0;
    Sum sum;

    __device__ void take(Sum part) {
        if constexpr (Counting) count += cast<u32>(part.value);
        else sum.take(part);
    }

    /// The whole warp calls this. A counter holds its bits xor those of `neutral()`, so that it can start as zero.
    __device__ void publish(const Job& job) {
        u64* total = job.own_total();
        if constexpr (Counting) {
            if (!warp_vote(count)) return;
            count = warp_running_sum(count);
            if (lane() == WARP - 1) atomicAdd(total, count);
        } else {
            sum = warp_fold(sum);
            u64 origin = to_bits(neutral()), expected = 0;
            while (lane() == 0 && sum.any) {
                u64 seen =
                    atomicCAS(total, expected, to_bits(add(from_bits<T>(expected ^ origin), sum.value)) ^ origin);
                if (seen == expected) break;
                expected = seen;
            }
        }
    }
};

/// Walks a vector four indices at a time. If `Aligned`, a quad is one 16-byte load; else it is four loads, but a short
/// vector never straddles two. Places outside the vector read as `Filler`, which is above every index and differs
/// between the two sides of a merge.
template <u32 Filler, bool Aligned> struct Quads {
    const u32* indices;
    Offset at;
    int left;
    uint4 quad;

    __device__ Quads(const u32* indices, Span span) : indices(indices) {
        u32 skipped = Aligned ? span.start % 4 : 0;
        at = span.start - skipped, left = span.length + skipped;
        load();
        if (skipped > 0) quad.x = Filler;
        if (skipped > 1) quad.y = Filler;
        if (skipped > 2) quad.z = Filler;
    }

    __device__ void load() {
        const u32* first = indices + at;
        if constexpr (Aligned) quad = load_with_line(first);
        else quad.x = __ldg(first);
        quad.y = left < 2 ? Filler : Aligned ? quad.y : __ldg(first + 1);
        quad.z = left < 3 ? Filler : Aligned ? quad.z : __ldg(first + 2);
        quad.w = left < 4 ? Filler : Aligned ? quad.w : __ldg(first + 3);
    }
};

/// Merges two short sparse vectors that are not empty, four indices against four.
template <bool Aligned> __device__ inline Sum merge(const Job& job, Span near, Span far) {
    Sum sum;
    Quads<NONE, Aligned> a(job.near.indices, near);
    Quads<NONE - 1, Aligned> b(job.far.indices, far);
    while (true) {
        u32 keys[4] = {a.quad.x, a.quad.y, a.quad.z, a.quad.w};
        bool hits[4];
#pragma unroll
        for (u32 k = 0; k < 4; ++k)
            hits[k] = (keys[k] == b.quad.x) | (keys[k] == b.quad.y) | (keys[k] == b.quad.z) | (keys[k] == b.quad.w);
        if (Counting || hits[0] | hits[1] | hits[2] | hits[3]) {
            auto place = [&](u32 key) {
                return b.at + (key == b.quad.x ? 0 : key == b.quad.y ? 1 : key == b.quad.z ? 2 : 3);
            };
            take_four(job, sum, hits, {a.at, a.at + 1, a.at + 2, a.at + 3},
                      {place(keys[0]), place(keys[1]), place(keys[2]), place(keys[3])});
        }
        bool near_moves = a.quad.w <= b.quad.w;
        if ((near_moves ? a.left : b.left) <= 4 || sum.ended()) return sum;
        if (near_moves) a.at += 4, a.left -= 4, a.load();
        else b.at += 4, b.left -= 4, b.load();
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
        else
            found =
                search((near_streams ? job.far.indices : job.near.indices) + other.start, other.length, key, position);
        if (found)
            sum.take(term(job, near.start + (near_streams ? k : position), far.start + (near_streams ? position : k)));
    }
    return sum;
}
