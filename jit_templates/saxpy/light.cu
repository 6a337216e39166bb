// Vectors of a row-wise product whose terms fit in shared memory. A team of threads takes each: once to count its
// entries, and once to sort its terms in registers and add up each run of one index.
//
// Prelude: those of team.cuh, filter.cuh and common/monoid.cuh; multiply(left, right); StoresValues, unless the result
// is iso.
#include "common/monoid.cuh"
#include "saxpy/filter.cuh"
#include "saxpy/team.cuh"

extern __shared__ uint4 dynamic_shared[];

/// A key is a term's index times `CAPACITY`, plus the term's number. This one sorts last.
constexpr Key ABSENT = ~Key(0);

/// Counts the distinct indices of each vector in a hash table.
KERNEL(count_indices, THREADS)(Job job, const u32* list, u64 count, u32* lengths) {
    constexpr u32 SLOTS = 2 * CAPACITY;
    union Rest {
        Offset shifts[CAPACITY];
        uint4 quads[SLOTS / 4];
        u32 table[SLOTS];
    };
    auto& room = Room<Rest>::own(dynamic_shared);
    const Vector vector(job, list, count);
    u32 heads[OWN], indices[OWN];
    vector.find_heads(job, room, room.rest.shifts, heads, [](u32, Offset) {});
    vector.load_indices(job, room.rest.shifts, heads, indices);
    meet();
#pragma unroll
    for (u32 k = 0; k < OWN / 2; ++k) room.rest.quads[own_term(k)] = {NONE, NONE, NONE, NONE};
    meet();
    u32 inserted = 0;
#pragma unroll
    for (u32 index : indices)
        for (u32 slot = index * 0x9e3779b1u / (0x80000000u / CAPACITY), step = 1; index != NONE; slot += step++) {
            const u32 found = atomicCAS(room.rest.table + slot % SLOTS, NONE, index);
            inserted += found == NONE;
            if (found == NONE || found == index) break;
        }
    u32 length;
    team_sum_before(inserted, length);
    if (member() == 0 && vector.terms) lengths[vector.number] = length;
}

/// A vector's terms in shared memory. An entry's rank is its place among the entries that the mask allows.
struct Terms {
    /// A value of `starts` for an entry that a select has dropped.
    static constexpr u16 DROPPED = 0xffff;

    union {
        Offset shifts[CAPACITY];
        Key keys[CAPACITY];
        Pack<Key, OWN> keys_of_member[TeamThreads];
    };
    /// At first, the value of each entry of the left operand, at the number of its first term. Later, the value of
    /// every term, by its number.
    T values[CAPACITY];
    /// Where the terms of each rank begin among the sorted keys.
    u16 starts[CAPACITY];

    __device__ u32 index(u32 rank) const { return keys[starts[rank]] / CAPACITY; }
    __device__ T& first_term(u32 rank) { return values[keys[starts[rank]] % CAPACITY]; }

    __device__ T sum(u32 rank) const {
        u32 k = starts[rank];
        const Key first = keys[k];
        Sum sum(values[first % CAPACITY], true);
        for (Key key; ++k < CAPACITY && ((key = keys[k]) ^ first) < CAPACITY;) sum.accumulate(values[key % CAPACITY]);
        return sum.value;
    }
};

/// Computes and sorts the terms of a vector, and returns the number of its entries.
__device__ inline u32 sort_terms(const Job& job, const Vector& vector, Values<T> left, Values<T> right,
                                 Room<Terms>& room) {
    Terms& terms = room.rest;
    u32 heads[OWN], indices[OWN];
    vector.find_heads(job, room, terms.shifts, heads, [&](u32 head, Offset entry) {
        if (StoresValues) terms.values[head] = left.at(entry);
    });
    T values[OWN] = {};
#pragma unroll
    for (u32 k = 0; k < OWN; ++k)
        if (StoresValues && heads[k] != NONE) values[k] = right.at(Offset(terms.shifts[heads[k]] + own_term(k)));
    vector.load_indices(job, terms.shifts, heads, indices);
    Pack<Key, OWN> keys;
#pragma unroll
    for (u32 k = 0; k < OWN; ++k) {
        keys.values[k] = indices[k] == NONE ? ABSENT : Key(indices[k]) * CAPACITY + own_term(k);
        if (StoresValues && heads[k] != NONE) values[k] = multiply(terms.values[heads[k]], values[k]);
    }
    meet();
#pragma unroll
    for (u32 k = 0; StoresValues && k < OWN; ++k) terms.values[own_term(k)] = values[k];
    sort(keys.values, terms.keys);
    meet();
    terms.keys_of_member[member()] = keys;
    meet();

    // A bit for each of this thread's keys that is the first of its index.
    u32 firsts = 0;
    Key previous = member() ? terms.keys[member() * OWN - 1] : ABSENT;
#pragma unroll
    for (u32 k = 0; k < OWN; ++k) {
        firsts |= u32(keys.values[k] != ABSENT && (keys.values[k] ^ previous) >= CAPACITY) << k;
        previous = keys.values[k];
    }
    u32 length;
    u32 rank = team_sum_before(__popc(firsts), length);
#pragma unroll
    for (u32 k = 0; k < OWN; ++k)
        if (firsts >> k & 1) terms.starts[rank++] = member() * OWN + k;
    meet();
    return length;
}

/// True if the top-k keeps an entry. It is compared with every other, so only small teams take a top-k.
template <class V = T> __device__ inline bool is_among_best(const Filter& filter, Terms& terms, u32 rank, u32 length) {
    if (length <= filter.best_count) return true;
    const auto own_key = filter.key<V>(terms.first_term(rank));
    u32 better = 0;
    for (u32 other = 0; other < length; ++other) {
        if (terms.starts[other] == Terms::DROPPED) continue;
        const auto key = filter.key<V>(terms.first_term(other));
        better += key < own_key || (key == own_key && other < rank);
    }
    return better < filter.best_count;
}

/// Calls `keep(position, index, sum)` for each entry that passes the filter, and returns their number.
template <class Keep>
__device__ inline u32 filter_entries(const Filter& filter, u32 vector, Terms& terms, u32 length, Keep keep) {
    for (u32 rank = member(); rank < length; rank += TeamThreads) {
        const T sum = terms.sum(rank);
        terms.first_term(rank) = sum;
        if (!filter.selects(sum, vector, terms.index(rank))) terms.starts[rank] = Terms::DROPPED;
    }
    u32 kept = 0;
    // All the teams of a warp run this loop the same number of times, since it has warp operations in it.
    for (u32 first = 0; warp_ballot(first < length); first += TeamThreads) {
        meet();
        const u32 rank = first + member();
        bool stays = rank < length && terms.starts[rank] != Terms::DROPPED;
        if constexpr (KeepsBest) stays = stays && is_among_best(filter, terms, rank, length);
        u32 staying;
        const u32 position = kept + team_sum_before(stays, staying);
        if (stays) keep(position, terms.index(rank), terms.first_term(rank));
        kept += staying;
    }
    return kept;
}

/// Computes and writes the entries. `places` has the prefix sums of the vectors' lengths. With a select or a top-k, a
/// first run only writes those lengths to `lengths`.
KERNEL(sum_terms, THREADS, 1024 / THREADS)(Job job, const u32* list, u64 count, Values<T> left, Values<T> right,
                                           Filter filter, u32* lengths, Running places, u32* indices, T* sums) {
    constexpr bool FILTERS = Selects || KeepsBest;
    const bool only_counts = FILTERS && lengths;
    auto& room = Room<Terms>::own(dynamic_shared);
    const Vector vector(job, list, count);
    const u64 place = only_counts ? 0 : places.before(vector.number);
    const u32 length = sort_terms(job, vector, left, right, room);
    if constexpr (FILTERS) {
        const u32 kept = filter_entries(filter, vector.number, room.rest, length, [&](u32 position, u32 index, T sum) {
            if (only_counts) return;
            indices[place + position] = index;
            sums[place + position] = sum;
        });
        if (only_counts && member() == 0 && vector.terms) lengths[vector.number] = kept;
    } else {
        for (u32 rank = member(); rank < length; rank += TeamThreads) {
            indices[place + rank] = room.rest.index(rank);
            if (StoresValues) sums[place + rank] = room.rest.sum(rank);
        }
    }
}
