// Finds the two vectors of each mask entry, and decides how an entry that is too long for one thread is computed.
//
// Such an entry becomes a task. One of its two vectors is resident, which means that it is loaded into a table, and the
// other is streamed, which means that each of its indices is looked up in that table. Tasks with the same resident
// vector form a group, and share the table. As a rule the shorter vector is streamed, so the work is about the sum of
// the shorter lengths.
//
// Prelude: that of dot3/job.cuh.
#pragma once
#include "dot3/job.cuh"

/// Group 0 holds the tasks that are split over blocks. Then come A's vectors, and from `first_b_group` B's.
constexpr u32 SPLIT_GROUP = 0;
/// Tallies count work in units of this many streamed indices.
constexpr u32 WORK_UNIT = 16;
/// A's vector is resident even if B's is longer by this much. The tasks of a vector of A are already neighbours, and
/// those of a vector of B must be scattered.
constexpr u32 A_PREFERENCE = 48;

/// If the mask and both operands have one strictly triangular pattern, B's vector lies wholly after the entry's index,
/// or wholly before it. Only the part of A's vector on that side can match, and that part is known with no load at all.
/// Four sampled entries decide what is assumed, and phase1 checks every other.
struct Triangle {
    bool upper = false;
    bool lower = false;

    /// The whole warp calls this.
    __device__ explicit Triangle(const Job& job) {
        if (Mirror || !job.may_be_triangular) return;
        const u64 tile = u32(divide_up<u64>(job.mask.nnz, TILE)) * (lane() % 4) / 3;
        const u32 vector = __ldg(job.mask.tile_vectors + tile);
        const u32 index = __ldg(job.mask.indices + min_of(tile * TILE, job.mask.nnz - 1));
        upper = !warp_ballot(index <= vector);
        lower = !warp_ballot(index >= vector);
    }

    /// Tells the host if an entry contradicts the assumption.
    __device__ void check(const Job& job, Entry entry) const {
        if ((upper && entry.index <= entry.vector) || (lower && entry.index >= entry.vector))
            job.status->not_triangular = 1;
    }

    /// The part of an entry's vector of A that can match.
    __device__ Span cut(Entry entry, Span a) const {
        const u32 before = entry.position - a.start;
        return upper ? Span{entry.position + 1, a.length - before - 1} : lower ? Span{a.start, before} : a;
    }
};

/// A mask entry with its two vectors.
struct Dot : Entry {
    Span a;
    Span b;
    /// True while it may have a value that is still to be computed.
    bool pending;
    /// True if this entry (i, j) is skipped, because the transposed entry (j, i) writes the result of both. Of the two,
    /// the one whose vector of A is longer does the work.
    bool follows;
};

/// This lane's dot product in each word of its warp's tile.
__device__ inline void lane_dots(const Job& job, Triangle triangle, Dot (&dots)[TILE_WORDS]) {
    Entry entries[TILE_WORDS];
    job.mask.lane_entries(entries);
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k)
        dots[k] = {entries[k], triangle.cut(entries[k], job.a_span(entries[k])), job.b_span(entries[k])};
#pragma unroll
    for (Dot& dot : dots) {
        const u32 a_length = dot.a.length;
        const u32 b_length = dot.b.length;
        dot.pending = dot.exists && a_length && b_length;
        dot.follows = Mirror && dot.pending && (a_length != b_length ? a_length < b_length : dot.vector > dot.index);
        dot.pending &= !dot.follows;
    }
}

/// The task that a dot product becomes.
struct Route {
    Span streamed;
    u64 group;
    bool a_is_resident;
};

__device__ inline Route route_of(const Job& job, const Dot& dot) {
    const bool a_is_resident = ADense || (!BDense && dot.b.length <= u64(dot.a.length) + A_PREFERENCE);
    const Span streamed = a_is_resident ? dot.b : dot.a;
    if (streamed.length > job.split_length) return {streamed, SPLIT_GROUP, false};
    return {streamed, a_is_resident ? 1ull + dot.vector : job.first_b_group + dot.index, a_is_resident};
}

/// The lanes whose tasks go to the same group as this lane's, so that one atomic can serve them all. Vectors of B are
/// compared only if they are hubs, since others seldom repeat within a warp. The whole warp calls this.
__device__ inline u32 peer_lanes(const Dot& dot, Route route) {
    constexpr u32 HUB_LENGTH = 1 << 18;
    u32 peers = 1u << lane();
    const bool by_a = dot.pending && route.a_is_resident;
    const bool by_hub = dot.pending && !by_a && route.group != SPLIT_GROUP && dot.b.length > HUB_LENGTH;
    if (warp_ballot(by_a)) {
        const u32 same = __match_any_sync(ALL_LANES, by_a ? dot.vector : NONE);
        if (by_a) peers = same;
    }
    if (warp_ballot(by_hub)) {
        const u32 same = __match_any_sync(ALL_LANES, by_hub ? dot.index : NONE);
        if (by_hub) peers = same;
    }
    return peers;
}

/// Adds the pending dot products of 32 entries, one `word` of the warp's tile, to the tallies of their groups. Lanes
/// that go to the same group share one atomic, which assumes that each has as much work as the first of them.
__device__ inline void tally(const Job& job, u32 word, const Dot& dot) {
    const Route route = route_of(job, dot);
    if (!Counting && job.waiting_for_a) store_ballot(job.waiting_for_a, word, dot.pending && route.a_is_resident);
    const u32 peers = peer_lanes(dot, route);
    if (!dot.pending || peers & low_bits(lane())) return;
    const u64 work = (route.streamed.length - 1) / WORK_UNIT + 1;
    atomicAdd(job.tallies + route.group, __popc(peers) * (work << 32 | 1));
    if (route.group == SPLIT_GROUP) atomicMax(&job.status->longest_split, u64(route.streamed.length));
}

/// Tells the host that phase2 is needed.
__device__ inline void note_waiting(const Job& job) {
    if (lane() == 0 && !job.status->any_waiting) job.status->any_waiting = 1;
}

/// Tallies the dots that are still pending, and leaves them to phase2. If there are no tallies, the buckets of an
/// earlier run already hold them.
__device__ inline void leave_waiting(const Job& job, const Dot (&dots)[TILE_WORDS]) {
    if (!job.tallies || !warp_ballot(dots[0].pending | dots[1].pending | dots[2].pending | dots[3].pending)) return;
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        tally(job, k, dots[k]);
        store_ballot(job.waiting, k, dots[k].pending);
    }
    note_waiting(job);
}

/// Under `Mirror`, checks that the mask was symmetric enough for no entry to be left out. It adds one for each computed
/// entry (i, j) that finds (j, i) in the mask, and takes one off for each entry that was skipped. The sum over the grid
/// is zero exactly if every skipped entry was found by its transposed entry.
struct MirrorBalance {
    int surplus = 0;

    /// The position in the mask of the transposed entry (index, vector), or the entry's own `position` if there is
    /// none.
    __device__ Offset find_mirror(const Job& job, Offset position, u32 vector, u32 index) {
        Offset mirror;
        if (!Mirror || vector == index || !job.mask.find_mirror(vector, index, mirror)) return position;
        ++surplus;
        return mirror;
    }

    /// The whole warp calls this.
    __device__ void publish(const Job& job) const {
        if constexpr (Mirror) {
            const int sum = warp_inclusive_sum(surplus);
            if (lane() == WARP - 1 && sum) atomicAdd(job.warp_counter(), u64(sum));
        }
    }
};
