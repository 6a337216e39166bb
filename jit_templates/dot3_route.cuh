// Decides how an entry that is too long for one thread is computed.
//
// One of its vectors becomes resident in a table, and the other streams past: that is a task. Tasks with the same
// resident vector form a group. The shorter vector streams, so the work is the sum of the shorter lengths.
#pragma once
#include "dot3.cuh"

/// Group 0 holds the tasks that are split over blocks. Then come the near vectors, then the far ones.
constexpr u32 SPLIT_GROUP = 0;
/// Tallies count work in this many streamed indices.
constexpr u32 WORK_UNIT = 16;
#ifndef FAR_NUM
#define FAR_NUM 4
#endif
#ifndef FAR_ADD
#define FAR_ADD 0
#endif

struct Route {
    Span streamed;
    u64 group;
    bool near_resident;
};

/// A streamed length of zero means that the two vectors cannot meet.
__device__ inline Route route(const Job& job, Entry entry, Span near, Span far) {
    if constexpr (!NearDense && !FarDense) {
        // The near vector is in L1, so cutting it to the far one's range is cheap. In a triangular
        // product that halves it. An end is only searched if an eighth would go.
        const u32* indices = job.near.indices;
        u32 first = job.far.first(far), last = job.far.last(far), eighth = near.length / 8;
        bool cut_start = __ldg(indices + near.start + eighth) < first;
        bool cut_end = __ldg(indices + near.start + near.length - 1 - eighth) > last;
        if (cut_start) near = drop_below(indices, near, first);
        if (cut_end) near = drop_above(indices, near, last);
    }
    bool near_resident = NearDense || (!FarDense && u64(far.length) * FAR_NUM < u64(near.length) * 4 + FAR_ADD * 4 && near.length);
    Span streamed = near_resident ? far : near;
    if (streamed.length > job.split_length) return {streamed, SPLIT_GROUP, false};
    return {streamed, near_resident ? 1ull + entry.vector : 1 + job.mask.vectors + entry.index, near_resident};
}

/// The lanes whose tasks go to the same near vector as this lane's, so that one atomic can serve them all.
/// Far vectors seldom repeat within a warp.
__device__ inline u32 fellow_lanes(bool has_task, Entry entry, Route route) {
    bool shares = has_task && route.near_resident;
    u32 fellows = __match_any_sync(EVERY_LANE, shares ? entry.vector : NONE);
    return shares ? fellows : 1u << lane();
}

/// Counts the warp's tasks into their groups. Fellow lanes are taken to be as long as the first of them.
__device__ inline void tally(const Job& job, bool has_task, Entry entry, Route route) {
    u32 fellows = fellow_lanes(has_task, entry, route);
    if (!has_task || fellows & low_bits(lane())) return;
    u64 work = divide_up<u64>(route.streamed.length, WORK_UNIT);
    atomicAdd(job.tallies + route.group, __popc(fellows) * (work << 32 | 1));
    if (route.group == SPLIT_GROUP) atomicMax(&job.status->longest_split, u64(route.streamed.length));
}

/// Whether the mask also holds the entry's mirror image, and where.
__device__ inline bool find_mirror(const Pattern& mask, Entry entry, Offset& position) {
    Span other = mask.span(entry.index);
    const u32* indices = mask.indices + other.start;
    if (other.length == 0 || entry.vector < __ldg(indices) || entry.vector > __ldg(indices + other.length - 1)) return false;
    u32 within;
    bool found = search(indices, other.length, entry.vector, within);
    position = other.start + within;
    return found;
}
