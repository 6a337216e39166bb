// A round of label propagation, which src/kernel/vote.rs defines. A vertex's votes are counted by a thread, by a warp in
// registers, by a warp or a block in a hash table in shared memory, or for a hub by several blocks in global memory.
//
// Preconditions: the hubs' tables are zero before each round.
// Cost: a scattered load for each voter, and two atomics in shared memory if its vertex has more than 32.
// Prelude: Offset.
#include "common/pattern.cuh"

/// The most voters that a thread counts, that a warp does, and that are one part for a block.
constexpr u32 THREAD_VOTERS = 8;
constexpr u32 WARP_VOTERS = 256;
constexpr u32 PART_VOTERS = 2048;

/// A label's *key* is its complement, so the key of no label is zero. A *score* is a count of votes above a key. The
/// winner thus has the greatest score.
__device__ inline u64 score(u32 votes, u32 key) { return key ? u64(votes) << 32 | key : 0; }

__device__ inline u64 warp_best(u64 mine) {
    const u32 votes = warp_max(mine >> 32);
    return score(votes, warp_max(mine >> 32 == votes ? u32(mine) : 0));
}

struct Slot {
    u32 key;
    u32 votes;
};

/// A hash table of votes, with linear probing.
struct Table {
    Slot* slots;
    u32 size;

    /// Adds votes for a key, and returns its score so far. The greatest of all such scores is the winner's.
    __device__ u64 add(u32 key, u32 votes) const {
        for (u32 place = __umulhi(key * 0x9e3779b1u, size);; place = place + 1 < size ? place + 1 : 0) {
            const u32 owner = atomicCAS(&slots[place].key, 0u, key);
            if (owner == 0 || owner == key) return score(atomicAdd(&slots[place].votes, votes) + votes, key);
        }
    }
};

/// A vertex's vectors in the two patterns, end to end.
struct Voters {
    Span outgoing;
    Span incoming;

    __device__ u32 count() const { return outgoing.length + incoming.length; }
};

struct Graph {
    Pattern edges;
    /// It has null offsets if the graph is symmetric.
    Pattern transposed;

    __device__ Voters voters(u32 vertex) const {
        return {edges.span(vertex), transposed.offsets ? transposed.span(vertex) : Span{0, 0}};
    }
};

struct Round {
    Graph graph;
    const u32* latest;
    u32* earlier;
    /// It is set to `number` if a label of `earlier` changes.
    u64* last_change;
    u64 number;

    /// The key of the voter `k`, or zero if there are not so many.
    __device__ u32 key(const Voters& voters, u32 k) const {
        if (k >= voters.count()) return 0;
        const u32* voter = k < voters.outgoing.length
                               ? graph.edges.indices + voters.outgoing.start + k
                               : graph.transposed.indices + voters.incoming.start + (k - voters.outgoing.length);
        return ~__ldg(latest + __ldg(voter));
    }

    __device__ void elect(u32 vertex, u64 best) const {
        const u32 label = best ? ~u32(best) : __ldg(latest + vertex);
        if (earlier[vertex] != label && *last_change != number) *last_change = number;
        earlier[vertex] = label;
    }

    /// Adds the votes from `first` to `end` to a table, and returns this thread's best score. `Threads` call it together.
    template <u32 Threads> __device__ u64 count_in(Table table, const Voters& voters, u32 first, u32 end) const {
        constexpr u32 READS = 4;
        static_assert(PART_VOTERS % (READS * Threads) == 0, "no thread may read past the end of a part");
        u64 best = 0;
        for (; first < end; first += READS * Threads) {
            u32 keys[READS];
#pragma unroll
            for (u32 k = 0; k < READS; ++k) keys[k] = key(voters, first + k * Threads + threadIdx.x % Threads);
#pragma unroll
            for (u32 mine : keys) {
                // Most lanes soon have one label, so the first lane votes for all that agree with it.
                const bool agrees = mine == warp_shuffle(mine, 0);
                const u32 agreeing = __popc(warp_ballot(agrees));
                if (mine && (lane() == 0 || !agrees)) best = max_of(best, table.add(mine, agrees ? agreeing : 1));
            }
        }
        return best;
    }
};

__device__ inline u64 count_by_thread(const Round& round, const Voters& voters) {
    u32 keys[THREAD_VOTERS];
#pragma unroll
    for (u32 k = 0; k < THREAD_VOTERS; ++k) keys[k] = round.key(voters, k);
    u64 best = 0;
#pragma unroll
    for (u32 k = 0; k < THREAD_VOTERS; ++k) {
        u32 votes = 1;
#pragma unroll
        for (u32 later = k + 1; later < THREAD_VOTERS; ++later) votes += keys[later] == keys[k];
        best = max_of(best, score(votes, keys[k]));
    }
    return best;
}

__device__ inline u64 count_by_warp(const Round& round, const Voters& voters) {
    if (voters.count() <= WARP) {
        const u32 key = round.key(voters, lane());
        return warp_best(score(__popc(__match_any_sync(ALL_LANES, key)), key));
    }
    __shared__ Slot slots[BLOCK / WARP][2 * WARP_VOTERS];
    const Table table = {slots[warp_in_block()], 2 * voters.count()};
    __syncwarp();
    for (u32 place = lane(); place < table.size; place += WARP) table.slots[place] = {0, 0};
    __syncwarp();
    return warp_best(round.count_in<WARP>(table, voters, 0, voters.count()));
}

/// Each thread takes a vertex. Vertices with so many voters that they are cut into parts are left to `count_parts`.
KERNEL(count_vertices, BLOCK)(Round round) {
    const bool exists = thread_in_grid() < round.graph.edges.vectors;
    const u32 vertex = thread_in_grid();
    const Voters voters = exists ? round.graph.voters(vertex) : Voters{};
    const bool is_counted = exists && voters.count() <= WARP_VOTERS;
    u64 best = voters.count() <= THREAD_VOTERS ? count_by_thread(round, voters) : 0;
    for (u32 waiting = warp_ballot(is_counted && voters.count() > THREAD_VOTERS); waiting; waiting &= waiting - 1) {
        const u32 owner = __ffs(waiting) - 1;
        const u64 its_best = count_by_warp(round, warp_shuffle(voters, owner));
        if (lane() == owner) best = its_best;
    }
    if (is_counted) round.elect(vertex, best);
}

/// Up to `PART_VOTERS` voters of a vertex, after the first `skipped`. A vertex with several parts is a *hub*.
struct Part {
    u32 vertex;
    u32 skipped;
    /// The first of a hub's words, which is its best score. Its table follows.
    u64 first_word;
};

struct Totals {
    u64 parts;
    u64 hub_words;
};

__device__ inline u32 hub_slots(u32 voters) { return min_of<u64>(u64(voters) + voters / 2, NONE); }

KERNEL(list_parts, BLOCK)(Graph graph, Part* parts, Totals* totals) {
    if (thread_in_grid() >= graph.edges.vectors) return;
    const u32 vertex = thread_in_grid();
    const u32 voters = graph.voters(vertex).count();
    if (voters <= WARP_VOTERS) return;
    const u32 count = divide_up<u64>(voters, PART_VOTERS);
    const u64 first_word = count > 1 ? atomicAdd(&totals->hub_words, u64(1) + hub_slots(voters)) : 0;
    parts += atomicAdd(&totals->parts, u64(count));
    for (u32 k = 0; k < count; ++k) parts[k] = {vertex, k * PART_VOTERS, first_word};
}

/// Each block counts the votes of one part of a vertex's voters.
KERNEL(count_parts, BLOCK)(Round round, const Part* parts, u64* hub_words) {
    __shared__ Slot slots[2 * PART_VOTERS];
    __shared__ u64 warp_scores[BLOCK / WARP];
    const Part part = parts[blockIdx.x];
    const Voters voters = round.graph.voters(part.vertex);
    const u32 count = min_of(voters.count() - part.skipped, PART_VOTERS);
    const Table table = {slots, 2 * count};
    for (u32 place = threadIdx.x; place < table.size; place += BLOCK) slots[place] = {0, 0};
    __syncthreads();
    u64 best = round.count_in<BLOCK>(table, voters, part.skipped, part.skipped + count);

    const bool is_hub = voters.count() > PART_VOTERS;
    if (is_hub) {
        __syncthreads();
        const Table whole = {reinterpret_cast<Slot*>(hub_words + part.first_word + 1), hub_slots(voters.count())};
        for (u32 place = threadIdx.x; place < table.size; place += BLOCK)
            if (slots[place].key) best = max_of(best, whole.add(slots[place].key, slots[place].votes));
    }
    best = warp_best(best);
    if (lane() == 0) warp_scores[warp_in_block()] = best;
    __syncthreads();
    if (threadIdx.x > 0) return;
    for (u64 of_warp : warp_scores) best = max_of(best, of_warp);
    if (is_hub) atomicMax(hub_words + part.first_word, best);
    else round.elect(part.vertex, best);
}

/// Gives each hub the label that won. Each thread looks at one part, and acts only if that is the second part of its
/// vertex, which only a hub has.
KERNEL(elect_hubs, BLOCK)(Round round, const Part* parts, u64 count, const u64* hub_words) {
    if (thread_in_grid() >= count) return;
    const Part part = parts[thread_in_grid()];
    if (part.skipped == PART_VOTERS) round.elect(part.vertex, hub_words[part.first_word]);
}
