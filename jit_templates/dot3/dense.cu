// C<M> = A B' where both operands are bitmap or full (SDDMM). Every entry costs the same, so there are no buckets.
// A group of lanes takes 8 consecutive entries at a time, and reads each vector in runs of one pack for each lane.
//
// Preconditions: the status is clear. Only packed operands are mirrored.
// Cost: one read of B's vector for each entry. A's vector is mostly shared, and stays in registers.
// Prelude: that of dot3/terms.cuh, and:
//   GroupLanes   8, 16 or 32
//   Packed       true if both operands are full, are not iso, and have vectors of whole 16-byte packs
//   OnePack      true if a vector has exactly one pack for each lane of a group
#include "dot3/route.cuh"
#include "dot3/terms.cuh"

constexpr u32 AT_ONCE = 8;
constexpr u32 PACK = Packed ? 16 / sizeof(T) : 1;

__device__ inline Pack<T, PACK> load_values(const Operand& operand, Offset position) {
    return load_pack<PACK>(static_cast<const T*>(operand.values) + position);
}

/// Swaps `given` with the lane `lane() ^ gap`, and returns `kept` plus the sum that came from that lane.
__device__ inline Sum exchange(Sum kept, Sum given, u32 gap) {
    const T value = warp_shuffle_xor(given.value, gap);
    kept.accumulate(Sum(value, (Packed && !IsAnyMonoid) || warp_shuffle_xor(given.has_term, gap)));
    return kept;
}

/// Reduces `Count` sums over `Count` lanes at once. At each step a lane gives away half of its sums, until it is left
/// with that of the entry whose number is in its low bits.
template <u32 Count> __device__ inline Sum reduce_scatter(const Sum (&sums)[Count]) {
    constexpr u32 HALF = Count / 2;
    if constexpr (Count == 1) {
        return sums[0];
    } else {
        Sum halves[HALF];
#pragma unroll
        for (u32 e = 0; e < HALF; ++e) {
            const bool keeps_high = lane() & HALF;
            const T low = sums[e].value;
            const T high = sums[e + HALF].value;
            const bool low_has_term = sums[e].has_term;
            const bool high_has_term = sums[e + HALF].has_term;
            const Sum kept(keeps_high ? high : low, keeps_high ? high_has_term : low_has_term);
            const Sum given(keeps_high ? low : high, keeps_high ? low_has_term : high_has_term);
            halves[e] = exchange(kept, given, HALF);
        }
        return reduce_scatter(halves);
    }
}

/// The dot products of the 8 lanes from `first_lane`. Each lane brings the starts of its own two vectors.
__device__ inline Sum eight_dots(const Job& job, Offset a_start, Offset b_start, u32 first_lane) {
    Offset a[AT_ONCE], b[AT_ONCE];
    Sum sums[AT_ONCE];
#pragma unroll
    for (u32 e = 0; e < AT_ONCE; ++e) {
        a[e] = warp_shuffle(a_start, first_lane + e);
        b[e] = warp_shuffle(b_start, first_lane + e);
    }
#pragma unroll 1
    for (Offset k = lane() % GroupLanes * PACK; OnePack || k < Offset(job.a.width); k += GroupLanes * PACK) {
        if constexpr (Packed) {
            Pack<T, PACK> x, y[AT_ONCE];
#pragma unroll
            for (u32 e = 0; e < AT_ONCE; ++e) y[e] = load_values(job.b, b[e] + k);
#pragma unroll
            for (u32 e = 0; e < AT_ONCE; ++e) {
                if (e == 0 || a[e] != a[e - 1]) x = load_values(job.a, a[e] + k);
#pragma unroll
                for (u32 v = 0; v < PACK; ++v) sums[e].accumulate(multiply(x.values[v], y[e].values[v]));
            }
        } else {
#pragma unroll
            for (u32 e = 0; e < AT_ONCE; ++e)
                if (job.a.has(a[e] + k) && job.b.has(b[e] + k)) sums[e].accumulate(term(job, a[e] + k, b[e] + k));
        }
        bool all_terminal = true;
#pragma unroll
        for (u32 e = 0; e < AT_ONCE; ++e) all_terminal &= sums[e].is_terminal();
        if (all_terminal || OnePack) break;
    }
    Sum sum = reduce_scatter(sums);
#pragma unroll
    for (u32 gap = AT_ONCE; gap < GroupLanes; gap *= 2) sum = exchange(sum, sum, gap);
    return sum;
}

/// The dot product of each lane's entry. The whole warp calls this.
__device__ inline Sum warp_dots(const Job& job, Entry entry) {
    const Span a = job.a_span(entry);
    const Span b = job.b_span(entry);
    const u32 member = lane() % GroupLanes;
    Sum sum;
#pragma unroll 1
    for (u32 first = 0; first < GroupLanes; first += AT_ONCE) {
        const Sum found = eight_dots(job, a.start, b.start, lane() - member + first);
        if (member - first < AT_ONCE) sum = found;
    }
    return Sum(sum.value, sum.has_term && entry.exists && a.length && b.length);
}

/// Computes a block's entries of a symmetric product. Only an entry (i, j) with i <= j is computed, and its result is
/// stored at (j, i) too. The block first packs those entries into a queue, so that no lane idles.
__device__ inline void mirrored_tile(const Job& job, const Entry (&entries)[TILE_WORDS]) {
    __shared__ Entry queue[BLOCK * TILE_WORDS];
    __shared__ u32 count;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    MirrorBalance balance;
#pragma unroll
    for (const Entry& entry : entries) {
        const bool leads = entry.exists && entry.vector <= entry.index;
        const u32 leaders = warp_ballot(leads);
        const u32 first = warp_shuffle(lane() == 0 ? atomicAdd(&count, __popc(leaders)) : 0, 0);
        if (leads) queue[first + __popc(leaders & low_bits(lane()))] = entry;
        balance.surplus -= entry.exists && !leads;
    }
    __syncthreads();
#pragma unroll 1
    for (u32 place = threadIdx.x; place - lane() < count; place += BLOCK) {
        Entry entry = queue[min_of(place, count - 1)];
        entry.exists = place < count;
        const Sum sum = warp_dots(job, entry);
        const Offset mirror = entry.exists ? balance.find_mirror(job, entry.position, entry.vector, entry.index) : 0;
        if (!sum.has_term) continue;
        store(job, entry.position, sum.value);
        if (mirror != entry.position) store(job, mirror, sum.value);
    }
    balance.publish(job);
}

KERNEL(dense_dots, BLOCK, 3)(Job job) {
    Entry entries[TILE_WORDS];
    job.mask.lane_entries(entries);
    if constexpr (Mirror) {
        // Packed operands are full, so no entry is a zombie.
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k) store_ballot(job.alive, k, entries[k].exists);
        mirrored_tile(job, entries);
    } else {
        Total total;
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k) {
            const Sum sum = warp_dots(job, entries[k]);
            if (!Fused) store_ballot(job.alive, k, sum.has_term);
            if (!sum.has_term) continue;
            if constexpr (Fused) total.accumulate(sum);
            else store(job, entries[k].position, sum.value);
        }
        if (Fused) total.publish(job);
    }
}
