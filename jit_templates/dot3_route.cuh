// Decides how an entry that is too long for one thread is computed.
//
// One of its vectors becomes resident in a table, and the other streams past: that is a task. Tasks with the same
// resident vector form a group. The shorter vector streams, so the work is the sum of the shorter lengths.
#pragma once
#include "dot3.cuh"

/// Group 0 holds the tasks that are split over blocks. Then come the near vectors, and from `far_groups` the far ones.
constexpr u32 SPLIT_GROUP = 0;
/// Tallies count work in this many streamed indices.
constexpr u32 WORK_UNIT = 16;
/// A near vector is resident even if the far one is longer by this much: its tasks are already together, and those of
/// a far vector must be scattered.
constexpr u32 NEAR_PREFERENCE = 48;

/// If the mask and both operands have one strictly triangular pattern, a far vector lies wholly after the entry's
/// index, or wholly before. The part of the near vector on that side is then known with no load at all, which halves
/// it. Four entries decide what is assumed, and phase1 checks every other.
struct Triangle {
    bool upper = false, lower = false;

    /// The whole warp calls this.
    __device__ explicit Triangle(const Job& job) {
        if (Mirror || !job.may_cut) return;
        u64 tile = u32(divide_up<u64>(job.mask.entries, TILE)) * (lane() % 4) / 3;
        u32 vector = __ldg(job.mask.anchors + tile),
            index = __ldg(job.mask.indices + least(tile * TILE, job.mask.entries - 1));
        upper = !warp_vote(index <= vector), lower = !warp_vote(index >= vector);
    }

    __device__ void check(const Job& job, Entry entry) const {
        if ((upper && entry.index <= entry.vector) || (lower && entry.index >= entry.vector))
            job.status->not_triangular = 1;
    }

    __device__ Span cut(Entry entry, Span near) const {
        u32 before = entry.position - near.start;
        return upper ? Span{entry.position + 1, near.length - before - 1} : lower ? Span{near.start, before} : near;
    }
};

/// A mask entry with its two vectors. It is `open` while it may have a value that is still to be computed.
struct Dot : Entry {
    Span near, far;
    bool open;
    /// Whether its mirror image computes it: of the two, the one with the longer near vector does.
    bool follows;
};

/// This lane's dot product in each word of its warp's tile.
__device__ inline void own_dots(const Job& job, Triangle triangle, Dot (&dots)[TILE_WORDS]) {
    Entry entries[TILE_WORDS];
    job.mask.own_entries(entries);
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k)
        dots[k] = {entries[k], triangle.cut(entries[k], job.near_span(entries[k])), job.far_span(entries[k])};
#pragma unroll
    for (Dot& dot : dots) {
        u32 near = dot.near.length, far = dot.far.length;
        dot.open = dot.exists && near && far;
        dot.follows = Mirror && dot.open && (near != far ? near < far : dot.vector > dot.index);
        dot.open &= !dot.follows;
    }
}

struct Route {
    Span streamed;
    u64 group;
    bool near_resident;
};

__device__ inline Route route(const Job& job, const Dot& dot) {
    bool near_resident = NearDense || (!FarDense && dot.far.length <= u64(dot.near.length) + NEAR_PREFERENCE);
    Span streamed = near_resident ? dot.far : dot.near;
    if (streamed.length > job.split_length) return {streamed, SPLIT_GROUP, false};
    return {streamed, near_resident ? 1ull + dot.vector : job.far_groups + dot.index, near_resident};
}

/// The lanes whose tasks go to the same group as this lane's, so that one atomic can serve them all. Far vectors are
/// only compared if they are hubs: others seldom repeat within a warp.
__device__ inline u32 fellow_lanes(const Dot& dot, Route way) {
    constexpr u32 HUB_LENGTH = 1 << 18;
    u32 fellows = 1u << lane();
    bool by_near = dot.open && way.near_resident,
         by_hub = dot.open && !by_near && way.group != SPLIT_GROUP && dot.far.length > HUB_LENGTH;
    if (warp_vote(by_near))
        if (u32 same = __match_any_sync(EVERY_LANE, by_near ? dot.vector : NONE); by_near) fellows = same;
    if (warp_vote(by_hub))
        if (u32 same = __match_any_sync(EVERY_LANE, by_hub ? dot.index : NONE); by_hub) fellows = same;
    return fellows;
}

/// Counts the warp's open dots into their groups. Fellow lanes are taken to be as long as the first of them.
__device__ inline void tally(const Job& job, const Dot& dot) {
    Route way = route(job, dot);
    u32 fellows = fellow_lanes(dot, way);
    if (!dot.open || fellows & low_bits(lane())) return;
    u64 work = (way.streamed.length - 1) / WORK_UNIT + 1;
    atomicAdd(job.tallies + way.group, __popc(fellows) * (work << 32 | 1));
    if (way.group == SPLIT_GROUP) atomicMax(&job.status->longest_split, u64(way.streamed.length));
}

/// Under `Mirror`, proves that no entry was left out: in the end, as many images were found as entries followed.
struct Balance {
    int surplus = 0;

    /// Where an entry's value goes besides its own position; that position again if there is no such place.
    __device__ Offset image(const Job& job, Offset position, u32 vector, u32 index) {
        Offset other;
        if (!Mirror || vector == index || !job.mask.find_image(vector, index, other)) return position;
        ++surplus;
        return other;
    }

    /// The whole warp calls this.
    __device__ void publish(const Job& job) const {
        if constexpr (Mirror) {
            int sum = warp_running_sum(surplus);
            if (lane() == WARP - 1 && sum) atomicAdd(job.own_total(), u64(sum));
        }
    }
};
