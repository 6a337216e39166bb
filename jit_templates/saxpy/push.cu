// A row-wise product of one vector, whose terms may be added in any order: the push step of a traversal. A first pass
// marks the terms' indices in a bitmap. An index's rank among the marks is its position in the result, and a second
// pass adds each term there by an atomic, so nothing is sorted.
//
// Prelude: those of saxpy/job.cuh and common/monoid.cuh; multiply(left, right); StoresValues, unless the result is iso;
// Adds, if the monoid is the sum of integers. Any other gives one of its operands. T has 4 or 8 bytes, if it is stored.
#include "common/monoid.cuh"
#include "saxpy/job.cuh"

using Cell = Bits<T>;

/// Calls `visit(index, term)` for each term that the mask allows. The grid strides over them.
template <class Visit> __device__ inline void for_each_term(const Job& job, Visit visit) {
    const Offset entries = job.left_offsets[1];
    const u64 count = job.terms.before(entries);
    for (u64 first = u64(warp_tile()) * TILE; first < count; first += u64(gridDim.x) * BLOCK * TILE_WORDS) {
        Term terms[TILE_WORDS];
        u32 indices[TILE_WORDS];
        job.own_terms(entries, first, count, terms);
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k) indices[k] = __ldg(job.right_indices + terms[k].right);
        bool allowed[TILE_WORDS];
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k)
            allowed[k] = first + k * WARP + lane() < count && job.allows(0, indices[k]);
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k)
            if (allowed[k]) visit(indices[k], terms[k]);
    }
}

/// Sets the bit of each term's index in `marks`, which must be clear.
KERNEL(mark_indices, BLOCK)(Job job, u32* marks) {
    for_each_term(job, [&](u32 index, Term) { atomicOr(marks + index / WARP, 1u << index % WARP); });
}

/// Lists the marked indices, with a sum of no terms for each. `ranks` is the scan of the marks.
KERNEL(list_indices, BLOCK)(const u32* marks, u64 words, Scan ranks, Offset* offsets, u32* indices, T* sums) {
    u64 word = thread_in_grid();
    if (word == 0) offsets[0] = 0, offsets[1] = ranks.before(words);
    u32 bits = word < words ? marks[word] : 0;
    Offset rank = bits ? ranks.before(word) : 0;
    for (u32 owners = warp_ballot(bits); owners; owners &= owners - 1) {
        u32 owner = __ffs(owners) - 1, shared = warp_shuffle(bits, owner);
        Offset place = warp_shuffle(rank, owner) + __popc(shared & low_bits(lane()));
        if (shared >> lane() & 1) indices[place] = (word - lane() + owner) * WARP + lane();
        if (shared >> lane() & 1 && StoresValues) sums[place] = neutral();
    }
}

KERNEL(add_terms, BLOCK)(Job job, const u32* marks, Scan ranks, Values<T> left, Values<T> right, Cell* sums) {
    for_each_term(job, [&](u32 index, Term term) {
        Cell* cell = sums + ranks.rank(marks, index);
        T value = multiply(left.at(term.left), right.at(term.right));
        if (Adds) return void(atomicAdd(cell, to_bits(value)));
        // Where the monoid may give either operand, the one with the higher bits wins, so that results repeat.
        for (Cell held = to_bits(neutral());;) {
            T old = from_bits<T>(held);
            Cell sum =
                IsAnyMonoid ? max_of(held, to_bits(value)) : max_of(to_bits(add(old, value)), to_bits(add(value, old)));
            Cell seen = sum == held ? held : atomicCAS(cell, held, sum);
            if (seen == held) return;
            held = seen;
        }
    });
}
