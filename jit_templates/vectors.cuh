// Folds whole vectors of a compressed core against a dense one, with teams that suit their lengths.
//
// A group of lanes takes a vector: ColumnLanes of them lie along the dense operand, with PACK columns each, and
// EntryLanes such runs take the entries in turn. A vector that is long for a group goes to the whole warp, and one that
// is long for that to the block. Which it is depends only on its length, so float results repeat.
//
// Prelude: Offset; that of sum.cuh; multiply(left, right); Stores, unless the result is iso; ColumnLanes; EntryLanes;
// PACK, which divides the width.
#pragma once
#include "pattern.cuh"
#include "sum.cuh"

constexpr u32 GROUP = ColumnLanes * EntryLanes;

using Pack = Several<T, PACK>;

/// A `Sum` for each of a lane's columns.
struct Sums {
    Pack pack;
    bool any = false;

    __device__ Sums() {
#pragma unroll
        for (T& value : pack.values) value = neutral();
    }

    __device__ Sums(Pack pack, bool any) : pack(pack), any(any) {}

    __device__ void take(const Sums& other) {
#pragma unroll
        for (u32 v = 0; v < PACK; ++v) {
            Sum sum(pack.values[v], any);
            sum.take(Sum(other.pack.values[v], other.any));
            pack.values[v] = sum.value;
        }
        any |= other.any;
    }

    __device__ void take(T factor, Pack terms) {
#pragma unroll
        for (T& term : terms.values) term = multiply(factor, term);
        take(Sums(terms, true));
    }

    __device__ bool ended() const { return Sum(pack.values[0], any).ended(); }

    /// Adds the sums of the lanes that have the same columns, within aligned runs of `Lanes`.
    template <u32 Lanes> __device__ void join() {
        u32 votes = Lanes > ColumnLanes ? warp_vote(any) : 0;
#pragma unroll
        for (u32 gap = ColumnLanes; gap < Lanes; gap *= 2)
            take(Sums(warp_swap(pack, gap), votes & low_bits(gap) << ((lane() ^ gap) & ~(gap - 1))));
    }
};

/// `Sums` in memory, a row of columns for each vector. `values` is null if the result is iso.
struct Table {
    T* values;
    bool* flags;
    u64 width;

    __device__ Pack& pack(u64 row, u32 column) const { return *reinterpret_cast<Pack*>(values + row * width + column); }
    __device__ Sums get(u64 row, u32 column) const { return {Stores ? pack(row, column) : Pack{}, flags[row]}; }

    /// Says whether this thread made an entry.
    __device__ bool set(u64 row, u32 column, const Sums& sums) const {
        if (Stores) pack(row, column) = sums.pack;
        if (column == 0) flags[row] = sums.any;
        return column == 0 && sums.any;
    }
};

struct Product {
    const Offset* offsets;
    /// Null if the dense operand is full and iso.
    const u32* indices;
    u64 vectors;
    Values<T> left, right;
    /// Null unless the dense operand is a bitmap, which has every entry unless it is one wide.
    const bool* present;
    Table result;
    /// The vectors that have a term.
    u64* count;
};

/// The block folds and stores the first `count` vectors of `own`, and each thread returns the entries that it made.
///
/// `own.span(v)` is a vector's entries; `own.fold(span, first, stride)` folds those from `first` on, `stride` apart;
/// and `own.store(v, sums)` is as `Table::set`. If `Own::MAY_END`, the start of a long vector is tried first. A warp
/// takes up to `Own::WARP_LENGTH` entries, and at most `Own::MOST_LONGER` vectors have more.
template <class Own> __device__ inline u32 fold_vectors(const Own& own, u32 count) {
    constexpr u32 GROUP_LENGTH = GROUP == WARP ? Own::WARP_LENGTH : 32 * EntryLanes;
    __shared__ u32 longer[Own::MOST_LONGER + 1], longer_count;
    if (threadIdx.x == 0) longer_count = 0;
    __syncthreads();
    u32 made = 0;
#pragma unroll 1
    for (u32 first = warp_in_block() * (WARP / GROUP); first < count; first += BLOCK / GROUP) {
        const u32 vector = first + lane() / GROUP;
        const Span span = vector < count ? own.span(vector) : Span{};
        const u32 length = span.length <= GROUP_LENGTH ? span.length : Own::MAY_END ? GROUP_LENGTH : 0;
        Sums sums = own.fold({span.start, length}, lane() % GROUP / ColumnLanes, EntryLanes);
        sums.join<GROUP>();
        const bool done = length == span.length || (Own::MAY_END && sums.ended());
        if (done && vector < count && lane() % GROUP < ColumnLanes) made += own.store(vector, sums);
        for (u32 owners = warp_vote(!done && lane() % GROUP == 0); owners; owners &= owners - 1) {
            const u32 shared = first + (__ffs(owners) - 1) / GROUP;
            if (GROUP == WARP || (Own::MOST_LONGER && own.span(shared).length > Own::WARP_LENGTH)) {
                if (lane() == 0) longer[atomicAdd(&longer_count, 1u)] = shared;
                continue;
            }
            sums = own.fold(own.span(shared), lane() / ColumnLanes, WARP / ColumnLanes);
            sums.join<WARP>();
            if (lane() < ColumnLanes) made += own.store(shared, sums);
        }
    }
    if constexpr (Own::MOST_LONGER > 0) {
        __shared__ Pack packs[BLOCK / WARP][ColumnLanes];
        __shared__ bool any[BLOCK / WARP];
        __syncthreads();
#pragma unroll 1
        for (u32 k = 0; k < longer_count; ++k) {
            Sums sums = own.fold(own.span(longer[k]), threadIdx.x / ColumnLanes, BLOCK / ColumnLanes), all;
            sums.join<WARP>();
            if (k > 0) __syncthreads();
            if (lane() < ColumnLanes) packs[warp_in_block()][lane()] = sums.pack;
            if (lane() == 0) any[warp_in_block()] = sums.any;
            __syncthreads();
            if (threadIdx.x >= ColumnLanes) continue;
            for (u32 warp = 0; warp < BLOCK / WARP; ++warp) all.take(Sums(packs[warp][lane()], any[warp]));
            made += own.store(longer[k], all);
        }
    }
    return made;
}
