// Vectors of a row-wise product with so many entries in the left operand that one warp would take too long over them. A
// batch of them is expanded into a list of terms, which transpose/sort.cu sorts and common/compact.cu thins to the first
// of each run (Bell, Dalton and Olson, 2012).
//
// Prelude: those of saxpy/job.cuh and common/monoid.cuh; multiply(left, right); StoresValues, unless the result is iso.
#include "common/monoid.cuh"
#include "saxpy/job.cuh"

/// Writes the index and the value of every term. `batch` has a vector for each vector in `list`, with an entry for each
/// of its terms. A term that the mask forbids gets the index `job.width`, and so sorts last.
KERNEL(expand_terms, BLOCK)(Job job, const u32* list, Pattern batch, Values<T> left, Values<T> right, u32* indices,
                            u32* owners, T* terms) {
    u64 position = thread_in_grid();
    if (position >= batch.nnz) return;
    Entry found[] = {{Offset(position), 0, 0, true}};
    batch.find_vectors(found, batch.vectors);
    u32 owner = found[0].vector, vector = list[owner];
    Term term = job.term(vector, job.first_term(vector) + (position - batch.offsets[owner]));
    u32 index = __ldg(job.right_indices + term.right);
    indices[position] = job.allows(vector, index) ? index : job.width, owners[position] = owner;
    if (StoresValues) terms[position] = multiply(left.at(term.left), right.at(term.right));
}

/// After the sort, the terms of one entry are a run. Marks the first term of each run, and leaves the run's sum in its
/// place.
KERNEL(add_runs, BLOCK)(const u32* indices, const u32* owners, u64 count, u64 width, T* terms, u32* alive) {
#pragma unroll 1
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        u64 first = lane_position(k);
        auto in_run = [&](u64 other) {
            return other < count && indices[other] == indices[first] && owners[other] == owners[first];
        };
        bool begins = first < count && indices[first] < width && (first == 0 || !in_run(first - 1));
        if (StoresValues && begins) {
            constexpr u32 AT_ONCE = 8;
            Sum sum(terms[first], true);
            u64 next = first + 1;
            for (; in_run(next) && in_run(next + AT_ONCE - 1) && !sum.is_terminal(); next += AT_ONCE)
#pragma unroll
                for (u32 j = 0; j < AT_ONCE; ++j) sum.accumulate(terms[next + j]);
            for (; in_run(next) && !sum.is_terminal(); ++next) sum.accumulate(terms[next]);
            terms[first] = sum.value;
        }
        store_ballot(alive, k, begins);
    }
}

/// Moves a batch's entries to the vectors of `list` in the result. `places` has the prefix sums of the lengths of the
/// result's vectors.
KERNEL(copy_entries, BLOCK)(const u32* list, Pattern batch, const T* values, Running places, u32* indices, T* sums) {
    u64 position = thread_in_grid();
    if (position >= batch.nnz) return;
    Entry entry = batch.entry(position);
    u64 place = places.before(list[entry.vector]) + (position - batch.offsets[entry.vector]);
    indices[place] = entry.index;
    if (StoresValues) sums[place] = values[position];
}
