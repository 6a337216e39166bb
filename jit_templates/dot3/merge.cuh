// Dot products that need no table: a merge of two short vectors, and a lookup of each index of one vector in the other.
//
// Prelude: that of dot3/terms.cuh.
#pragma once
#include "dot3/terms.cuh"

/// Walks a vector by quads, which are four consecutive indices. If `Aligned`, a quad is one 16-byte load. Otherwise it
/// is four loads, but the first quad begins with the vector, so a vector of up to four indices needs only one.
/// Positions outside the vector read as `Filler`, which is above every index and differs between the two sides of a
/// merge.
template <u32 Filler, bool Aligned> struct QuadCursor {
    const u32* indices;
    /// The position of the current quad, and the number of places from there to the vector's end.
    Offset position;
    int remaining;
    uint4 quad;

    __device__ QuadCursor(const u32* indices, Span span) : indices(indices) {
        const u32 skipped = Aligned ? span.start % 4 : 0;
        position = span.start - skipped;
        remaining = span.length + skipped;
        load();
        if (skipped > 0) quad.x = Filler;
        if (skipped > 1) quad.y = Filler;
        if (skipped > 2) quad.z = Filler;
    }

    __device__ void advance() {
        position += 4;
        remaining -= 4;
        load();
    }

    __device__ void load() {
        const u32* first = indices + position;
        if constexpr (Aligned) quad = load_with_line(first);
        else quad.x = __ldg(first);
        quad.y = remaining < 2 ? Filler : Aligned ? quad.y : __ldg(first + 1);
        quad.z = remaining < 3 ? Filler : Aligned ? quad.z : __ldg(first + 2);
        quad.w = remaining < 4 ? Filler : Aligned ? quad.w : __ldg(first + 3);
    }
};

/// One thread merges two sparse vectors that are not empty, comparing four indices with four at each step.
template <bool Aligned> __device__ inline Sum merge(const Job& job, Span a_span, Span b_span) {
    Sum sum;
    QuadCursor<NONE, Aligned> a(job.a.indices, a_span);
    QuadCursor<NONE - 1, Aligned> b(job.b.indices, b_span);
    while (true) {
        const u32 keys[4] = {a.quad.x, a.quad.y, a.quad.z, a.quad.w};
        bool hits[4];
#pragma unroll
        for (u32 k = 0; k < 4; ++k)
            hits[k] = (keys[k] == b.quad.x) | (keys[k] == b.quad.y) | (keys[k] == b.quad.z) | (keys[k] == b.quad.w);
        if (Counting || hits[0] | hits[1] | hits[2] | hits[3]) {
            auto in_b = [&](u32 key) {
                return b.position + (key == b.quad.x ? 0 : key == b.quad.y ? 1 : key == b.quad.z ? 2 : 3);
            };
            add_four_terms(job, sum, hits, {a.position, a.position + 1, a.position + 2, a.position + 3},
                           {in_b(keys[0]), in_b(keys[1]), in_b(keys[2]), in_b(keys[3])});
        }
        const bool a_advances = a.quad.w <= b.quad.w;
        if ((a_advances ? a.remaining : b.remaining) <= 4 || sum.is_terminal()) return sum;
        if (a_advances) a.advance();
        else b.advance();
    }
}

/// Looks up the indices numbered `first`, `first + stride` and so on of the streamed vector in the other one: by binary
/// search if that one is sparse, and directly if it is dense.
__device__ inline Sum look_up_each(const Job& job, Span a, Span b, bool a_streams, u32 first, u32 stride) {
    const u32* keys = a_streams ? job.a.indices + a.start : job.b.indices + b.start;
    const u32 count = a_streams ? a.length : b.length;
    const Span other = a_streams ? b : a;
    Sum sum;
    for (u64 k = first; k < count && !sum.is_terminal(); k += stride) {
        const u32 key = __ldg(keys + k);
        u32 in_other = key;
        bool found;
        if constexpr (ADense || BDense) {
            found = (ADense ? job.a : job.b).has(other.start + key);
        } else {
            const u32* other_indices = a_streams ? job.b.indices : job.a.indices;
            found = search(other_indices + other.start, other.length, key, in_other);
        }
        if (found)
            sum.accumulate(term(job, a.start + (a_streams ? k : in_other), b.start + (a_streams ? in_other : k)));
    }
    return sum;
}
