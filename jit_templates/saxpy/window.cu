// Tasks of a row-wise product with many entries, which a warp adds up a window of indices at a time.
//
// The indices that the window's terms have are marked in a bitmap, and the mask is applied to that. An index's rank
// among the marks is then its place in a dense array of sums, which come out in order with no sort. The array holds only
// `SUMS` entries, so a window that has more is added up in several runs of its words.
//
// Prelude: that of output.cuh.
#include "saxpy/output.cuh"

constexpr u32 WORDS = WINDOW / WARP;
/// A lane takes four words at a time, and the warp a row of them.
constexpr u32 ROW_WORDS = 4 * WARP;
/// More sums mean fewer runs, but fewer warps on a multiprocessor.
constexpr u32 SUM_BYTES = sizeof(T) <= 4 ? 5760 : 7680;
constexpr u32 SUMS = SUM_BYTES / (sizeof(T) + 2) / WARP * WARP;

/// A warp's shared memory.
template <u32 Sums> struct alignas(16) Window {
    u32 marks[WORDS];
    union {
        struct {
            T values[Sums];
            /// The index of each sum, less the window's first index.
            u16 offsets[Sums];
        } sums;
        u32 mask_marks[WORDS];
    };
    /// The marks before each word.
    u16 ranks[WORDS];
    Segments segments;
};

using Quad = Pack<u32, 4>;

__device__ inline Quad& own_quad(u32* words, u32 row) { return reinterpret_cast<Quad*>(words)[row * WARP + lane()]; }

__device__ inline u32 rows_of(IndexRange range) { return divide_up(range.size(), ROW_WORDS * WARP); }

__device__ inline void clear(u32* words, IndexRange range) {
    __syncwarp();
    for (u32 row = 0; row < rows_of(range); ++row) own_quad(words, row) = {};
    __syncwarp();
}

__device__ inline void mark(u32* words, u32 offset) { atomicOr(words + offset / WARP, 1u << offset % WARP); }

/// The entries of a compressed mask that a task has yet to pass.
struct MaskCursor {
    const u32* indices = nullptr;
    u32 length = 0;

    __device__ MaskCursor(const Job& job, u32 vector) {
        if (!job.mask_offsets) return;
        indices = job.mask_indices + __ldg(job.mask_offsets + vector);
        length = __ldg(job.mask_offsets + vector + 1) - __ldg(job.mask_offsets + vector);
    }

    /// Skips the mask's entries below `index`, and returns the next index that it has, or `NONE`.
    __device__ u32 skip_to(u32 index) {
        const u32 skipped = length > 0 && __ldg(indices) < index ? lower_bound(indices, length, index) : 0;
        indices += skipped;
        length -= skipped;
        return length > 0 ? __ldg(indices) : NONE;
    }

    /// Marks the mask's entries in `range` and moves past them. The cursor must have skipped to the start of that
    /// range.
    __device__ void mark_range(IndexRange range, u32* words) {
        for (u32 passed = WARP; passed == WARP; indices += passed, length -= passed) {
            const u32 index = lane() < length ? __ldg(indices + lane()) : NONE;
            if (index < range.end) mark(words, index - range.first);
            passed = __popc(warp_ballot(index < range.end));
        }
        __syncwarp();
    }
};

/// Removes the marks that the mask forbids, ranks the others, and returns their number.
template <class W> __device__ inline u32 mask_and_rank(const Job& job, u32 vector, IndexRange range, W& window) {
    u32 total = 0;
    for (u32 row = 0; row < rows_of(range); ++row) {
        Quad marks = own_quad(window.marks, row);
        if (job.mask_offsets) {
            const Quad in_mask = own_quad(window.mask_marks, row);
#pragma unroll
            for (u32 k = 0; k < 4; ++k) marks.values[k] &= job.complemented ? ~in_mask.values[k] : in_mask.values[k];
            own_quad(window.marks, row) = marks;
        } else if (job.is_masked()) {
#pragma unroll 1
            for (u32 k = 0, word = row * ROW_WORDS + 4 * lane(); k < 4; ++k, ++word)
                for (u32 rest = window.marks[word]; rest; rest &= rest - 1) {
                    const u32 bit = __ffs(rest) - 1;
                    if (!job.allows(vector, range.first + word * WARP + bit)) window.marks[word] ^= 1u << bit;
                }
            marks = own_quad(window.marks, row);
        }
        Pack<u16, 4> ranks;
        u32 count = 0;
#pragma unroll
        for (u32 k = 0; k < 4; ++k) {
            ranks.values[k] = count;
            count += __popc(marks.values[k]);
        }
        const u32 running = warp_inclusive_sum(count);
#pragma unroll
        for (u16& rank : ranks.values) rank += total + running - count;
        reinterpret_cast<Pack<u16, 4>*>(window.ranks)[row * WARP + lane()] = ranks;
        total += warp_shuffle(running, WARP - 1);
    }
    __syncwarp();
    return total;
}

/// Adds up the `total` entries of a window that has been ranked, and hands them to the output.
template <bool Writes, class W>
__device__ inline void add_window(const Walker& walker, IndexRange range, u32 total, W& window, Output<Writes>& output) {
    const u32 words = divide_up(range.size(), WARP);
    for (u32 word = 0, done = 0; done < total && !output.is_finished();) {
        // The run ends before the first word whose entries would not all fit.
        const bool is_last = total - done <= SUMS;
        const auto begins_in_run = [&](u32 k) { return window.ranks[k] <= done + SUMS; };
        const u32 end_word = is_last ? words : partition_point(words, begins_in_run) - 1;
        const u32 count = (is_last ? total : window.ranks[end_word]) - done;
        for (u32 k = lane(); StoresValues && k < count; k += WARP) window.sums.values[k] = neutral();

        const IndexRange run = range.from(range.first + word * WARP, (end_word - word) * WARP);
        walker.walk<StoresValues>(run, [&](const Round& round) {
            const u32 offset = round.index - range.first;
            const u32 marks = window.marks[offset / WARP];
            const u32 slot = window.ranks[offset / WARP] - done + __popc(marks & low_bits(offset % WARP));
            const bool adds = round.exists && (marks >> offset % WARP & 1);
            // Lanes that meet at one slot write the same offset.
            if (adds) window.sums.offsets[slot] = offset;
            if constexpr (StoresValues) add_in_order(window.sums.values, slot, round, adds);
            return true;
        });
        for (u32 first = 0; first < count; first += WARP) {
            const u32 k = first + lane();
            output.take(k < count, range.first + window.sums.offsets[k], window.sums.values[k]);
        }
        __syncwarp();
        word = end_word;
        done += count;
    }
}

template <bool Writes> __device__ inline void run_tasks(const Accumulate& p) {
    constexpr bool ADDS = Writes || Selects;
    __shared__ Window<ADDS ? SUMS : 1> windows[WARPS];
    auto& window = windows[own_warp()];
    const Job& job = p.job;
    u32* next_task = Writes ? &p.progress->next_to_write : &p.progress->next_to_count;
    // Tasks differ widely in their work, so a warp takes the next when it is free.
    for (u32 taken; (taken = warp_shuffle(lane() == 0 ? atomicAdd(next_task, 1u) : 0, 0)) < p.progress->window_tasks;) {
        const u32 number = p.window_tasks[taken];
        const Task task = p.tasks[number];
        if (Writes && task.length == 0) continue;
        const Offset* entries = job.left_offsets + task.vector;
        const Walker walker = {job, p.left, p.right, window.segments, __ldg(entries), __ldg(entries + 1)};
        const IndexRange whole = task.indices(job.width);
        Output<Writes> output(p, number, task);
        MaskCursor mask(job, task.vector);

        for (u32 first = whole.first; !output.is_finished();) {
            const u32 next_in_mask = mask.skip_to(first);
            if (job.mask_offsets && !job.complemented) first = next_in_mask;
            if (first >= whole.end) break;
            const IndexRange range = whole.from(first, WINDOW);
            clear(window.marks, range);
            first = walker.walk<false>(range, [&](const Round& round) {
                if (round.exists) mark(window.marks, round.index - range.first);
                return true;
            });
            if (job.mask_offsets) {
                clear(window.mask_marks, range);
                mask.mark_range(range, window.mask_marks);
            }
            const u32 total = mask_and_rank(job, task.vector, range, window);
            if constexpr (ADDS) add_window(walker, range, total, window, output);
            else output.length += total;
        }
        if constexpr (Writes) output.finish();
        else output.record(number, Task::IN_WINDOWS);
    }
}

KERNEL(count_in_windows, THREADS, 16)(Accumulate p) { run_tasks<false>(p); }

KERNEL(add_in_windows, THREADS, 10)(Accumulate p) { run_tasks<true>(p); }
