// The steps of the row-wise product that see no values. Prelude: that of saxpy/job.cuh.
#include "saxpy/job.cuh"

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

/// Bin `k` is for up to `FEWEST << k` terms. The last of `bins` takes all that the others do not.
constexpr u32 FEWEST = 8, MAX_BINS = 16, BIN_BLOCK = 1024;

/// Counts the vectors that have terms into their bins' `sizes`. With a `list`, it is the second run: `sizes` are then
/// known, and the bins are listed one after another, the last with its vectors' terms. The counts after them begin
/// clear. The size after the last bin's is not zero if such a vector has several entries in the left operand.
KERNEL(fill_bins, BIN_BLOCK)(Job job, u64 vectors, u64 bins, u32* sizes, u32* list, u64* heavy_terms) {
    __shared__ u32 counts[MAX_BINS], starts[MAX_BINS];
    if (threadIdx.x < MAX_BINS) counts[threadIdx.x] = 0;
    __syncthreads();
    u64 vector = thread_in_grid(), terms = vector < vectors ? job.first_term(vector + 1) - job.first_term(vector) : 0;
    // A team also reads the left operand's entries that have no terms.
    u64 entries = terms ? job.left_offsets[vector + 1] - job.left_offsets[vector] : 0;
    u64 work = terms ? max_of<u64>(terms, entries / 8) : 1;
    if (warp_ballot(entries > 1) && lane() == 0) atomicOr(counts + bins, 1u);
    u32 bin = min_of<u32>(32 - __clz(min_of<u64>((work - 1) / FEWEST, 1 << MAX_BINS)), bins - 1);
    u32 place = terms ? atomicAdd(counts + bin, 1u) : 0;
    __syncthreads();
    if (u32 own = threadIdx.x; own <= bins && counts[own]) {
        counts[own] = atomicAdd(sizes + (list ? MAX_BINS : 0) + own, counts[own]), starts[own] = 0;
        for (u32 earlier = 0; list && earlier < own; ++earlier) starts[own] += sizes[earlier];
    }
    __syncthreads();
    if (!list || !terms) return;
    list[starts[bin] + counts[bin] + place] = vector;
    if (bin == bins - 1) heavy_terms[counts[bin] + place] = terms;
}

/// Gives the listed vectors the lengths that they have in a pattern of their own.
KERNEL(copy_lengths, BLOCK)(const u32* list, u64 count, const Offset* offsets, u32* lengths) {
    u64 k = thread_in_grid();
    if (k < count) lengths[list[k]] = offsets[k + 1] - offsets[k];
}
