// A compressed core times a dense one: SpMV, SpMM, and the reduction of each vector.
//
// The entries and the ends of the vectors form one path, which is cut into equal tiles whatever the vectors' lengths
// (Merrill and Garland, 2016). A block reads a tile's entries into shared memory, and folds its vectors from there. The
// piece of a vector that ends in a later tile is a carry, which `add_carries` adds.
//
// Prelude: that of vectors.cuh; QUADS, of entries that a thread reads; Holes, if the dense operand lacks some.
#include "vectors.cuh"

/// A tile's entries are read from an aligned place, up to three before its first.
constexpr u32 SPAN = BLOCK * 4 * QUADS, STEPS = SPAN - 4;
/// With one column, the terms are computed as the entries are read.
constexpr bool NARROW = ColumnLanes * PACK == 1;

struct Job : Product {
    u64 entries, tiles;
    /// For each tile and then the end, the vectors that end before it.
    u32* cuts;
    Table carries;

    __device__ u32 slices() const { return ColumnLanes < WARP ? 1 : divide_up<u64>(result.width, ColumnLanes * PACK); }
    __device__ u64 first_step(u64 tile) const { return least(tile * STEPS, entries + vectors); }
    __device__ u64 first_step_of(u32 vector) const { return u64(__ldg(offsets + vector)) + vector; }

    /// It may lie past the width. Such a lane reads the last columns, and stores nothing.
    __device__ u64 column(u32 slice) const { return (u64(slice) * ColumnLanes + lane() % ColumnLanes) * PACK; }
    __device__ u32 read_column(u64 column) const { return least(column, result.width - PACK); }
};

KERNEL(cut_tiles, BLOCK)(Job job) {
    if (thread_in_grid() == 0) *job.count = 0, job.cuts[job.tiles] = job.vectors;
    list_owners(job.vectors, job.cuts, [&](u32 vector) {
        u64 step = job.first_step_of(vector);
        return step >> 31 ? divide_up<u64>(step, STEPS) : divide_up<u32>(step, STEPS);
    });
}

struct Staged {
    /// The left operand's values, or if `NARROW` the terms.
    Several<T, 4> values[SPAN / 4];
    Several<u32, 4> indices[NARROW ? 1 : SPAN / 4];
    Several<bool, 4> present[Holes ? SPAN / 4 : 1];
    /// Where each vector begins, and then the carry, and then the end.
    u16 bounds[SPAN];
};

struct Tile {
    static constexpr bool MAY_END = false;
    static constexpr u32 WARP_LENGTH = NARROW ? SPAN : 64 * WARP / ColumnLanes,
                         MOST_LONGER = NARROW ? 0 : SPAN / WARP_LENGTH;
    const Job& job;
    Staged& staged;
    u64 column;
    u32 number, first_vector, vectors;

    __device__ void read() const {
        const Offset begin = job.first_step(number) - first_vector, origin = begin / 4 * 4;
        const u32 size = job.first_step(number + 1) - first_vector - vectors - origin;
        Several<u32, 4> indices[QUADS] = {};
        Several<T, 4> values[QUADS] = {};
#pragma unroll
        for (u32 q = 0; q < QUADS; ++q) {
            u32 first = 4 * (q * BLOCK + threadIdx.x);
            if (first < size && job.indices) indices[q] = read_once<4>(job.indices + origin + first);
            if (first < size && job.left.each) values[q] = read_once<4>(job.left.each + origin + first);
            if (!job.left.each) values[q] = job.left.template repeated<4>(0);
        }
        for (u32 v = threadIdx.x; v < vectors; v += BLOCK)
            staged.bounds[v + 1] = __ldg(job.offsets + first_vector + v + 1) - origin;
        if (threadIdx.x == 0) staged.bounds[0] = begin - origin, staged.bounds[vectors + 1] = size;
        Several<bool, 4> present[QUADS] = {};
        T factors[4 * QUADS] = {};
#pragma unroll
        for (u32 k = 0; NARROW && k < 4 * QUADS; ++k) {
            u32 index = indices[k / 4].values[k % 4];
            bool& has = present[k / 4].values[k % 4];
            has = 4 * (k / 4 * BLOCK + threadIdx.x) + k % 4 < size && (!Holes || job.present[index]);
            if (has) factors[k] = job.right.at(index);
        }
#pragma unroll
        for (u32 q = 0; q < QUADS; ++q) {
#pragma unroll
            for (u32 k = 0; NARROW && k < 4; ++k)
                values[q].values[k] = multiply(values[q].values[k], factors[4 * q + k]);
            staged.values[q * BLOCK + threadIdx.x] = values[q];
            if (!NARROW) staged.indices[q * BLOCK + threadIdx.x] = indices[q];
            if (Holes) staged.present[q * BLOCK + threadIdx.x] = present[q];
        }
    }

    __device__ Span span(u32 v) const { return {staged.bounds[v], u32(staged.bounds[v + 1] - staged.bounds[v])}; }

    __device__ bool store(u32 v, const Sums& sums) const {
        if (!NARROW && column >= job.result.width) return false;
        if (v < vectors) return job.result.set(first_vector + v, column, sums);
        return job.carries.set(number, column, sums), false;
    }

    __device__ Sums fold(Span span, u32 first, u32 stride) const {
        constexpr u32 AT_ONCE = 4;
        const T *values = reinterpret_cast<const T*>(staged.values), *right = job.right.each + job.read_column(column);
        const u32* indices = reinterpret_cast<const u32*>(staged.indices);
        const bool* present = reinterpret_cast<const bool*>(staged.present);
        const u32 end = span.start + span.length, width = job.result.width;
        Sums sums;
#pragma unroll 1
        for (first += span.start; first < end; first += AT_ONCE * stride) {
            Pack packs[AT_ONCE];
            bool has[AT_ONCE];
#pragma unroll
            for (u32 k = 0, at = first; k < AT_ONCE; ++k, at += stride) {
                has[k] = at < end && (!Holes || present[at]);
                if (!has[k]) continue;
                if constexpr (NARROW) packs[k] = {values[at]};
                else if (PACK == 1 && !job.right.each) packs[k] = {job.right.iso.get()};
                else packs[k] = load_several<PACK>(right + u64(indices[at]) * width);
            }
#pragma unroll
            for (u32 k = 0; k < AT_ONCE; ++k)
                if (has[k]) NARROW ? sums.take(Sums(packs[k], true)) : sums.take(values[first + k * stride], packs[k]);
        }
        return sums;
    }
};

/// Neighbouring blocks take the same tile, each for a slice of the columns.
KERNEL(times_dense, BLOCK, least_blocks(sizeof(T) > 8 ? 3 : NARROW ? 6 : 5))(Job job) {
    __shared__ Staged staged;
    const u32 number = blockIdx.x / job.slices(), first_vector = __ldg(job.cuts + number);
    const Tile tile = {job,    staged,       job.column(blockIdx.x % job.slices()),
                       number, first_vector, __ldg(job.cuts + number + 1) - first_vector};
    tile.read();
    add_over_block(job.count, fold_vectors(tile, tile.vectors + 1));
}

/// The carries of some tiles. Those of one vector stand as the entries of the first tile that it runs out of.
struct Carries {
    static constexpr bool MAY_END = false;
    static constexpr u32 WARP_LENGTH = 64 * WARP / ColumnLanes, MOST_LONGER = BLOCK / GROUP;
    const Job& job;
    u64 column;
    u32 first_tile;

    __device__ Span span(u32 tile) const {
        tile += first_tile;
        u32 vector = job.cuts[tile + 1];
        if (tile > 0 && job.cuts[tile] == vector) return {};
        return {tile, u32((job.first_step_of(vector + 1) - 1) / STEPS - tile)};
    }

    __device__ Sums fold(Span span, u32 first, u32 stride) const {
        Sums sums;
#pragma unroll 4
        for (; first < span.length; first += stride)
            sums.take(job.carries.get(span.start + first, job.read_column(column)));
        return sums;
    }

    __device__ bool store(u32 tile, const Sums& carried) const {
        if (!carried.any || column >= job.result.width) return false;
        u32 vector = job.cuts[first_tile + tile + 1];
        bool had = column == 0 && job.result.flags[vector];
        Sums sums(Stores ? job.result.pack(vector, column) : Pack{}, had);
        sums.take(carried);
        return job.result.set(vector, column, sums) && !had;
    }
};

/// The last tile has no carry.
KERNEL(add_carries, BLOCK)(Job job) {
    const Carries own = {job, job.column(blockIdx.x % job.slices()), blockIdx.x / job.slices() * (BLOCK / GROUP)};
    add_over_block(job.count, fold_vectors(own, least<u32>(job.tiles - 1 - own.first_tile, BLOCK / GROUP)));
}

/// Gives each place the flag of its vector, 16 to a thread.
KERNEL(widen_flags, BLOCK)(const bool* flags, u64 width, u64 places, Several<bool, 16>* present) {
    u64 first = 16 * thread_in_grid(), vector = first / width;
    if (first >= places) return;
    u32 left = (vector + 1) * width - first;
    bool flag = flags[vector];
    Several<bool, 16> own;
#pragma unroll
    for (u32 k = 0; k < 16; ++k, --left) {
        if (left == 0 && first + k < places) flag = flags[++vector], left = width;
        own.values[k] = flag;
    }
    present[thread_in_grid()] = own;
}
