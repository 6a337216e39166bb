// The tables that hold a resident vector while other vectors are streamed past it. Each has:
//
//   load(operand, rest)   takes as much of `rest` as fits, the window, and returns its length; a whole team calls it
//   find(key, position)   says whether the key is in the window, and where
//   IN_SHARED             true if the table is in shared memory, where it may be asked for any key at all
//
// Prelude: that of dot3/job.cuh.
#pragma once
#include "dot3/bucket.cuh"

/// The threads that share a table: one warp, or a whole block.
template <u32 Threads> struct Team {
    static constexpr u32 SIZE = Threads;
    __device__ static u32 rank() { return threadIdx.x % SIZE; }

    __device__ static void sync() {
        if constexpr (SIZE == WARP) __syncwarp();
        else __syncthreads();
    }

    /// Waits, and says whether `mine` holds for any thread.
    __device__ static bool any(bool mine) {
        if constexpr (SIZE > WARP) {
            return __syncthreads_or(mine);
        } else {
            __syncwarp();
            return warp_ballot(mine);
        }
    }

    /// Sets `count` words, rounded up to a multiple of four, and waits.
    __device__ static void fill(u32* words, u32 count, u32 word) {
        for (u32 k = rank(); 4 * k < count; k += SIZE) reinterpret_cast<uint4*>(words)[k] = {word, word, word, word};
        sync();
    }
};

/// A bit for each index in the window's range. Beside each word is the position of its first set bit.
template <class Team, u32 Bytes> struct BitmapTable {
    static constexpr bool IN_SHARED = true;
    u32* words;
    /// The index of bit 0.
    u32 first = 0;
    /// The bit after the window's last. It stays clear, and stands for every key outside the range.
    u32 outside = 0;

    __device__ u16* positions() const { return reinterpret_cast<u16*>(words + bitmap_words(Bytes)); }

    __device__ u32 load(const Operand& operand, Span rest) {
        const u32* indices = operand.indices + rest.start;
        u32 length = min_of(rest.length, MAX_POSITIONS);
        first = __ldg(indices);
        if (__ldg(indices + length - 1) - first >= bitmap_range(Bytes))
            length = lower_bound(indices, length, first + bitmap_range(Bytes));
        outside = __ldg(indices + length - 1) - first + 1;
        Team::fill(words, outside / 32 + 1, 0);
        for (u32 k = Team::rank(); k < length; k += Team::SIZE) {
            u32 bit = __ldg(indices + k) - first;
            atomicOr(words + bit / 32, 1u << bit % 32);
            if (!Counting && (k == 0 || (__ldg(indices + k - 1) - first) / 32 != bit / 32)) positions()[bit / 32] = k;
        }
        Team::sync();
        return length;
    }

    __device__ bool find(u32 key, u32& position) const {
        const u32 bit = min_of(key - first, outside);
        const u32 word = words[bit / 32];
        bool found = word >> bit % 32 & 1;
        if (!Counting && found) position = positions()[bit / 32] + __popc(word & low_bits(bit % 32));
        return found;
    }
};

/// A cuckoo hash table (Pagh and Rodler, 2001): a key is in one of two slots, so lanes never diverge on a lookup.
template <class Team, u32 Bytes> struct HashTable {
    static constexpr bool IN_SHARED = true;
    static constexpr u32 MAX_EVICTIONS = 48;
    u32* keys;
    /// The two hashes of a key are the high bits of its products with the factors.
    u32 shift = 0;
    u32 factors[2] = {0x9e3779b1, 0x85ebca6b};

    __device__ u16* positions() const { return reinterpret_cast<u16*>(keys + hash_slots(Bytes)); }
    __device__ u32 slot(u32 key, u32 choice) const { return key * factors[choice] >> shift; }

    /// Returns false if the evictions do not end, and the table must be built again with other factors.
    __device__ bool insert(u32 key) {
        u32 place = slot(key, 0);
        for (u32 evictions = 0; evictions < MAX_EVICTIONS; ++evictions) {
            key = atomicExch(keys + place, key);
            if (key == NONE) return true;
            place ^= slot(key, 0) ^ slot(key, 1);
        }
        return false;
    }

    __device__ u32 load(const Operand& operand, Span rest) {
        const u32* indices = operand.indices + rest.start;
        u32 length = min_of(rest.length, hash_capacity(Bytes));
        // The table has at least four slots for each key, as far as it has room.
        shift = max_of<u32>(__clz(max_of(4 * length, 128u) - 1), __clz(hash_slots(Bytes) - 1));
        while (true) {
            Team::fill(keys, 1u << (32 - shift), NONE);
            bool failed = false;
            for (u32 k = Team::rank(); k < length && !failed; k += Team::SIZE) failed = !insert(__ldg(indices + k));
            if (!Team::any(failed)) break;
            for (u32& factor : factors) factor = ((factor ^ factor >> 15) * 0x2c1b3c6d + 0x297a2d38) | 1;
        }
        if constexpr (!Counting) {
            for (u32 k = Team::rank(); k < length; k += Team::SIZE) {
                const u32 key = __ldg(indices + k);
                const u32 place = slot(key, 0);
                positions()[keys[place] == key ? place : slot(key, 1)] = k;
            }
            Team::sync();
        }
        return length;
    }

    __device__ bool find(u32 key, u32& position) const {
        const u32 one = slot(key, 0);
        const u32 other = slot(key, 1);
        const bool in_one = keys[one] == key;
        const bool found = in_one | (keys[other] == key);
        if (!Counting && found) position = positions()[in_one ? one : other];
        return found;
    }
};

/// No table at all, for a vector that is looked up too seldom to pay for one: binary search where it lies.
struct SearchTable {
    static constexpr bool IN_SHARED = false;
    u32* unused_shared_memory;
    const u32* indices = nullptr;
    u32 length = 0;

    __device__ u32 load(const Operand& operand, Span rest) {
        indices = operand.indices + rest.start;
        length = rest.length;
        return length;
    }

    __device__ bool find(u32 key, u32& position) const { return search(indices, length, key, position); }
};

/// A bitmap or full vector is its own table.
struct DenseTable {
    static constexpr bool IN_SHARED = false;
    u32* unused_shared_memory;
    const bool* present = nullptr;

    __device__ u32 load(const Operand& operand, Span rest) {
        present = operand.present ? operand.present + rest.start : nullptr;
        return rest.length;
    }

    __device__ bool find(u32 key, u32& position) const {
        position = key;
        return !present || present[key];
    }
};
