// A row-wise product whose right operand is diagonal, and has an entry wherever the left one needs it. The result has the
// pattern of the left operand.
//
// Prelude: that of saxpy/job.cuh; T; multiply(left, right).
#include "saxpy/job.cuh"

/// Sets `found`, which begins as zero, if the right operand has an entry off its diagonal.
KERNEL(find_off_diagonal, BLOCK)(Job job, u32* found) {
    const u64 vector = thread_in_grid();
    if (vector >= job.width) return;
    const Offset start = job.right_offsets[vector];
    const Offset length = job.right_offsets[vector + 1] - start;
    if (length > 1 || (length == 1 && job.right_indices[start] != vector)) *found = 1;
}

KERNEL(scale_entries, BLOCK)(Job job, u64 entries, Values<T> left, Values<T> right, T* values) {
    const u64 entry = thread_in_grid();
    if (entry >= entries) return;
    values[entry] = multiply(left.at(entry), right.at(__ldg(job.right_offsets + __ldg(job.left_indices + entry))));
}
