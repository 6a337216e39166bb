// What the kernels of the row-wise product share: vector v of C folds left(v, k) * (vector k of right) over k.
//
// The terms are numbered in the order of the left operand's entries, so any thread can find any term by a search.
// A vector's terms are sorted by index, equal ones staying in that order, and each run is folded from left to right.
// So no value meets an atomic, and float results repeat. Prelude: Offset.
#pragma once
#include "pattern.cuh"
#include "scan.cuh"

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
    /// Null unless the mask is compressed, and unless it is a bitmap. With neither it has every position.
    const Offset* mask_offsets;
    const u32* mask_indices;
    const bool* mask_present;
    u64 complemented;
    /// The terms before each entry of the left operand.
    Running terms;

    __device__ u64 first_term(u64 vector) const { return terms.before(left_offsets[vector]); }

    /// The term of this number, which belongs to `vector`.
    __device__ Term term(u32 vector, u64 number) const {
        Offset left = __ldg(left_offsets + vector);
        for (u32 count = __ldg(left_offsets + vector + 1) - left; count > 1; count -= count / 2)
            if (terms.before(left + count / 2) <= number) left += count / 2;
        return {left, Offset(__ldg(right_offsets + __ldg(left_indices + left)) + (number - terms.before(left)))};
    }

    /// The index of a term, or `NONE` if the mask forbids it.
    __device__ u32 index(u32 vector, Term term) const {
        u32 index = __ldg(right_indices + term.right), within;
        bool has = !mask_present || mask_present[vector * width + index];
        if (mask_offsets) {
            Offset start = __ldg(mask_offsets + vector);
            has = search(mask_indices + start, __ldg(mask_offsets + vector + 1) - start, index, within);
        }
        return has != bool(complemented) ? index : NONE;
    }
};
