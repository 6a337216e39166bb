// The masked product of two bitmap or full operands (SDDMM). Every entry costs the same, so there are no buckets.
//
// A group of lanes takes 8 consecutive entries at a time, and reads each vector in runs of one pack a lane. The cost
// is one read of the far vector for each entry; the near vector is mostly shared, and stays in registers.
//
// Prelude: that of dot3_merge.cuh; GroupLanes, which is 8, 16 or 32; Packed, if both operands are full, have values,
// and have whole 16-byte packs; OnePack, if a vector has exactly one for each lane.
#include "dot3_merge.cuh"
#include "dot3_route.cuh"

constexpr u32 AT_ONCE = 8;
constexpr u32 PACK = Packed ? 16 / sizeof(T) : 1;

using Pack = Several<T, PACK>;

__device__ inline Pack load_pack(const Operand& operand, Offset position) {
    return load_several<PACK>(static_cast<const T*>(operand.values) + position);
}

/// Adds the sum of the lane that is `gap` away.
__device__ inline Sum join(Sum kept, Sum given, u32 gap) {
    kept.take(Sum(warp_swap(given.value, gap), (Packed && !AnyTermEnds) || warp_swap(given.any, gap)));
    return kept;
}

/// Halves the sums that a lane holds, until it is left with that of the entry whose number is in its low bits.
template <u32 Count> __device__ inline Sum fold_across(const Sum (&sums)[Count]) {
    constexpr u32 HALF = Count / 2;
    if constexpr (Count == 1) {
        return sums[0];
    } else {
        Sum halves[HALF];
#pragma unroll
        for (u32 e = 0; e < HALF; ++e) {
            bool upper = lane() & HALF;
            T low = sums[e].value, high = sums[e + HALF].value;
            bool any_low = sums[e].any, any_high = sums[e + HALF].any;
            halves[e] = join(Sum(upper ? high : low, upper ? any_high : any_low),
                             Sum(upper ? low : high, upper ? any_low : any_high), HALF);
        }
        return fold_across(halves);
    }
}

/// The dot products of the 8 lanes from `first_lane`, whose vectors begin at their `own_near` and `own_far`.
__device__ inline Sum eight_dots(const Job& job, Offset own_near, Offset own_far, u32 first_lane) {
    Offset near[AT_ONCE], far[AT_ONCE];
    Sum sums[AT_ONCE];
#pragma unroll
    for (u32 e = 0; e < AT_ONCE; ++e)
        near[e] = warp_read(own_near, first_lane + e), far[e] = warp_read(own_far, first_lane + e);
#pragma unroll 1
    for (Offset k = lane() % GroupLanes * PACK; OnePack || k < Offset(job.near.width); k += GroupLanes * PACK) {
        if constexpr (Packed) {
            Pack x, y[AT_ONCE];
#pragma unroll
            for (u32 e = 0; e < AT_ONCE; ++e) y[e] = load_pack(job.far, far[e] + k);
#pragma unroll
            for (u32 e = 0; e < AT_ONCE; ++e) {
                if (e == 0 || near[e] != near[e - 1]) x = load_pack(job.near, near[e] + k);
#pragma unroll
                for (u32 v = 0; v < PACK; ++v) sums[e].take(multiply(x.values[v], y[e].values[v]));
            }
        } else {
#pragma unroll
            for (u32 e = 0; e < AT_ONCE; ++e)
                if (job.near.has(near[e] + k) && job.far.has(far[e] + k))
                    sums[e].take(term(job, near[e] + k, far[e] + k));
        }
        bool ended = true;
#pragma unroll
        for (u32 e = 0; e < AT_ONCE; ++e) ended &= sums[e].ended();
        if (ended || OnePack) break;
    }
    Sum sum = fold_across(sums);
#pragma unroll
    for (u32 gap = AT_ONCE; gap < GroupLanes; gap *= 2) sum = join(sum, sum, gap);
    return sum;
}

/// The dot product of each lane's own two vectors.
__device__ inline Sum warp_dots(const Job& job, Entry entry) {
    Span near = job.near_span(entry), far = job.far_span(entry);
    u32 member = lane() % GroupLanes;
    Sum sum;
#pragma unroll 1
    for (u32 first = 0; first < GroupLanes; first += AT_ONCE) {
        Sum found = eight_dots(job, near.start, far.start, lane() - member + first);
        if (member - first < AT_ONCE) sum = found;
    }
    return Sum(sum.value, sum.any && entry.exists && near.length && far.length);
}

/// The entries on and above the diagonal compute their images too. The block packs them together first.
__device__ inline void mirrored_tile(const Job& job, const Entry (&entries)[TILE_WORDS]) {
    __shared__ Entry queue[BLOCK * TILE_WORDS];
    __shared__ u32 count;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    Balance balance;
#pragma unroll
    for (const Entry& entry : entries) {
        bool leads = entry.exists && entry.vector <= entry.index;
        u32 leaders = warp_vote(leads), first = warp_read(lane() == 0 ? atomicAdd(&count, __popc(leaders)) : 0, 0);
        if (leads) queue[first + __popc(leaders & low_bits(lane()))] = entry;
        balance.surplus -= entry.exists && !leads;
    }
    __syncthreads();
#pragma unroll 1
    for (u32 place = threadIdx.x; place - lane() < count; place += BLOCK) {
        Entry entry = queue[least(place, count - 1)];
        entry.exists = place < count;
        Sum sum = warp_dots(job, entry);
        Offset image = entry.exists ? balance.image(job, entry.position, entry.vector, entry.index) : 0;
        if (!sum.any) continue;
        store(job, entry.position, sum.value);
        if (image != entry.position) store(job, image, sum.value);
    }
    balance.publish(job);
}

KERNEL(dense_dots, BLOCK, 3)(Job job) {
    Entry entries[TILE_WORDS];
    job.mask.own_entries(entries);
    if constexpr (Mirror) {
        // Only packed operands are mirrored, and with those every entry has a value.
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k) store_votes(job.alive, k, entries[k].exists);
        mirrored_tile(job, entries);
    } else {
        Total total;
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k) {
            Sum sum = warp_dots(job, entries[k]);
            if (!Fused) store_votes(job.alive, k, sum.any);
            if (sum.any) Fused ? total.take(sum) : store(job, entries[k].position, sum.value);
        }
        if (Fused) total.publish(job);
    }
}
