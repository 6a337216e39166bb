// C = A B, where A is compressed and B is dense: SpMV, SpMM, and the reduction of each vector of A.
//
// A's entries and the ends of its vectors are the steps of one path, which is cut into equal tiles whatever the
// vectors' lengths (Merrill and Garland, "Merge-based parallel sparse matrix-vector multiplication", 2016). A block
// reads a tile's entries into shared memory, and sums its vectors from there. The piece of a vector that ends in a
// later tile is a carry. The kernels run in the order `cut_tiles`, `multiply_tiles`, `add_carries`.
//
// Preconditions: B is by row.
// Cost: one pass over A for each slice of up to 32 x PACK columns, and one row of B for each entry of A.
// Prelude: that of spmm/vectors.cuh, and:
//   QUADS        a thread reads this many times four entries
//   BHasHoles    true if B is one column that lacks some entries
#include "spmm/vectors.cuh"

/// The entries that a block reads. It starts at an aligned place, up to three before its tile's first entry.
constexpr u32 STAGED = BLOCK * 4 * QUADS;
constexpr u32 TILE_STEPS = STAGED - 4;
/// With one column, the terms are computed as the entries are read.
constexpr bool IS_SPMV = ColumnLanes * PACK == 1;

struct Job {
    Product product;
    u64 vectors;
    /// Counts the vectors of C that have a term.
    u64* set_flags;
    u64 nnz;
    u64 tiles;
    /// For each tile and then the end, the number of vectors that end before it.
    u32* cuts;
    /// A row for each tile.
    DenseSums carries;

    __device__ u32 slices() const {
        return ColumnLanes < WARP ? 1 : divide_up<u64>(product.c.width, ColumnLanes * PACK);
    }
    __device__ u64 first_step_of_tile(u64 tile) const { return min_of(tile * TILE_STEPS, nnz + vectors); }
    __device__ u64 first_step_of_vector(u32 vector) const { return u64(__ldg(product.a_offsets + vector)) + vector; }

    /// This lane's first column in a slice. It may lie past the width, and such a lane stores nothing.
    __device__ u64 column(u32 slice) const { return (u64(slice) * ColumnLanes + lane() % ColumnLanes) * PACK; }
    /// A lane past the width reads the last columns.
    __device__ u32 column_to_read(u64 column) const { return min_of(column, product.c.width - PACK); }
};

/// Fills `cuts`, and clears the count of filled vectors.
KERNEL(cut_tiles, BLOCK)(Job job) {
    if (thread_in_grid() == 0) {
        *job.set_flags = 0;
        job.cuts[job.tiles] = job.vectors;
    }
    list_owners(job.vectors, job.cuts, [&](u32 vector) {
        const u64 step = job.first_step_of_vector(vector);
        // A division in 32 bits is much quicker.
        return step >> 31 ? divide_up<u64>(step, TILE_STEPS) : divide_up<u32>(step, TILE_STEPS);
    });
}

/// A tile's entries in shared memory.
struct Staged {
    /// A's values, or if `IS_SPMV` the terms.
    Pack<T, 4> values[STAGED / 4];
    Pack<u32, 4> indices[IS_SPMV ? 1 : STAGED / 4];
    Pack<bool, 4> present[BHasHoles ? STAGED / 4 : 1];
    /// Where each vector begins, then where the carry begins, and then the end.
    u16 bounds[STAGED];
};

/// The vectors that end in a tile, followed by its carry, for `sum_vectors`.
struct Tile {
    static constexpr bool MAY_END_EARLY = false;
    static constexpr u32 WARP_LENGTH = IS_SPMV ? STAGED : 64 * WARP / ColumnLanes;
    static constexpr u32 MAX_LONGER = IS_SPMV ? 0 : STAGED / WARP_LENGTH;
    const Job& job;
    Staged& staged;
    u64 column;
    u32 number;
    u32 first_vector;
    u32 vectors;

    /// Fills `staged`. A barrier must follow.
    __device__ void read() const {
        const Product& product = job.product;
        const Offset begin = job.first_step_of_tile(number) - first_vector;
        const Offset origin = begin / 4 * 4;
        const u32 size = job.first_step_of_tile(number + 1) - first_vector - vectors - origin;
        Pack<u32, 4> indices[QUADS] = {};
        Pack<T, 4> values[QUADS] = {};
#pragma unroll
        for (u32 q = 0; q < QUADS; ++q) {
            const u32 first = 4 * (q * BLOCK + threadIdx.x);
            if (first < size && product.a_indices) indices[q] = load_pack_once<4>(product.a_indices + origin + first);
            if (first < size && product.a_values.each)
                values[q] = load_pack_once<4>(product.a_values.each + origin + first);
            if (!product.a_values.each) values[q] = product.a_values.template repeated<4>(0);
        }
        for (u32 v = threadIdx.x; v < vectors; v += BLOCK)
            staged.bounds[v + 1] = __ldg(product.a_offsets + first_vector + v + 1) - origin;
        if (threadIdx.x == 0) {
            staged.bounds[0] = begin - origin;
            staged.bounds[vectors + 1] = size;
        }
        Pack<bool, 4> present[QUADS] = {};
        T b[4 * QUADS] = {};
#pragma unroll
        for (u32 k = 0; IS_SPMV && k < 4 * QUADS; ++k) {
            const u32 index = indices[k / 4].values[k % 4];
            bool& exists = present[k / 4].values[k % 4];
            exists = 4 * (k / 4 * BLOCK + threadIdx.x) + k % 4 < size && (!BHasHoles || product.b_present[index]);
            if (exists) b[k] = product.b_values.at(index);
        }
#pragma unroll
        for (u32 q = 0; q < QUADS; ++q) {
#pragma unroll
            for (u32 k = 0; IS_SPMV && k < 4; ++k) values[q].values[k] = multiply(values[q].values[k], b[4 * q + k]);
            staged.values[q * BLOCK + threadIdx.x] = values[q];
            if (!IS_SPMV) staged.indices[q * BLOCK + threadIdx.x] = indices[q];
            if (BHasHoles) staged.present[q * BLOCK + threadIdx.x] = present[q];
        }
    }

    __device__ Span span(u32 v) const { return {staged.bounds[v], u32(staged.bounds[v + 1] - staged.bounds[v])}; }

    __device__ u32 store(u32 v, const Sums& sums) const {
        if (!IS_SPMV && column >= job.product.c.width) return 0;
        if (v < vectors) return job.product.c.set(first_vector + v, column, sums);
        job.carries.set(number, column, sums);
        return 0;
    }

    __device__ Sums sum(Span span, u32 first, u32 stride) const {
        constexpr u32 AT_ONCE = 4;
        const Values<T>& b_values = job.product.b_values;
        const T* values = reinterpret_cast<const T*>(staged.values);
        const T* b_column = b_values.each + job.column_to_read(column);
        const bool* b_flags = job.product.b_present + job.column_to_read(column);
        const u32* indices = reinterpret_cast<const u32*>(staged.indices);
        const bool* present = reinterpret_cast<const bool*>(staged.present);
        const u32 end = span.start + span.length;
        const u32 width = job.product.c.width;
        Sums sums;
#pragma unroll 1
        for (first += span.start; first < end; first += AT_ONCE * stride) {
            Columns loaded[AT_ONCE];
            StoredFlags flags[AT_ONCE];
            bool exists[AT_ONCE];
#pragma unroll
            for (u32 k = 0, at = first; k < AT_ONCE; ++k, at += stride) {
                exists[k] = at < end && (!BHasHoles || present[at]);
                if (!exists[k]) continue;
                if (FlagsByPlace)
                    flags[k] = __ldg(reinterpret_cast<const StoredFlags*>(b_flags + u64(indices[at]) * width));
                if constexpr (IS_SPMV) loaded[k] = {values[at]};
                else if (!StoresValues) loaded[k] = {};
                else if (PACK == 1 && !b_values.each) loaded[k] = {b_values.iso.get()};
                else loaded[k] = load_pack<PACK>(b_column + u64(indices[at]) * width);
            }
#pragma unroll
            for (u32 k = 0; k < AT_ONCE; ++k) {
                if (!exists[k]) continue;
                if constexpr (IS_SPMV) sums.accumulate(Sums(loaded[k], true));
                else if (FlagsByPlace) sums.accumulate(values[first + k * stride], loaded[k], flags[k]);
                else sums.accumulate(values[first + k * stride], loaded[k]);
            }
        }
        return sums;
    }
};

/// Neighbouring blocks take the same tile, each for a slice of the columns.
KERNEL(multiply_tiles, BLOCK, resident_blocks(sizeof(T) > 8 ? 3 : IS_SPMV ? 6 : 5))(Job job) {
    __shared__ Staged staged;
    const u32 number = blockIdx.x / job.slices();
    const u32 first_vector = __ldg(job.cuts + number);
    const u64 column = job.column(blockIdx.x % job.slices());
    const u32 vectors = __ldg(job.cuts + number + 1) - first_vector;
    const Tile tile = {job, staged, column, number, first_vector, vectors};
    tile.read();
    block_add_to(job.set_flags, sum_vectors(tile, vectors + 1));
}

/// The carries of some tiles, for `sum_vectors`. All the carries of one vector of C count as the entries of the first
/// tile that it runs out of.
struct Carries {
    static constexpr bool MAY_END_EARLY = false;
    static constexpr u32 WARP_LENGTH = 64 * WARP / ColumnLanes;
    static constexpr u32 MAX_LONGER = BLOCK / GROUP;
    const Job& job;
    u64 column;
    u32 first_tile;

    __device__ Span span(u32 tile) const {
        tile += first_tile;
        const u32 vector = job.cuts[tile + 1];
        if (tile > 0 && job.cuts[tile] == vector) return {};
        const u64 last_tile = (job.first_step_of_vector(vector + 1) - 1) / TILE_STEPS;
        return {tile, u32(last_tile - tile)};
    }

    __device__ Sums sum(Span span, u32 first, u32 stride) const {
        Sums sums;
#pragma unroll 4
        for (; first < span.length; first += stride)
            sums.accumulate(job.carries.get(span.start + first, job.column_to_read(column)));
        return sums;
    }

    /// Adds the carries to their vector of C, and returns the flags that were not set before.
    __device__ u32 store(u32 tile, const Sums& carried) const {
        const DenseSums& c = job.product.c;
        if (!carried.has_term || column >= c.width) return 0;
        const u32 vector = job.cuts[first_tile + tile + 1];
        const Flags had_term = FlagsByPlace ? c.flags(vector, column) : column == 0 && c.has_term[vector];
        Sums sums(StoresValues ? c.columns(vector, column) : Columns{}, had_term);
        sums.accumulate(carried);
        return c.set(vector, column, sums) - __popc(had_term);
    }
};

/// The last tile has no carry.
KERNEL(add_carries, BLOCK)(Job job) {
    const Carries carries = {job, job.column(blockIdx.x % job.slices()), blockIdx.x / job.slices() * (BLOCK / GROUP)};
    const u32 count = min_of<u32>(job.tiles - 1 - carries.first_tile, BLOCK / GROUP);
    block_add_to(job.set_flags, sum_vectors(carries, count));
}

/// present[vector * width + column] = has_term[vector], with 16 places to a thread.
KERNEL(widen_flags, BLOCK)(const bool* has_term, u64 width, u64 places, bool* present) {
    const u64 first = 16 * thread_in_grid();
    u64 vector = first / width;
    if (first >= places) return;
    u32 left_in_vector = (vector + 1) * width - first;
    bool flag = has_term[vector];
    Pack<bool, 16> flags;
#pragma unroll
    for (u32 k = 0; k < 16; ++k, --left_in_vector) {
        if (left_in_vector == 0 && first + k < places) {
            flag = has_term[++vector];
            left_in_vector = width;
        }
        flags.values[k] = flag;
    }
    reinterpret_cast<Pack<bool, 16>*>(present)[thread_in_grid()] = flags;
}
