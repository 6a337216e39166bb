// The pattern of a Kronecker product, one thread for each entry and for each offset. Prelude: Offset.
#include "pattern.cuh"

/// Each entry also gets the positions of the two that it comes from.
KERNEL(pair_up, BLOCK)(Pattern left, Pattern right, u64 width, Offset* offsets, u32* indices, u32* lefts, u32* rights) {
    u64 k = thread_in_grid();
    if (k <= left.vectors * right.vectors) {
        u64 outer = k / right.vectors, inner = k % right.vectors;
        offsets[k] =
            left.offsets[outer] * right.entries + (inner ? u64(left.span(outer).length) * right.offsets[inner] : 0);
    }
    if (k >= left.entries * right.entries) return;
    Span outer = left.span(left.entry(k / right.entries).vector);
    u64 in_block = k - outer.start * right.entries;
    Span inner = right.span(right.entry(in_block / outer.length).vector);
    u64 in_vector = in_block - u64(outer.length) * inner.start;
    u32 x = outer.start + in_vector / inner.length, y = inner.start + in_vector % inner.length;
    indices[k] = left.indices[x] * width + right.indices[y], lefts[k] = x, rights[k] = y;
}
