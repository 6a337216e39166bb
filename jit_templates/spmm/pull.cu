// c<m> = A b, row by row, for when a mask or a terminal value spares most of A's entries: the pull step of a traversal.
//
// Preconditions: A is compressed. b and the mask are bitmap or full, and have one column.
// Cost: one pass over A's offsets, and over the entries of each allowed row until its sum is terminal.
// Prelude: that of spmm/vectors.cuh.
#include "spmm/vectors.cuh"

/// The vectors of one block, for `sum_vectors`.
struct MaskedVectors {
    static constexpr bool MAY_END_EARLY = IsAnyMonoid || HasTerminal;
    static constexpr u32 WARP_LENGTH = 128 * WARP;
    static constexpr u32 MAX_LONGER = BLOCK / GROUP;
    const Product& product;
    const bool* mask;
    bool complemented;
    u32 first_vector;

    /// A vector that the mask forbids counts as empty.
    __device__ Span span(u32 v) const {
        v += first_vector;
        if ((!mask || mask[v]) == complemented) return {};
        return {product.a_offsets[v], u32(product.a_offsets[v + 1] - product.a_offsets[v])};
    }

    __device__ bool store(u32 v, const Sums& sums) const { return product.c.set(first_vector + v, 0, sums); }

    __device__ Sums sum(Span span, u32 first, u32 stride) const {
        constexpr u32 AT_ONCE = 4;
        Sums sums;
        for (u64 done = first; done < span.length && !sums.is_terminal(); done += AT_ONCE * stride) {
            u32 indices[AT_ONCE] = {};
            bool exists[AT_ONCE];
            T a[AT_ONCE] = {};
            T b[AT_ONCE] = {};
#pragma unroll
            for (u32 k = 0; k < AT_ONCE; ++k) {
                const Offset position = span.start + done + k * stride;
                exists[k] = done + k * stride < span.length;
                if (exists[k] && product.a_indices) indices[k] = __ldg(product.a_indices + position);
                if (exists[k]) a[k] = product.a_values.at(position);
            }
#pragma unroll
            for (u32 k = 0; k < AT_ONCE; ++k) {
                exists[k] = exists[k] && (!product.b_present || product.b_present[indices[k]]);
                if (exists[k]) b[k] = product.b_values.at(indices[k]);
            }
#pragma unroll
            for (u32 k = 0; k < AT_ONCE; ++k)
                if (exists[k]) sums.accumulate(a[k], {b[k]});
        }
        return sums;
    }
};

/// `mask` is null unless the mask is a bitmap. `set_flags` counts the flags of C that are set, from zero.
KERNEL(pull, BLOCK)(Product product, u64 rows, u64* set_flags, const bool* mask, Flag complemented) {
    const MaskedVectors vectors = {product, mask, bool(complemented), blockIdx.x * (BLOCK / GROUP)};
    const u32 count = min_of<u32>(rows - vectors.first_vector, BLOCK / GROUP);
    block_add_to(set_flags, sum_vectors(vectors, count));
}
