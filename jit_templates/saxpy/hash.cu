// Tasks of a row-wise product that are added up in a hash table in shared memory, a warp to each.
//
// A task, which saxpy/task.cuh defines, is one vector of the result or a range of its indices. The table suits a vector
// with few entries, however many terms it has, because only the entries are sorted. A task that overflows the table is
// left to window.cu if its terms are close enough together for that. Otherwise it is done here, one range of indices at
// a time, and a range is halved until it fits.
//
// Prelude: that of output.cuh; MAX_SLOTS, a power of two up to 512; Counts, which says which of the two kernels is
// compiled. The other does nothing.
#include "common/sort.cuh"
#include "saxpy/output.cuh"

extern __shared__ uint4 dynamic_shared[];

constexpr u32 MIN_SLOTS = 2 * WARP, MAX_KEYS = MAX_SLOTS / 2;

/// The slots of a table for so many keys.
__device__ inline u32 slots_for(u64 keys) {
    const u32 wanted = min_of<u64>(max_of<u64>(2 * keys, MIN_SLOTS), MAX_SLOTS);
    return 1u << (32 - __clz(wanted - 1));
}

/// A warp's table, with open addressing. `table_bytes` in src/gpu/saxpy/tasks.rs gives its size.
template <bool WithValues> struct Table {
    u32* keys;
    /// Room to sort the keys.
    u32* sorted;
    T* sums;
    /// The slots in use, and the keys in them.
    u32 slots = 0, count = 0;

    __device__ Table(u32 max_slots) {
        const u32 bytes = max_slots * (6 + (WithValues ? sizeof(T) : 0));
        keys = reinterpret_cast<u32*>(dynamic_shared + own_warp() * (bytes / 16));
        sorted = keys + max_slots;
        sums = reinterpret_cast<T*>(sorted + max_slots / 2);
    }

    __device__ void clear(u32 new_slots) {
        slots = new_slots;
        count = 0;
        __syncwarp();
#pragma unroll 1
        for (u32 first = 0; first < slots; first += 2 * WARP) {
            const u32 slot = first + 2 * lane();
            *reinterpret_cast<Pack<u32, 2>*>(keys + slot) = {NONE, NONE};
            if (WithValues) *reinterpret_cast<Pack<T, 2>*>(sums + slot) = {neutral(), neutral()};
        }
        __syncwarp();
    }

    __device__ u32 home(u32 index) const { return __umulhi(index * 0x9e3779b1u, slots); }

    /// Adds one term from each lane, and says whether the table has room for another such round.
    __device__ bool add(const Round& round) {
        u32 slot = home(round.index);
        bool seeks = round.exists;
        while (warp_ballot(seeks)) {
            const u32 found = seeks ? atomicCAS(keys + slot, NONE, round.index) : round.index;
            count += __popc(warp_ballot(found == NONE));
            seeks = found != NONE && found != round.index;
            if (seeks) slot = (slot + 1) & (slots - 1);
        }
        if constexpr (WithValues) add_in_order(sums, slot, round, round.exists);
        return count <= MAX_KEYS;
    }

    /// The sum at an index that the table has.
    __device__ T sum_at(u32 index) const {
        u32 slot = home(index);
        while (keys[slot] != index) slot = (slot + 1) & (slots - 1);
        return sums[slot];
    }

    template <u32 PerLane> __device__ void sort_list() {
        u32 own[PerLane];
#pragma unroll
        for (u32 k = 0; k < PerLane; ++k) own[k] = k * WARP + lane() < count ? sorted[k * WARP + lane()] : NONE;
        warp_sort<WARP>(own);
        __syncwarp();
#pragma unroll
        for (u32 k = 0; k < PerLane; ++k) sorted[lane() * PerLane + k] = own[k];
    }

    /// Lists the keys in `sorted`.
    __device__ void sort() {
        u32 listed = 0;
#pragma unroll 2
        for (u32 first = 0; first < slots; first += WARP) {
            const u32 key = keys[first + lane()];
            const u32 votes = warp_ballot(key != NONE);
            if (key != NONE) sorted[listed + __popc(votes & low_bits(lane()))] = key;
            listed += __popc(votes);
        }
        __syncwarp();
        if (count <= WARP) sort_list<1>();
        else if (count <= 2 * WARP) sort_list<2>();
        else if (count <= 4 * WARP) sort_list<4>();
        else sort_list<8>();
        __syncwarp();
    }
};

/// Hands the table's entries to the output.
template <bool Writes, bool WithValues>
__device__ inline void empty_table(const Job& job, Table<WithValues>& table, Output<Writes>& output) {
    const bool is_masked = job.is_masked();
    if (!Writes && !Selects && !is_masked) {
        output.length += table.count;
        return;
    }
    if (Writes) table.sort();
    for (u32 first = 0; first < (Writes ? table.count : table.slots); first += WARP) {
        const u32 k = first + lane();
        const u32 index = !Writes ? table.keys[k] : k < table.count ? table.sorted[k] : NONE;
        const bool exists = index != NONE && (!is_masked || job.allows(output.task.vector, index));
        T value = {};
        if (WithValues && exists) value = Writes ? table.sum_at(index) : table.sums[k];
        output.take(exists, index, value);
    }
}

/// Runs a task, and returns its `table_slots`.
template <bool Writes, bool WithValues>
__device__ inline u32 run_task(const Walker& walker, Table<WithValues>& table, Output<Writes>& output) {
    const Job& job = walker.job;
    const Task& task = output.task;
    const IndexRange range = task.indices(job.width);
    // The second run knows whether one table is enough, and the first finds out by trying.
    const bool is_known = Writes && task.table_slots > 0;
    const u64 terms = is_known ? 0 : job.terms.before(walker.end) - job.terms.before(walker.start);
    const auto even_piece = [&]() -> u32 {
        const u64 size = u64(range.size()) * task.parts * PIECE_TERMS / terms;
        return max_of<u64>(1, min_of<u64>(size, range.size() / 2));
    };
    const u32 slots = is_known ? task.table_slots : slots_for(terms);

    u32 piece_size = Writes && !is_known ? even_piece() : range.size();
    for (u32 first = range.first; first < range.end && !output.is_finished();) {
        const IndexRange piece = range.from(first, piece_size);
        const bool is_whole = piece.size() == range.size();
        table.clear(slots);
        const u32 next = walker.walk<WithValues>(piece, [&](const Round& round) { return table.add(round); });
        if (table.count > MAX_KEYS) {
            if (!Writes && is_whole && suits_windows(terms, job.width)) return Task::IN_WINDOWS;
            piece_size = is_whole ? even_piece() : piece.size() / 2;
            continue;
        }
        empty_table(job, table, output);
        if (is_whole) return slots_for(table.count);
        if (table.count < MAX_KEYS / 4 && piece_size < range.size() / 2) piece_size *= 2;
        first = next;
    }
    return 0;
}

template <bool Writes> __device__ inline void run_tasks(const Accumulate& p) {
    __shared__ Segments segments[WARPS];
    Table<Writes ? StoresValues : Selects> table(p.table_slots);
    u32 max_table_slots = 0;
    for (u64 number = warp_in_grid(); number < p.task_count; number += gridDim.x * WARPS) {
        const Task task = p.tasks[number];
        if (Writes && (task.length == 0 || task.table_slots == Task::IN_WINDOWS)) continue;
        const Offset* entries = p.job.left_offsets + task.vector;
        const Walker walker = {p.job, p.left, p.right, segments[own_warp()], __ldg(entries), __ldg(entries + 1)};
        Output<Writes> output(p, number, task);
        const u32 table_slots = run_task(walker, table, output);
        if constexpr (Writes) {
            output.finish();
        } else {
            output.record(number, table_slots);
            if (table_slots != Task::IN_WINDOWS)
                max_table_slots = max_of(max_table_slots, table_slots ? table_slots : MAX_SLOTS);
            else if (lane() == 0)
                p.window_tasks[atomicAdd(&p.progress->window_tasks, 1u)] = number;
        }
    }
    if (max_table_slots > 0 && lane() == 0) atomicMax(&p.progress->max_table_slots, max_table_slots);
}

KERNEL(count_in_tables, THREADS, 16)(Accumulate p) {
    if constexpr (Counts) run_tasks<false>(p);
}

KERNEL(add_in_tables, THREADS, 16)(Accumulate p) {
    if constexpr (!Counts) run_tasks<true>(p);
}
