// What the kernels of the row-wise product share: vector v of C is the sum over k of left(v, k) * (vector k of right).
//
// A term is one product left(v, k) * right(k, j). The terms are numbered in the order of the left operand's entries, so
// any thread can find any term by a search in the prefix sums of their counts. Every kernel adds the terms of an entry
// in that order, so a float sum has the same bits on every run. saxpy/push.cu uses atomics, but only where their order
// cannot matter.
//
// Prelude: Offset.
#pragma once
#include "common/pattern.cuh"
#include "common/scan.cuh"

using Running = ScanOf<u64>;

/// A term's entry in each operand.
struct Term {
    Offset left, right;
};

struct Job {
    const Offset* left_offsets;
    const u32* left_indices;
    const Offset* right_offsets;
    const u32* right_indices;
    u64 width;
    /// The offsets and indices are null unless the mask is compressed, and the flags are null unless it is a bitmap. If
    /// all are null, the mask has every position.
    const Offset* mask_offsets;
    const u32* mask_indices;
    const bool* mask_present;
    Flag complemented;
    /// The terms before each entry of the left operand.
    Running terms;

    __device__ u64 first_term(u64 vector) const { return terms.before(left_offsets[vector]); }

    /// The vector of the right operand that an entry of the left one meets.
    __device__ Span right_vector(Offset entry) const {
        const Offset* offsets = right_offsets + __ldg(left_indices + entry);
        const Offset start = __ldg(offsets);
        return {start, u32(__ldg(offsets + 1) - start)};
    }

    /// The term of this number, which belongs to this entry of the left operand.
    __device__ Term term_of(Offset left, u64 number) const {
        return {left, Offset(__ldg(right_offsets + __ldg(left_indices + left)) + (number - terms.before(left)))};
    }

    /// The term of this number, which belongs to `vector`.
    __device__ Term term(u32 vector, u64 number) const {
        Offset first = __ldg(left_offsets + vector);
        u32 later = __ldg(left_offsets + vector + 1) - first - 1;
        return term_of(first + partition_point(later, [&](u32 k) { return terms.before(first + k + 1) <= number; }),
                       number);
    }

    /// Finds this lane's terms among the `TILE` terms from number `first` on. `entries` is the number of entries of the
    /// left operand, and `count` the number of terms. A term past the end is a copy of the last. The whole warp calls
    /// this.
    __device__ void own_terms(Offset entries, u64 first, u64 count, Term (&found)[TILE_WORDS]) const {
        u64 bound = min_of<u64>(first + lane() % 2 * (TILE - 1), count - 1), numbers[TILE_WORDS];
        Offset entry = partition_point(entries, [&](Offset k) { return terms.before(k + 1) <= bound; });
        Offset lowest = warp_shuffle(entry, 0), among = warp_shuffle(entry, 1) - lowest + 1;
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k)
            found[k].left = lowest, numbers[k] = min_of(first + k * WARP + lane(), count - 1);
        for (; among > 1; among -= among / 2)
#pragma unroll
            for (u32 k = 0; k < TILE_WORDS; ++k)
                if (terms.before(found[k].left + among / 2) <= numbers[k]) found[k].left += among / 2;
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k) found[k] = term_of(found[k].left, numbers[k]);
    }

    __device__ bool is_masked() const { return mask_offsets || mask_present || complemented; }

    __device__ bool allows(u32 vector, u32 index) const {
        bool has = !mask_present || mask_present[vector * width + index];
        if (u32 within; mask_offsets) {
            Offset start = __ldg(mask_offsets + vector);
            has = search(mask_indices + start, __ldg(mask_offsets + vector + 1) - start, index, within);
        }
        return has != bool(complemented);
    }
};
