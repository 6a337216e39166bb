// Drops entries from the mask of C<M> = A B' before the product runs, if their dot product is sure to be empty. This
// sieve is for products in which nearly every dot product is.
//
// Each vector of B gets a signature, which is a Bloom filter (Bloom, 1970) of its indices in one aligned cache line.
// Entry (i, j) passes if the signature of B's vector j may contain an index of A's vector i. The test reads half as
// much memory as finding and reading B's vector would, and needs no table. `sample_sieve` tells the host whether it
// would pay.
//
// Preconditions: both operands are compressed.
// Cost: one pass over B's indices, and a cache line for each mask entry.
// Prelude: that of dot3/operand.cuh.
#include "dot3/operand.cuh"

/// A signature has two halves, and an index sets four bits in one word of each. Of the empty dot products of two
/// vectors of 32 entries, about 1 in 300 passes.
constexpr u32 SIGNATURE_WORDS = 32;
constexpr u32 SIGNATURE_QUADS = SIGNATURE_WORDS / 4;
constexpr u32 HALF_WORDS = SIGNATURE_WORDS / 2;
/// An entry with a longer vector passes untested.
constexpr u32 MAX_TESTED_LENGTH = 256;
/// Above this length a signature is so full that many entries pass by chance.
constexpr u32 MAX_SELECTIVE_LENGTH = 64;
constexpr u32 SIEVE_SAMPLES = 256;
/// The lanes that compute one vector's signature.
constexpr u32 SIGNING_LANES = 4;

/// The bits that stand for an index in one half of a signature.
struct Mark {
    u32 word;
    u32 bits;
};

__device__ inline Mark mark_of(u32 index, u32 half) {
    u32 hash = index * (half ? 0x85ebca6b : 0x9e3779b1);
    hash = (hash ^ hash >> 15) * 0x2c1b3c6d;
    u32 bits = 0;
#pragma unroll
    for (u32 shift = 12; shift < 32; shift += 5) bits |= 1u << (hash >> shift) % 32;
    return {half * HALF_WORDS + (hash >> 8) % HALF_WORDS, bits};
}

/// A warp takes each of an even sample of the entries, and counts it if the sieve would save reading its vector of B.
KERNEL(sample_sieve, BLOCK)(Pattern mask, Operand a, Operand b, u32* saved) {
    const u64 tile = thread_in_grid() / WARP * divide_up<u64>(mask.nnz, TILE) / SIEVE_SAMPLES;
    const Span in_a = a.span<false>(mask.tile_vectors[tile]);
    const Span in_b = b.span<false>(mask.indices[tile * TILE]);
    bool is_saved =
        in_a.length && in_a.length <= MAX_TESTED_LENGTH && in_b.length && in_b.length <= MAX_SELECTIVE_LENGTH;
    for (u32 k = lane(); is_saved && k < in_b.length; k += WARP) {
        u32 place;
        is_saved = !search(a.indices + in_a.start, in_a.length, b.indices[in_b.start + k], place);
    }
    if (!warp_ballot(!is_saved) && lane() == 0) atomicAdd(saved, 1u);
}

/// Writes the signatures of the vectors of B that go with the mask's `width` indices.
KERNEL(sign_vectors, BLOCK)(Operand b, u64 width, u32* signatures) {
    constexpr u32 BLOCK_WORDS = BLOCK / SIGNING_LANES * SIGNATURE_WORDS;
    __shared__ u32 words[BLOCK_WORDS];
    for (u32 k = threadIdx.x; k < BLOCK_WORDS; k += BLOCK) words[k] = 0;
    const u64 vector = thread_in_grid() / SIGNING_LANES;
    const Span span = vector < width ? b.span<false>(vector) : Span{};
    __syncthreads();

    u32* signature = words + threadIdx.x / SIGNING_LANES * SIGNATURE_WORDS;
    const u32 rank = threadIdx.x % SIGNING_LANES;
    if (span.length > MAX_TESTED_LENGTH) {
        for (u32 k = rank; k < SIGNATURE_WORDS; k += SIGNING_LANES) signature[k] = ~0u;
    } else {
#pragma unroll 4
        for (u32 k = rank; k < span.length; k += SIGNING_LANES) {
            const u32 index = __ldg(b.indices + span.start + k);
#pragma unroll
            for (u32 half = 0; half < 2; ++half) {
                const Mark mark = mark_of(index, half);
                atomicOr(signature + mark.word, mark.bits);
            }
        }
    }
    __syncthreads();
    const u64 base = u64(blockIdx.x) * BLOCK_WORDS;
    for (u32 k = threadIdx.x; k < BLOCK_WORDS && base + k < width * SIGNATURE_WORDS; k += BLOCK)
        signatures[base + k] = words[k];
}

/// This lane's share of the signatures of its warp's 32 entries. Neighbouring lanes load each one together.
struct SignatureLoads {
    uint4 quads[SIGNATURE_QUADS];

    __device__ void load(const u32* signatures, u32 index) {
#pragma unroll
        for (u32 k = 0; k < SIGNATURE_QUADS; ++k) {
            const u64 vector = warp_shuffle(index, (k * WARP + lane()) / SIGNATURE_QUADS);
            quads[k] =
                __ldg(reinterpret_cast<const uint4*>(signatures) + vector * SIGNATURE_QUADS + lane() % SIGNATURE_QUADS);
        }
    }

    /// Puts the signatures in the warp's shared memory, one after another.
    __device__ void stage(uint4* staged) const {
        __syncwarp();
#pragma unroll
        for (u32 k = 0; k < SIGNATURE_QUADS; ++k) staged[k * WARP + lane()] = quads[k];
        __syncwarp();
    }
};

/// Tests the signatures in shared memory whose bits are set in `run`. Returns a bit for each that may contain one of
/// this lane's share of the indices of a vector of A.
__device__ inline u32 test_run(const u32* staged, u32 run, const u32* indices, u32 length) {
    constexpr u32 AT_ONCE = 8;
    if (length > MAX_TESTED_LENGTH) return run;
    u32 passes = 0;
#pragma unroll 1
    for (u32 first = 0; first < length; first += WARP) {
        const u32 index = __ldg(indices + min_of(first + lane(), length - 1));
        const Mark low = mark_of(index, 0);
        const Mark high = mark_of(index, 1);
#pragma unroll
        for (u32 group = 0; group < WARP; group += AT_ONCE) {
            if (!(run >> group & low_bits(AT_ONCE))) continue;
#pragma unroll
            for (u32 entry = group; entry < group + AT_ONCE; ++entry) {
                const u32* signature = staged + entry * SIGNATURE_WORDS;
                const u32 missing = (low.bits & ~signature[low.word]) | (high.bits & ~signature[high.word]);
                if (!missing) passes |= 1u << entry;
            }
        }
    }
    return passes & run;
}

/// Sets a bit in `passed` for each entry that passes. The first entry always does, so that a mask is left.
KERNEL(sieve, BLOCK, resident_blocks(4))(Pattern mask, Operand a, const u32* signatures, u32* passed) {
    __shared__ uint4 all_staged[BLOCK / WARP][WARP * SIGNATURE_QUADS];
    uint4* staged = all_staged[uniform_warp_in_block()];
    Entry entries[TILE_WORDS];
    mask.lane_entries(entries);
    SignatureLoads loads;
    loads.load(signatures, entries[0].index);
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        const Entry entry = entries[k];
        const Span span = a.span<false>(entry.vector);
        if (k == 0 && span.length) prefetch(a.indices + span.start + 8 * lane());
        loads.stage(staged);
        if (k + 1 < TILE_WORDS) loads.load(signatures, entries[k + 1].index);

        // The whole warp tests each run of entries that share a vector of A, with a lane for each of its indices.
        u32 passes = entry.exists && entry.position == 0;
#pragma unroll 1
        for (u32 untested = warp_ballot(entry.exists); untested;) {
            const u32 first = __ffs(untested) - 1;
            const u32 run = untested & warp_ballot(entry.vector == warp_shuffle(entry.vector, first));
            untested &= ~run;
            passes |= test_run(reinterpret_cast<const u32*>(staged), run, a.indices + warp_shuffle(span.start, first),
                               warp_shuffle(span.length, first));
        }
        passes = warp_or(passes);
        if (lane() == 0) passed[warp_tile() * TILE_WORDS + k] = passes;
    }
}
