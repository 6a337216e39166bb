// C = a chain of element-wise steps, where the results stay at the positions of the domain: that is dense, or is
// compressed and loses no entry. With one step it is apply, or emult, masking or the union of dense matrices.
//
// Preconditions: the domain has entries.
// Cost: one pass over each operand.
// Prelude: that of ewise/domain.cuh, and:
//   StoresValues   false if the domain's values stay
//   StoresFlags    true if the domain is dense and the result may have other entries
#include "ewise/domain.cuh"

/// If `StoresFlags`, `count` gets the number of flags that are set.
KERNEL(write_places, BLOCK)(Domain domain, Inputs inputs, Chain::Value* results, bool* present, u64* count) {
    Entry entries[TILE_WORDS];
    domain.lane_entries(entries);
    const auto outcome = run_chain<Chain>(inputs, entries);
    u32 kept = 0;
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        if (StoresValues && entries[k].exists) results[entries[k].position] = outcome.values[k];
        if (StoresFlags && entries[k].exists) present[entries[k].position] = outcome.present[k];
        kept += outcome.present[k];
    }
    if (StoresFlags) block_add_to(count, kept);
}
