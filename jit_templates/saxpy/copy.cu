// A row-wise product with no mask, in which no vector of the left operand has two entries: a selection of rows, a
// permutation or a scaling. Its terms are then its entries, in order.
//
// Prelude: that of saxpy/job.cuh; T; multiply(left, right); StoresValues, unless the result is iso.
#include "saxpy/job.cuh"

KERNEL(copy_terms, BLOCK)(Job job, u64 entries, u64 count, Values<T> left, Values<T> right, u32* indices, T* values) {
    u64 first = u64(warp_tile()) * TILE;
    if (first >= count) return;
    Term terms[TILE_WORDS];
    job.own_terms(entries, first, count, terms);
    u32 own_indices[TILE_WORDS];
    T own_values[TILE_WORDS];
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        own_indices[k] = __ldg(job.right_indices + terms[k].right);
        if (StoresValues) own_values[k] = multiply(left.at(terms[k].left), right.at(terms[k].right));
    }
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        u64 position = first + k * WARP + lane();
        if (position < count) indices[position] = own_indices[k];
        if (StoresValues && position < count) values[position] = own_values[k];
    }
}
