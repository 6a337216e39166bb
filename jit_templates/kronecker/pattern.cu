// The pattern of C = kron(A, B): C(i * vectors(B) + k, j * width(B) + l) exists if A(i, j) and B(k, l) do. Each entry
// also gets the positions of those two, from which its value is gathered later.
//
// Preconditions: both operands have entries, fewer than 2^32 each.
// Cost: a thread for each offset and each entry of C; an entry takes two binary searches.
// Prelude: Offset.
#include "common/pattern.cuh"

KERNEL(pair_entries, BLOCK)(Pattern a, Pattern b, u64 b_width, Offset* offsets, u32* indices, u32* a_positions,
                            u32* b_positions) {
    const u64 k = thread_in_grid();
    if (k <= a.vectors * b.vectors) {
        const u64 a_vector = k / b.vectors;
        const u64 b_vector = k % b.vectors;
        const u64 within_block = b_vector ? u64(a.span(a_vector).length) * b.offsets[b_vector] : 0;
        offsets[k] = a.offsets[a_vector] * b.nnz + within_block;
    }
    if (k >= a.nnz * b.nnz) return;

    // Each vector of A makes a block of vectors of C, and each vector of B makes one vector in that block.
    const Span a_span = a.span(a.entry(k / b.nnz).vector);
    const u64 in_block = k - a_span.start * b.nnz;
    const Span b_span = b.span(b.entry(in_block / a_span.length).vector);
    const u64 in_vector = in_block - u64(a_span.length) * b_span.start;
    const u32 a_position = a_span.start + in_vector / b_span.length;
    const u32 b_position = b_span.start + in_vector % b_span.length;
    indices[k] = a.indices[a_position] * b_width + b.indices[b_position];
    a_positions[k] = a_position;
    b_positions[k] = b_position;
}
