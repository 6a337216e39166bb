// Apply, select, masking, intersection and the union of dense cores; `Visit` in src/matrix/jobs.rs. A warp takes a tile
// of own entries or places, and looks each up in the other core. The cost is one pass, and a search for each entry if
// the other is compressed.
//
// Prelude: that of rule.cuh; OwnDense; LookupNumber; KeptNumber; Sure, if the other core has every position.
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

/// `kept` gets a bit for each entry, or a flag for each place and then `count` their sum. It may be null.
KERNEL(visit, BLOCK, least_blocks(sizeof(Own) + sizeof(Other) + sizeof(T) <= 24 ? 8 : 4))(Job job, Rule rule,
                                                                                          Out* results, void* kept,
                                                                                          u64* count) {
    Entry entries[TILE_WORDS];
    Partner partners[TILE_WORDS] = {};
    if constexpr (LOOKUP == Search) job.own.own_partners(job.other_offsets, job.other_indices, entries, partners);
    else if constexpr (NEEDS_SLOTS && !OwnDense) job.own.own_entries(entries);
    else
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k) {
            Offset inside = least(own_position(k), Offset(job.own.entries - 1)), width = job.width;
            entries[k] = {inside, u32(NEEDS_SLOTS ? inside / width : 0), u32(NEEDS_SLOTS ? inside % width : 0),
                          inside == own_position(k)};
        }
    bool has[TILE_WORDS], found[TILE_WORDS], keeps[TILE_WORDS];
    u64 positions[TILE_WORDS];
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        has[k] = entries[k].exists && (!OwnDense || !job.own_present || job.own_present[entries[k].position]);
        positions[k] = LOOKUP == Search ? partners[k].position
                       : LOOKUP == Same ? entries[k].position
                                        : entries[k].vector * job.strides[0] + entries[k].index * job.strides[1];
        found[k] = LOOKUP == Search ? partners[k].found : Sure || !job.other_present || job.other_present[positions[k]];
    }
    Own own[TILE_WORDS] = {};
    Other other[TILE_WORDS] = {};
#pragma unroll
    for (u32 k = 0; HasRule && k < TILE_WORDS; ++k) {
        if (Sure || (has[k] && (found[k] || KEPT == EitherOne))) own[k] = rule.own.at(entries[k].position);
        if (Sure || (found[k] && (has[k] || KEPT == EitherOne))) other[k] = rule.other.at(positions[k]);
    }
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        Out result = {};
        bool paired = has[k] && found[k];
        if (HasRule && ((Sure && KEPT != EitherOne) || paired)) result = rule.both(own[k], other[k], entries[k]);
        else if (KEPT == EitherOne) result = has[k] ? cast<Out>(own[k]) : cast<Out>(other[k]);
        keeps[k] = KEPT == Both ? paired
                   : KEPT == EitherOne
                       ? has[k] || (found[k] && entries[k].exists)
                       : has[k] && (paired && (!HasRule || cast<bool>(result))) != bool(job.complemented);
        if constexpr (HasRule && KEPT != Passing) {
            // A sector that is written in part has to be read first.
            constexpr u32 SECTOR = 32 / sizeof(Out);
            bool writes = OwnDense || Sure || warp_vote(keeps[k]) >> lane() / SECTOR * SECTOR & low_bits(SECTOR);
            if (writes && entries[k].exists) results[entries[k].position] = result;
        }
    }
    if (!kept) return;
    if constexpr (OwnDense) {
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k)
            if (entries[k].exists) static_cast<bool*>(kept)[entries[k].position] = keeps[k];
        add_over_block(count, keeps[0] + keeps[1] + keeps[2] + keeps[3]);
    } else {
        store_votes(static_cast<u32*>(kept), keeps);
    }
}
