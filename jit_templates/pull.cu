// A compressed core times a dense vector, where a mask or an early end of the fold spares most of the entries: the pull
// step of a traversal. Prelude: that of vectors.cuh, for one column.
#include "vectors.cuh"

/// The vectors of one block.
struct Pulled {
    static constexpr bool MAY_END = AnyTermEnds || HasTerminal;
    static constexpr u32 WARP_LENGTH = 128 * WARP, MOST_LONGER = BLOCK / GROUP;
    const Product& job;
    /// Null unless the mask is a bitmap.
    const bool* mask;
    bool complemented;
    u32 first_vector;

    __device__ Span span(u32 v) const {
        v += first_vector;
        if ((!mask || mask[v]) == complemented) return {};
        return {job.offsets[v], u32(job.offsets[v + 1] - job.offsets[v])};
    }

    __device__ bool store(u32 v, const Sums& sums) const { return job.result.set(first_vector + v, 0, sums); }

    __device__ Sums fold(Span span, u32 first, u32 stride) const {
        constexpr u32 AT_ONCE = 4;
        Sums sums;
        for (u64 done = first; done < span.length && !sums.ended(); done += AT_ONCE * stride) {
            u32 indices[AT_ONCE] = {};
            bool has[AT_ONCE];
            T factors[AT_ONCE] = {}, values[AT_ONCE] = {};
#pragma unroll
            for (u32 k = 0; k < AT_ONCE; ++k) {
                Offset position = span.start + done + k * stride;
                has[k] = done + k * stride < span.length;
                if (has[k] && job.indices) indices[k] = __ldg(job.indices + position);
                if (has[k]) factors[k] = job.left.at(position);
            }
#pragma unroll
            for (u32 k = 0; k < AT_ONCE; ++k) {
                has[k] = has[k] && (!job.present || job.present[indices[k]]);
                if (has[k]) values[k] = job.right.at(indices[k]);
            }
#pragma unroll
            for (u32 k = 0; k < AT_ONCE; ++k)
                if (has[k]) sums.take(factors[k], {values[k]});
        }
        return sums;
    }
};

KERNEL(pull, BLOCK)(Product job, const bool* mask, u64 complemented) {
    const Pulled own = {job, mask, bool(complemented), blockIdx.x * (BLOCK / GROUP)};
    add_over_block(job.count, fold_vectors(own, least<u32>(job.vectors - own.first_vector, BLOCK / GROUP)));
}
