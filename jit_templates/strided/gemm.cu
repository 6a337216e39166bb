// C = A B, or C = alpha A B + beta C, over any semiring, for a batch of dense matrices.
//
// A block takes a square tile of C, and each thread keeps THREAD_SIDE x THREAD_SIDE of its sums in registers. The
// operands pass through two buffers in shared memory, DEPTH terms at a time. A semiring need have no value that adds
// nothing to a product, so nothing is padded: sums past an edge are never stored, and one round is cut short.
//
// Preconditions: there is at least one term. C is by row, and A and B each have a stride of 1 along one axis.
// Cost: rows x columns x terms multiplications, and one read of each operand for each tile.
// Prelude: that of common/monoid.cuh, and:
//   multiply(x, y)
//   fast_add(x, y)       the same as add(x, y), in fewer instructions for some monoids
//   Offset               holds a position within one matrix
//   THREADS              the threads along the side of a tile
//   THREAD_SIDE
//   AByTerm, BByTerm     true if that operand's consecutive terms are neighbours in memory
//   Scaled               true if alpha and beta are used
#include "common/monoid.cuh"

constexpr u32 BLOCK_THREADS = THREADS * THREADS;
constexpr u32 SIDE = THREADS * THREAD_SIDE;
constexpr u32 DEPTH = 8;
/// The values that a thread loads of each operand in one round.
constexpr u32 LOADS = SIDE * DEPTH / BLOCK_THREADS;
/// A thread's rows, and its columns, come in runs of this many, each of which is one read of shared memory.
constexpr u32 RUN = sizeof(T) <= 4 ? 4 : sizeof(T) == 8 ? 2 : 1;
using Run = Pack<T, RUN>;

/// An operand. Its lines are the rows of A, or the columns of B.
struct Operand {
    const T* values;
    u64 lines;
    u64 batch_stride;
    u64 line_stride;
    u64 term_stride;
};

struct Output {
    T* values;
    u64 batch_stride;
    u64 row_stride;
    Values<T> alpha;
    Values<T> beta;
};

/// One round's values of an operand, by term. The spare run puts neighbouring terms in different banks.
union Panel {
    Run runs[DEPTH][SIDE / RUN + 1];
    T values[DEPTH][SIDE + RUN];
};

/// Moves one thread's share of each panel from global memory, through registers, to shared memory.
template <bool ByTerm> struct PanelLoader {
    const T* next;
    /// The distance between this thread's values.
    Offset gap;
    Offset term_stride;
    /// The lines of the tile that lie within the matrix.
    u32 lines;
    T loaded[LOADS];

    /// The term and the line of this thread's `k`-th value. Neighbouring threads read neighbouring values.
    __device__ static u32 term(u32 k) {
        return ByTerm ? threadIdx.x % DEPTH : threadIdx.x / SIDE + k * (BLOCK_THREADS / SIDE);
    }
    __device__ static u32 line(u32 k) {
        return ByTerm ? threadIdx.x / DEPTH + k * (BLOCK_THREADS / DEPTH) : threadIdx.x % SIDE;
    }

    __device__ PanelLoader(const Operand& operand, u64 matrix, u64 first_line)
        : next(operand.values + matrix * operand.batch_stride + (first_line + line(0)) * operand.line_stride +
               term(0) * operand.term_stride),
          gap(ByTerm ? BLOCK_THREADS / DEPTH * operand.line_stride : BLOCK_THREADS / SIDE * operand.term_stride),
          term_stride(operand.term_stride),
          lines(min_of<u64>(operand.lines - first_line, SIDE)),
          loaded{} {}

    /// Loads the next `terms` terms into registers.
    __device__ void load(u32 terms) {
#pragma unroll
        for (u32 k = 0; k < LOADS; ++k)
            if (line(k) < lines && (terms == DEPTH || term(k) < terms)) loaded[k] = next[u64(k) * gap];
        next += ByTerm ? terms : u64(terms) * term_stride;
    }

    __device__ void store(Panel& panel) const {
#pragma unroll
        for (u32 k = 0; k < LOADS; ++k) panel.values[term(k)][line(k)] = loaded[k];
    }
};

/// This thread's place in the tile. A warp is 4 threads down and 8 across, so that it reads few different runs.
__device__ inline u32 thread_row() { return warp_in_block() / (THREADS / 8) * 4 + lane() / 8; }
__device__ inline u32 thread_column() { return warp_in_block() % (THREADS / 8) * 8 + lane() % 8; }
/// The `k`-th row or column of the tile that belongs to the thread at `place`.
__device__ inline u32 line_in_tile(u32 place, u32 k) { return (k / RUN * THREADS + place) * RUN + k % RUN; }

/// Adds one term to each of this thread's sums.
__device__ inline void add_term(const Panel& a, const Panel& b, u32 term, T (&sums)[THREAD_SIDE][THREAD_SIDE]) {
    Run xs[THREAD_SIDE / RUN], ys[THREAD_SIDE / RUN];
#pragma unroll
    for (u32 k = 0; k < THREAD_SIDE / RUN; ++k) {
        xs[k] = a.runs[term][k * THREADS + thread_row()];
        ys[k] = b.runs[term][k * THREADS + thread_column()];
    }
#pragma unroll
    for (u32 i = 0; i < THREAD_SIDE; ++i) {
#pragma unroll
        for (u32 j = 0; j < THREAD_SIDE; ++j)
            sums[i][j] = fast_add(sums[i][j], multiply(xs[i / RUN].values[i % RUN], ys[j / RUN].values[j % RUN]));
    }
}

KERNEL(gemm, BLOCK_THREADS, 512 / BLOCK_THREADS)(Operand a, Operand b, u64 terms, Output c) {
    __shared__ Panel a_panels[2], b_panels[2];
    const u32 tiles_across = divide_up<u64>(b.lines, SIDE);
    const u32 tiles_down = divide_up<u64>(a.lines, SIDE);
    const u64 matrix = blockIdx.x / tiles_across / tiles_down;
    const u64 first_row = u64(blockIdx.x / tiles_across % tiles_down) * SIDE;
    const u64 first_column = u64(blockIdx.x % tiles_across) * SIDE;
    PanelLoader<AByTerm> a_loader(a, matrix, first_row);
    PanelLoader<BByTerm> b_loader(b, matrix, first_column);
    T sums[THREAD_SIDE][THREAD_SIDE];
#pragma unroll
    for (u32 k = 0; k < THREAD_SIDE * THREAD_SIDE; ++k) sums[k / THREAD_SIDE][k % THREAD_SIDE] = neutral();

    // The short round comes first, so that every later round is whole.
    u32 buffer = 0;
    const u32 first_terms = (terms - 1) % DEPTH + 1;
    a_loader.load(first_terms);
    b_loader.load(first_terms);
    a_loader.store(a_panels[0]);
    b_loader.store(b_panels[0]);
    __syncthreads();
#pragma unroll 1
    for (u32 term = 0; term < first_terms; ++term) add_term(a_panels[0], b_panels[0], term, sums);
    if (terms > DEPTH) {
        a_loader.load(DEPTH);
        b_loader.load(DEPTH);
    }
    for (Offset rounds_left = (terms - 1) / DEPTH; rounds_left-- > 0;) {
        buffer ^= 1;
        a_loader.store(a_panels[buffer]);
        b_loader.store(b_panels[buffer]);
        __syncthreads();
        // The next round's loads are in flight while this one is computed.
        if (rounds_left) {
            a_loader.load(DEPTH);
            b_loader.load(DEPTH);
        }
#pragma unroll
        for (u32 term = 0; term < DEPTH; ++term) add_term(a_panels[buffer], b_panels[buffer], term, sums);
    }

#pragma unroll
    for (u32 k = 0; k < THREAD_SIDE * THREAD_SIDE; ++k) {
        const u64 row = first_row + line_in_tile(thread_row(), k / THREAD_SIDE);
        const u64 column = first_column + line_in_tile(thread_column(), k % THREAD_SIDE);
        if (row >= a.lines || column >= b.lines) continue;
        T sum = sums[k / THREAD_SIDE][k % THREAD_SIDE];
        T* place = c.values + matrix * c.batch_stride + row * c.row_stride + column;
        if constexpr (Scaled) {
            sum = multiply(c.alpha.at(0), sum);
            // As in the BLAS, C is not read if beta is zero.
            if (cast<bool>(c.beta.at(0))) sum = add(sum, multiply(c.beta.at(0), *place));
        }
        *place = sum;
    }
}
