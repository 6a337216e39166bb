// The sum by a monoid of a chain of element-wise steps, for each block's positions of the domain. reduce/scalar.cu then
// adds those sums, so the order of the terms depends only on their positions.
//
// Preconditions: the domain has entries, and the chain's values are of the monoid's type.
// Cost: one pass over each operand. A thousandth of that is written.
// Prelude: those of ewise/domain.cuh and common/monoid.cuh.
#include "common/monoid.cuh"
#include "ewise/domain.cuh"

KERNEL(reduce_chain, BLOCK)(Domain domain, Inputs inputs, T* sums, bool* has_terms) {
    Entry entries[TILE_WORDS];
    domain.lane_entries(entries);
    const auto outcome = run_chain<Chain>(inputs, entries);
    Sum sum;
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k)
        if (outcome.present[k]) sum.accumulate(outcome.values[k]);
    sum = block_reduce(sum);
    if (threadIdx.x > 0) return;
    sums[blockIdx.x] = sum.value;
    has_terms[blockIdx.x] = sum.has_term;
}
