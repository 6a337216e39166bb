// A += B in place, where A is bitmap or full and B is compressed: op(A(i, j), B(i, j)) where both exist, and else the
// lone value.
//
// Preconditions: B has entries, and the two have the same shape and layout.
// Cost: one pass over B.
// Prelude: that of common/operator.cuh.
#include "common/operator.cuh"

/// `values` are those of A. `present` is null if A is full. `added` gets the number of new entries.
KERNEL(scatter, BLOCK)(Pattern b, Operator op, u64 width, bool* present, Out* values, u64* added) {
    Entry entries[TILE_WORDS];
    b.lane_entries(entries);
    u32 new_entries = 0;
#pragma unroll
    for (const Entry& entry : entries) {
        const u64 place = entry.vector * width + entry.index;
        const bool is_new = entry.exists && present && !present[place];
        if (is_new) present[place] = true;
        if (HasOperator && entry.exists) {
            const BValue b_value = op.b.at(entry.position);
            values[place] = is_new ? cast<Out>(b_value) : op(op.a.at(place), b_value, entry);
        }
        new_entries += is_new;
    }
    block_add_to(added, new_entries);
}
