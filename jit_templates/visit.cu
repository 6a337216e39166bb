// Apply, select, masking, intersection and the union of dense cores; `Visit` in src/matrix/jobs.rs. A warp takes a tile
// of own entries or places, and looks each up in the other core. The cost is one pass, and a search for each entry if
// the other is compressed.
//
// Prelude: that of rule.cuh; OwnDense; LookupNumber; KeptNumber.
#include "rule.cuh"

enum Lookup { Same, Search, Strided };
enum Kept { Both, EitherOne, Passing };
constexpr Lookup LOOKUP = Lookup(LookupNumber);
constexpr Kept KEPT = Kept(KeptNumber);
constexpr bool NEEDS_SLOTS = Positional || LOOKUP != Same;

struct Job {
    /// If it is dense, only `entries` is set, to its places.
    Pattern own;
    const bool* own_present;
    u64 width;
    const Offset* other_offsets;
    const u32* other_indices;
    const bool* other_present;
    u64 strides[2];
    u64 complemented;
};

__device__ inline bool look_up(const Job& job, Entry entry, u64& position) {
    if constexpr (LOOKUP == Search) {
        Offset start = __ldg(job.other_offsets + entry.vector);
        u32 within, length = __ldg(job.other_offsets + entry.vector + 1) - start;
        bool found = search(job.other_indices + start, length, entry.index, within);
        return position = start + within, found;
    }
    position = LOOKUP == Same ? entry.position : entry.vector * job.strides[0] + entry.index * job.strides[1];
    return !job.other_present || job.other_present[position];
}

/// `kept` gets a bit for each entry, or a flag for each place and then `count` their sum. It, and `results`, may be
/// null.
KERNEL(visit, BLOCK)(Job job, Rule rule, Out* results, void* kept, u64* count) {
    Entry entries[TILE_WORDS];
    if constexpr (NEEDS_SLOTS && !OwnDense) job.own.own_entries(entries);
    else
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k) {
            Offset inside = least(own_position(k), Offset(job.own.entries - 1)), width = job.width;
            entries[k] = {inside, u32(NEEDS_SLOTS ? inside / width : 0), u32(NEEDS_SLOTS ? inside % width : 0),
                          inside == own_position(k)};
        }
    bool has[TILE_WORDS], found[TILE_WORDS];
    u64 positions[TILE_WORDS];
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        has[k] = entries[k].exists && (!OwnDense || !job.own_present || job.own_present[entries[k].position]);
        found[k] = look_up(job, entries[k], positions[k]) && entries[k].exists;
    }
    Own own[TILE_WORDS] = {};
    Other other[TILE_WORDS] = {};
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        if (HasRule && has[k] && (found[k] || KEPT == EitherOne)) own[k] = rule.own.at(entries[k].position);
        if (HasRule && found[k] && (has[k] || KEPT == EitherOne)) other[k] = rule.other.at(positions[k]);
    }
    u32 total = 0;
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        Out result = {};
        bool paired = has[k] && found[k];
        if (HasRule && paired) result = rule.both(own[k], other[k], entries[k]);
        else if (KEPT == EitherOne) result = has[k] ? cast<Out>(own[k]) : cast<Out>(other[k]);
        bool keeps = KEPT == Both ? paired
                     : KEPT == EitherOne
                         ? has[k] || found[k]
                         : has[k] && (paired && (!HasRule || cast<bool>(result))) != bool(job.complemented);
        if (results && (OwnDense ? entries[k].exists : keeps)) results[entries[k].position] = result;
        if (kept && !OwnDense) store_votes(static_cast<u32*>(kept), k, keeps);
        if (kept && OwnDense) {
            if (entries[k].exists) static_cast<bool*>(kept)[entries[k].position] = keeps;
            total += __popc(warp_vote(keeps));
        }
    }
    if (total && lane() == 0) atomicAdd(count, u64(total));
}
