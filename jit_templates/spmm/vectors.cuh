// Computes whole vectors of C = A B, where A is compressed and B is dense, with teams that suit their lengths.
//
// A group of lanes takes a vector of A. ColumnLanes of them lie along a row of B, with PACK columns each, and
// EntryLanes such runs take the vector's entries in turn. A vector that is long for a group goes to the whole warp, and
// one that is long for that goes to the block. Which it is depends only on its length, so float results repeat.
//
// Prelude: that of common/monoid.cuh, and:
//   Offset
//   multiply(a, b)
//   StoresValues   false if C is iso
//   ColumnLanes, EntryLanes
//   PACK           which divides the width of B
//   FlagsByPlace   true if B is a bitmap of several columns, so that each place of C has its own flag
#pragma once
#include "common/monoid.cuh"
#include "common/pattern.cuh"

constexpr u32 GROUP = ColumnLanes * EntryLanes;

/// The values of one lane's columns.
using Columns = Pack<T, PACK>;

/// Which of a lane's columns have a term: a byte for each, as in a bitmap, or one flag for all of them.
using Flags = Conditional<FlagsByPlace, u32, bool>;
/// The flags of a lane's columns in a bitmap.
using StoredFlags = Conditional<PACK == 4, u32, Conditional<PACK == 2, u16, unsigned char>>;

__device__ inline bool is_flagged(Flags flags, u32 column) { return FlagsByPlace ? flags >> 8 * column & 1 : flags; }

/// A `Sum` for each of a lane's columns.
struct Sums {
    Columns columns;
    Flags has_term = 0;

    __device__ Sums() {
#pragma unroll
        for (T& value : columns.values) value = neutral();
    }

    __device__ Sums(Columns columns, Flags has_term) : columns(columns), has_term(has_term) {}

    __device__ void accumulate(const Sums& other) {
#pragma unroll
        for (u32 v = 0; v < PACK; ++v) {
            Sum sum(columns.values[v], is_flagged(has_term, v));
            sum.accumulate(Sum(other.columns.values[v], is_flagged(other.has_term, v)));
            columns.values[v] = sum.value;
        }
        has_term |= other.has_term;
    }

    /// Adds an entry of A times some columns of a row of B.
    __device__ void accumulate(T a, Columns b) {
#pragma unroll
        for (T& term : b.values) term = multiply(a, term);
        accumulate(Sums(b, true));
    }

    /// The same where B has only the columns that are `present`.
    __device__ void accumulate(T a, Columns b, Flags present) {
#pragma unroll
        for (u32 v = 0; v < PACK; ++v) {
            const T term = multiply(a, b.values[v]);
            if (is_flagged(present, v)) columns.values[v] = IsAnyMonoid ? term : add(columns.values[v], term);
        }
        has_term |= present;
    }

    /// Only for one column.
    __device__ bool is_terminal() const { return Sum(columns.values[0], has_term).is_terminal(); }

    /// Adds the sums of the lanes that have the same columns, within aligned runs of `Lanes`.
    template <u32 Lanes> __device__ void reduce_across() {
        const u32 lanes_with_terms = Lanes > ColumnLanes && !FlagsByPlace ? warp_ballot(has_term) : 0;
#pragma unroll
        for (u32 gap = ColumnLanes; gap < Lanes; gap *= 2) {
            const Columns other = warp_shuffle_xor(columns, gap);
            if constexpr (FlagsByPlace) accumulate(Sums(other, warp_shuffle_xor(has_term, gap)));
            else accumulate(Sums(other, lanes_with_terms & low_bits(gap) << ((lane() ^ gap) & ~(gap - 1))));
        }
    }
};

/// `Sums` in global memory, as a dense matrix by row.
struct DenseSums {
    /// Null if C is iso.
    T* values;
    /// One flag for each row, or for each place.
    bool* has_term;
    u64 width;

    __device__ Columns& columns(u64 row, u32 column) const {
        return *reinterpret_cast<Columns*>(values + row * width + column);
    }

    __device__ StoredFlags& flags(u64 row, u32 column) const {
        return *reinterpret_cast<StoredFlags*>(has_term + row * width + column);
    }

    __device__ Sums get(u64 row, u32 column) const {
        const Flags has_terms = FlagsByPlace ? flags(row, column) : has_term[row];
        return {StoresValues ? columns(row, column) : Columns{}, has_terms};
    }

    /// Returns the flags that this thread sets. The one flag of a row is set by the thread with its first column.
    __device__ u32 set(u64 row, u32 column, const Sums& sums) const {
        if (StoresValues) columns(row, column) = sums.columns;
        if constexpr (FlagsByPlace) {
            flags(row, column) = sums.has_term;
            return __popc(sums.has_term);
        }
        if (column == 0) has_term[row] = sums.has_term;
        return column == 0 && sums.has_term;
    }
};

/// The operands and the result. NVRTC compiles a kernel differently if a parameter has more than these 128 bytes.
struct Product {
    const Offset* a_offsets;
    /// Null if B is full and iso, so that it does not matter which of its rows an entry meets.
    const u32* a_indices;
    Values<T> a_values;
    Values<T> b_values;
    /// Null unless B is a bitmap.
    const bool* b_present;
    DenseSums c;
};

/// The block sums and stores `count` vectors. Each thread returns the sum of what its calls to `store` returned.
///
/// The type `Vectors` says what the vectors are:
///   span(v)                    the entries of a vector
///   sum(span, first, stride)   the sum of the entries `first`, `first + stride` and so on of a span
///   store(v, sums)             as `DenseSums::set`
///   MAY_END_EARLY              true if the start of a long vector is worth trying first
///   WARP_LENGTH                the most entries that a warp takes
///   MAX_LONGER                 the most vectors that can have more than that
template <class Vectors> __device__ inline u32 sum_vectors(const Vectors& vectors, u32 count) {
    constexpr u32 GROUP_LENGTH = GROUP == WARP ? Vectors::WARP_LENGTH : 32 * EntryLanes;
    __shared__ u32 longer[Vectors::MAX_LONGER + 1];
    __shared__ u32 longer_count;
    if (threadIdx.x == 0) longer_count = 0;
    __syncthreads();
    u32 filled = 0;
#pragma unroll 1
    for (u32 first = warp_in_block() * (WARP / GROUP); first < count; first += BLOCK / GROUP) {
        // Each group sums its vector, if that is short.
        const u32 vector = first + lane() / GROUP;
        const Span span = vector < count ? vectors.span(vector) : Span{};
        const u32 length = span.length <= GROUP_LENGTH ? span.length : Vectors::MAY_END_EARLY ? GROUP_LENGTH : 0;
        Sums sums = vectors.sum({span.start, length}, lane() % GROUP / ColumnLanes, EntryLanes);
        sums.reduce_across<GROUP>();
        const bool done = length == span.length || (Vectors::MAY_END_EARLY && sums.is_terminal());
        if (done && vector < count && lane() % GROUP < ColumnLanes) filled += vectors.store(vector, sums);

        // The warp takes the others in turn, or lists them for the block.
        for (u32 waiting = warp_ballot(!done && lane() % GROUP == 0); waiting; waiting &= waiting - 1) {
            const u32 shared = first + (__ffs(waiting) - 1) / GROUP;
            if (GROUP == WARP || (Vectors::MAX_LONGER && vectors.span(shared).length > Vectors::WARP_LENGTH)) {
                if (lane() == 0) longer[atomicAdd(&longer_count, 1u)] = shared;
                continue;
            }
            sums = vectors.sum(vectors.span(shared), lane() / ColumnLanes, WARP / ColumnLanes);
            sums.reduce_across<WARP>();
            if (lane() < ColumnLanes) filled += vectors.store(shared, sums);
        }
    }

    // The block takes the longest vectors in turn.
    if constexpr (Vectors::MAX_LONGER > 0) {
        __shared__ Columns warp_columns[BLOCK / WARP][ColumnLanes];
        constexpr u32 FLAG_LANES = FlagsByPlace ? ColumnLanes : 1;
        __shared__ Flags warp_has_term[BLOCK / WARP][FLAG_LANES];
        __syncthreads();
#pragma unroll 1
        for (u32 k = 0; k < longer_count; ++k) {
            Sums sums = vectors.sum(vectors.span(longer[k]), threadIdx.x / ColumnLanes, BLOCK / ColumnLanes);
            Sums total;
            sums.reduce_across<WARP>();
            if (k > 0) __syncthreads();
            if (lane() < ColumnLanes) warp_columns[warp_in_block()][lane()] = sums.columns;
            if (lane() < FLAG_LANES) warp_has_term[warp_in_block()][lane()] = sums.has_term;
            __syncthreads();
            if (threadIdx.x >= ColumnLanes) continue;
            for (u32 warp = 0; warp < BLOCK / WARP; ++warp)
                total.accumulate(Sums(warp_columns[warp][lane()], warp_has_term[warp][lane() % FLAG_LANES]));
            filled += vectors.store(longer[k], total);
        }
    }
    return filled;
}
