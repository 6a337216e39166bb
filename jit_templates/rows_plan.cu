// The steps of the row-wise product that see no values. Prelude: that of rows.cuh.
#include "rows.cuh"

/// The terms of each entry of the left operand.
KERNEL(count_terms, BLOCK)(const u32* left_indices, u64 entries, const Offset* right_offsets, u32* counts) {
    u64 entry = thread_in_grid();
    if (entry < entries) counts[entry] = right_offsets[left_indices[entry] + 1] - right_offsets[left_indices[entry]];
}

/// `sums.before(positions[k])`, or with null positions `sums.before(k)`.
KERNEL(list_sums, BLOCK)(Running sums, const Offset* positions, u64 count, u64* out) {
    u64 k = thread_in_grid();
    if (k < count) out[k] = sums.before(positions ? positions[k] : k);
}

/// Lists each vector that has terms under the first of three bins that has room for them, or else under a fourth. Each
/// list has room for every vector, and the fourth gets a second with the vectors' terms.
KERNEL(fill_bins, BLOCK)(Job job, u64 vectors, u64 small, u64 medium, u64 large, u32* sizes, u32* lists,
                         u64* heavy_terms) {
    u64 vector = thread_in_grid(), terms = vector < vectors ? job.first_term(vector + 1) - job.first_term(vector) : 0;
    u32 bin = terms == 0 ? 4 : (terms > small) + (terms > medium) + (terms > large);
    u32 fellows = __match_any_sync(EVERY_LANE, bin), leader = __ffs(fellows) - 1;
    u32 first = warp_read(lane() == leader && terms ? atomicAdd(sizes + bin, u32(__popc(fellows))) : 0, leader);
    u32 place = first + __popc(fellows & low_bits(lane()));
    if (terms) lists[bin * vectors + place] = vector;
    if (bin == 3) heavy_terms[place] = terms;
}

/// Gives the listed vectors the lengths that they have in a pattern of their own.
KERNEL(copy_lengths, BLOCK)(const u32* list, u64 count, const Offset* offsets, u32* lengths) {
    u64 k = thread_in_grid();
    if (k < count) lengths[list[k]] = offsets[k + 1] - offsets[k];
}
