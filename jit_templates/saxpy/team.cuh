// A team of threads that holds all the terms of one vector of a row-wise product, eight to a thread.
//
// Prelude: that of saxpy/job.cuh; TeamThreads, a power of two; Key, which has room for an index and a term's number.
#pragma once
#include "common/sort.cuh"
#include "saxpy/job.cuh"

/// The most terms that one thread holds, and that the whole team does.
constexpr u32 OWN = 8, CAPACITY = OWN * TeamThreads;
constexpr u32 THREADS = TeamThreads > WARP ? TeamThreads : 128;
constexpr u32 WORDS = (CAPACITY + WARP - 1) / WARP;

__device__ inline u32 member() { return threadIdx.x % TeamThreads; }
/// The number of this thread's `k`-th term, before they are sorted.
__device__ inline u32 own_term(u32 k) { return k * TeamThreads + member(); }

__device__ inline void meet() {
    if constexpr (TeamThreads > WARP) __syncthreads();
    else __syncwarp();
}

/// The sum over the members before this one; `total` is the sum over all.
__device__ inline u32 team_sum_before(u32 mine, u32& total) {
    if constexpr (TeamThreads > WARP) {
        return block_exclusive_sum<THREADS>(mine, total);
    } else {
        const u32 running = warp_inclusive_sum<TeamThreads>(mine);
        total = warp_shuffle(running, lane() | (TeamThreads - 1));
        return running - mine;
    }
}

/// A team's shared memory. `shared_bytes` in src/gpu/saxpy/light.rs gives its size.
template <class Rest> struct Room {
    /// A bit for each head, which is the first term of an entry of the left operand.
    u32 heads[WORDS];
    /// For each word of `heads`, the last head before that word.
    u32 earlier_head[WORDS];
    Rest rest;

    /// An odd stride spreads the teams of a warp over the banks.
    __device__ static Room& own(uint4* shared) {
        return *reinterpret_cast<Room*>(shared + threadIdx.x / TeamThreads * (sizeof(Room) / 16 | 1));
    }
};

/// The vector of this thread's team. A team past the end of the list has one with no terms.
struct Vector {
    u32 number = 0, terms = 0;
    u64 first_term = 0;
    /// Its entries in the left operand.
    Offset start = 0, end = 0;

    __device__ Vector(const Job& job, const u32* list, u64 count) {
        if (thread_in_grid() / TeamThreads >= count) return;
        number = list[thread_in_grid() / TeamThreads];
        start = job.left_offsets[number];
        end = job.left_offsets[number + 1];
        first_term = job.terms.before(start);
        terms = job.terms.before(end) - first_term;
    }

    /// Finds the head of each of this thread's terms. At each head, `shifts` gets what to add to a term's number for its
    /// position in the right operand, and `note(head, entry)` is called.
    template <class Rest, class Note>
    __device__ void find_heads(const Job& job, Room<Rest>& room, Offset* shifts, u32 (&heads)[OWN], Note note) const {
        if (member() < WORDS) room.heads[member()] = 0;
        meet();
        for (Offset entry = start + member(); entry < end; entry += TeamThreads) {
            const u32 head = job.terms.before(entry) - first_term;
            const Span right = job.right_vector(entry);
            if (right.length == 0) continue;
            shifts[head] = right.start - head;
            note(head, entry);
            atomicOr(room.heads + head / WARP, 1u << head % WARP);
            for (u32 word = head / WARP + 1; word * WARP < head + right.length; ++word) room.earlier_head[word] = head;
        }
        meet();
#pragma unroll
        for (u32 k = 0; k < OWN; ++k) {
            const u32 word = own_term(k) / WARP;
            const u32 bits = room.heads[word] & low_bits(own_term(k) % WARP + 1);
            heads[k] = own_term(k) >= terms ? NONE : bits ? word * WARP + 31 - __clz(bits) : room.earlier_head[word];
        }
    }

    /// The index of each of this thread's terms, or `NONE` if it has no such term or the mask forbids it.
    __device__ void load_indices(const Job& job, const Offset* shifts, const u32 (&heads)[OWN],
                                 u32 (&indices)[OWN]) const {
#pragma unroll
        for (u32 k = 0; k < OWN; ++k)
            indices[k] = heads[k] == NONE ? NONE : __ldg(job.right_indices + Offset(shifts[heads[k]] + own_term(k)));
        if (!job.is_masked()) return;
#pragma unroll
        for (u32& index : indices)
            if (index != NONE && !job.allows(number, index)) index = NONE;
    }
};

/// Compares this thread's keys with those of the member in another warp whose number differs by `bits`.
template <bool Backwards> __device__ inline void order_between_warps(Key (&keys)[OWN], u32 bits, Key* exchange) {
    meet();
#pragma unroll
    for (u32 k = 0; k < OWN; ++k) exchange[own_term(k)] = keys[k];
    meet();
    const bool is_lower = member() < (member() ^ bits);
#pragma unroll
    for (u32 k = 0; k < OWN; ++k) {
        const Key other = exchange[own_term(Backwards ? OWN - 1 - k : k) ^ bits];
        keys[k] = is_lower ? min_of(keys[k], other) : max_of(keys[k], other);
    }
}

/// Continues the network of common/sort.cuh over several warps. Afterwards the members have consecutive runs of keys.
__device__ inline void sort(Key (&keys)[OWN], Key* exchange) {
    warp_sort<(TeamThreads < WARP ? TeamThreads : WARP)>(keys);
#pragma unroll 1
    for (u32 run = 2 * WARP; run <= TeamThreads; run *= 2) {
        order_between_warps<true>(keys, run - 1, exchange);
        for (u32 gap = run / 4; gap >= WARP; gap /= 2) order_between_warps<false>(keys, gap, exchange);
        order_from_gap<WARP * OWN / 2>(keys);
    }
}
