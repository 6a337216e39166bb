// s(j) = the sum of the floats at index j in all the vectors of a compressed matrix, by atomics, with the same bits on
// every run.
//
// The order of additions cannot matter if none of them rounds. That is so when all terms are multiples of one power of
// two, and no sum needs more than the 53 bits of a double. Values that span more bits are cut into *slices* that do
// not, and each slice is summed in a pass of its own. (Demmel and Nguyen, "Parallel reproducible summation", 2015.)
//
// A sum begins as -0.0, and only a term of -0.0 leaves it so. Such a term alone has to say that its index is in use.
//
// Preconditions: the matrix has entries.
// Cost: for each slice, one pass over the entries with an atomic for each.
// Prelude: T, which is float or double.
#include "common/warp.cuh"

constexpr u32 TERMS_PER_THREAD = 8;
constexpr u32 TERMS_PER_BLOCK = BLOCK * TERMS_PER_THREAD;
/// A block adds up the terms of this many indices in shared memory first, so that no index is a queue for the grid.
constexpr u32 CACHED_SUMS = 2048;
constexpr u64 NEGATIVE_ZERO = 1ull << 63;
constexpr u64 QUIET_NAN = 0xfffull << 51;
/// Bits are numbered from that of the smallest double, 2^-1074, and no double has this one.
constexpr u32 BIT_LIMIT = 4096;

/// What the host reads. All begin as zero.
struct Summary {
    /// The number after the highest set bit of any finite value.
    u64 top;
    /// `BIT_LIMIT` less the number of the lowest.
    u64 depth;
    u64 nnz;
};

/// The bits that some values span, as in `Summary`.
struct BitRange {
    u32 top = 0;
    u32 depth = 0;

    __device__ void include(double x) {
        const u32 exponent = to_bits(x) >> 52 & 0x7ff;
        if (x == 0 || exponent == 0x7ff) return;
        const u64 significand = (to_bits(x) & (1ull << 52) - 1) | u64(exponent > 0) << 52;
        const u32 first_bit = max_of(exponent, 1u) - 1;
        const u32 trailing_zeros = u32(significand) ? __ffs(u32(significand)) - 1 : __ffs(u32(significand >> 32)) + 31;
        top = max_of(top, first_bit + 53);
        depth = max_of(depth, BIT_LIMIT - first_bit - trailing_zeros);
    }
};

/// The part of each value that a pass adds. Adding and subtracting a *rounder*, 2^(52 + k), rounds a smaller value to
/// a multiple of 2^k. The slice is what rounding by `fine` keeps and rounding by `coarse` does not.
struct Slice {
    /// Zero for the lowest slice, which keeps every bit.
    Literal<double, 1> fine;
    /// Zero for the highest slice, which also takes infinities and NaN.
    Literal<double, 1> coarse;

    __device__ static double rounded_by(double x, double rounder) {
        const double same_sign = copysign(rounder, x);
        return fabs(x) < rounder ? __dsub_rn(__dadd_rn(x, same_sign), same_sign) : x;
    }

    __device__ double of(double x) const {
        if (coarse.get() == 0) return x == 0 ? x : rounded_by(x, fine.get());
        const double slice = __dsub_rn(rounded_by(x, fine.get()), rounded_by(x, coarse.get()));
        return slice == slice && slice != 0 ? slice : from_bits<double>(NEGATIVE_ZERO);
    }
};

/// An atomic addition that asks L2 to keep the sum, in preference to the entries that stream past it.
__device__ inline void add_to(double* sum, double term) {
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
    u64 policy;
    asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
    asm volatile("red.global.add.L2::cache_hint.f64 [%0], %1, %2;" ::"l"(sum), "d"(term), "l"(policy) : "memory");
#else
    atomicAdd(sum, term);
#endif
}

/// Prepares for `add_slice`, which sets the same flags and finds the same range of bits for every slice.
KERNEL(clear_sums, BLOCK)(double* sums, u64 count, bool* present, Summary* summary) {
    const u64 place = thread_in_grid();
    if (place == 0) *summary = {};
    if (place >= count) return;
    sums[place] = from_bits<double>(NEGATIVE_ZERO);
    present[place] = false;
}

/// Adds one slice of the values to `sums`, and widens the summary's range of bits by the whole values. A block whose
/// values span more than `max_bits` adds nothing, since the host will then cut them into slices.
KERNEL(add_slice, BLOCK)(const u32* indices, const T* values, u64 nnz, Slice slice, u64 max_bits, double* sums,
                         bool* present, Summary* summary) {
    __shared__ u32 cached_indices[CACHED_SUMS];
    __shared__ double cached_sums[CACHED_SUMS];
    const u64 first = u64(blockIdx.x) * TERMS_PER_BLOCK + threadIdx.x;
    u32 index[TERMS_PER_THREAD];
    double term[TERMS_PER_THREAD];
#pragma unroll
    for (u32 k = 0; k < TERMS_PER_THREAD; ++k) {
        const u64 position = first + k * BLOCK;
        index[k] = position < nnz ? __ldcs(indices + position) : NONE;
        term[k] = position < nnz ? __ldcs(values + position) : 0;
    }
    const Summary so_far = *summary;
    for (u32 slot = threadIdx.x; slot < CACHED_SUMS; slot += BLOCK) {
        cached_indices[slot] = NONE;
        cached_sums[slot] = from_bits<double>(NEGATIVE_ZERO);
    }

    BitRange range;
#pragma unroll
    for (double value : term) range.include(value);
    const u32 top = warp_max(range.top);
    const u32 depth = warp_max(range.depth);
    if (lane() == 0 && top > so_far.top) atomicMax(&summary->top, u64(top));
    if (lane() == 0 && depth > so_far.depth) atomicMax(&summary->depth, u64(depth));
    if (__syncthreads_or(top + depth > BIT_LIMIT + max_bits)) return;

    // One of the indices that share a slot gets it. An index with many terms is the likeliest to.
#pragma unroll
    for (u32 k = 0; k < TERMS_PER_THREAD; ++k)
        if (index[k] != NONE) atomicExch(cached_indices + index[k] % CACHED_SUMS, index[k]);
    __syncthreads();
#pragma unroll
    for (u32 k = 0; k < TERMS_PER_THREAD; ++k) {
        if (index[k] == NONE) continue;
        const double part = slice.of(term[k]);
        const u32 slot = index[k] % CACHED_SUMS;
        if (to_bits(term[k]) == NEGATIVE_ZERO) present[index[k]] = true;
        if (to_bits(part) == NEGATIVE_ZERO) continue;
        if (cached_indices[slot] == index[k]) atomicAdd(cached_sums + slot, part);
        else add_to(sums + index[k], part);
    }
    __syncthreads();
    for (u32 slot = threadIdx.x; slot < CACHED_SUMS; slot += BLOCK)
        if (to_bits(cached_sums[slot]) != NEGATIVE_ZERO) add_to(sums + cached_indices[slot], cached_sums[slot]);
}

/// Adds the sums of each index's slices, which are `width` apart with the highest first, and counts the indices in use.
KERNEL(join_slices, BLOCK)(const double* sums, u64 slices, u64 width, bool* present, T* results, Summary* summary) {
    const u64 first = u64(blockIdx.x) * TERMS_PER_BLOCK + threadIdx.x;
    auto index_of = [&](u32 k) { return min_of(first + k * BLOCK, width - 1); };
    double joined[TERMS_PER_THREAD];
    bool is_flagged[TERMS_PER_THREAD];
#pragma unroll
    for (u32 k = 0; k < TERMS_PER_THREAD; ++k) {
        joined[k] = __ldg(sums + index_of(k));
        is_flagged[k] = first + k * BLOCK < width && present[first + k * BLOCK];
    }
#pragma unroll 1
    for (u64 slice = 1; slice < slices; ++slice) {
#pragma unroll
        for (u32 k = 0; k < TERMS_PER_THREAD; ++k) joined[k] += __ldg(sums + slice * width + index_of(k));
    }

    u32 in_use = 0;
#pragma unroll
    for (u32 k = 0; k < TERMS_PER_THREAD; ++k) {
        const u64 index = first + k * BLOCK;
        if (index >= width) break;
        const bool is_present = is_flagged[k] || to_bits(joined[k]) != NEGATIVE_ZERO;
        // Which of several NaNs a sum keeps depends on their order.
        results[index] = joined[k] == joined[k] ? joined[k] : from_bits<double>(QUIET_NAN);
        present[index] = is_present;
        in_use += is_present;
    }
    block_add_to(&summary->nnz, in_use);
}
