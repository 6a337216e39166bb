// The tables that hold one vector, the resident one, while the indices of other vectors are looked up in it. A key is
// such an index, and a place is a position within the part of the vector that the table holds. Each table has:
//
//   load(operand, rest)   takes as much of `rest` as fits, the window, and returns its length; a whole team calls it
//   locate(key)           the key's place in the window, or else a number that is no place; `NONE` is in no window
//   is_place(number)      tells the two apart
//   value(place)          the value there, unless the kernel only counts
//   IN_SHARED             true if the table and its values are in shared memory
//
// Prelude: that of dot3/terms.cuh.
#pragma once
#include "dot3/bucket.cuh"
#include "dot3/terms.cuh"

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
        if constexpr (SIZE == WARP) __syncwarp();
        else mine = __syncthreads_or(mine);
        // A ballot also shows the compiler that the lanes agree.
        return warp_ballot(mine);
    }

    /// Sets `count` words, which is a multiple of four.
    __device__ static void fill(u32* words, u32 count, u32 word) {
#pragma unroll 1
        for (u32 k = rank(); 4 * k < count; k += SIZE) reinterpret_cast<uint4*>(words)[k] = {word, word, word, word};
    }
};

/// A bit for each index in the window's range. Beside each word is the place of its last set bit.
template <class Team, u32 Bytes> struct BitmapTable {
    static constexpr bool IN_SHARED = true;
    u32* words;
    u16* last_places = nullptr;
    T* values = nullptr;
    /// The index of bit 0.
    u32 first = 0;
    /// The bit after the window's last. It stays clear, and stands for every key outside the range.
    u32 outside = 0;

    __device__ u32 load(const Operand& operand, Span rest) {
        const u32* indices = operand.indices + rest.start;
        first = __ldg(indices);
        auto bit_at = [&](u32 place) { return __ldg(indices + place) - first; };
        auto fits = [&](u32 place) { return bitmap_bytes(bit_at(place) + 1, place + 1) <= Bytes; };
        u32 length = min_of(rest.length, MAX_POSITIONS);
        if (!fits(length - 1)) length = partition_point(length, fits);
        outside = bit_at(length - 1) + 1;
        const u32 word_count = bitmap_words(outside);
        last_places = reinterpret_cast<u16*>(words + word_count);
        values = reinterpret_cast<T*>(last_places + word_count);
        Team::fill(words, word_count, 0);
        Team::sync();
        for (u32 place = Team::rank(); place < length; place += Team::SIZE) {
            const u32 bit = bit_at(place);
            if constexpr (!Counting) {
                values[place] = operand.value<T>(rest.start + place);
                if (place + 1 == length || bit_at(place + 1) / 32 != bit / 32) last_places[bit / 32] = place;
            }
            atomicOr(words + bit / 32, 1u << bit % 32);
        }
        Team::sync();
        return length;
    }

    __device__ u32 locate(u32 key) const {
        const u32 bit = min_of(key - first, outside);
        const u32 bits_from_key = words[bit / 32] >> bit % 32;
        if (!(bits_from_key & 1)) return NONE;
        return Counting ? 0 : last_places[bit / 32] + 1 - __popc(bits_from_key);
    }

    __device__ bool is_place(u32 number) const { return int(number) >= 0; }
    __device__ T value(u32 place) const { return values[place]; }
};

/// A cuckoo hash table (Pagh and Rodler, 2001). A key has a slot in each of two halves, so lookups never diverge.
///
/// A key's hash is its product with the half's odd factor, which no other key shares. The high `bits` of the hash
/// number the slot, so a slot need hold only the rest. That leaves it `bits` for the key's place in the window.
template <class Team, u32 Slots> struct HashTable {
    static constexpr bool IN_SHARED = true;
    static constexpr u32 HALF = Slots / 2;
    static constexpr u32 MAX_EVICTIONS = 48;
    u32* slots;
    u32 length = 0;
    u32 bits = 0;
    u32 factors[2] = {0x9e3779b1, 0x85ebca6b};

    __device__ T* values() const { return reinterpret_cast<T*>(slots + Slots); }
    __device__ u32& slot(u32 key, u32 half) const { return (slots + half * HALF)[key * factors[half] >> (32 - bits)]; }
    __device__ u32 rest_of_hash(u32 key, u32 half) const { return key * (factors[half] << bits); }

    /// Each lane inserts the index at `place`, if there is one. Returns false if the chain of evictions is too long.
    __device__ bool insert(const u32* indices, u32 place) {
        bool is_homeless = place < length;
#pragma unroll 1
        for (u32 evictions = 0; evictions < MAX_EVICTIONS; evictions += 2) {
#pragma unroll
            for (u32 half = 0; half < 2; ++half) {
                if (!is_homeless) continue;
                const u32 key = __ldg(indices + place);
                const u32 evicted = atomicExch(&slot(key, half), rest_of_hash(key, half) + place);
                is_homeless = evicted != NONE;
                place = evicted & low_bits(bits);
            }
            if (!warp_ballot(is_homeless)) break;
        }
        return !is_homeless;
    }

    __device__ u32 load(const Operand& operand, Span rest) {
        const u32* indices = computed_once(operand.indices + rest.start);
        length = min_of(rest.length, hash_capacity(Slots));
        // A half has at least two slots for each key, as far as it has room.
        bits = 32 - __clz(min_of(max_of(2 * length, WARP), HALF) - 1);
        while (true) {
            Team::fill(slots, 1u << bits, NONE);
            Team::fill(slots + HALF, 1u << bits, NONE);
            Team::sync();
            bool failed = false;
#pragma unroll 1
            for (u32 place = Team::rank(); warp_ballot(place < length); place += Team::SIZE) {
                const bool has_value = !Counting && place < length;
                const T value = has_value ? operand.value<T>(rest.start + place) : T{};
                failed |= !insert(indices, place);
                if (has_value) values()[place] = value;
            }
            if (!Team::any(failed)) return length;
            for (u32& factor : factors) factor = ((factor ^ factor >> 15) * 0x2c1b3c6d + 0x297a2d38) | 1;
        }
    }

    /// Subtracting the rest of the key's hash leaves the key's place if the slot is its own. For a slot of another key
    /// the difference has high bits set, and for an empty slot all its low bits are set, so neither is a valid place.
    __device__ u32 locate(u32 key) const {
        return min_of(slot(key, 0) - rest_of_hash(key, 0), slot(key, 1) - rest_of_hash(key, 1));
    }

    __device__ bool is_place(u32 number) const { return number < length; }
    __device__ T value(u32 place) const { return values()[place]; }
};

/// No table at all. A bitmap or full vector is its own table. A sparse one that is looked up too seldom to pay for a
/// table is searched where it lies.
template <bool Dense> struct TableInPlace {
    static constexpr bool IN_SHARED = false;
    u32* unused_shared_memory;
    Operand operand = {};
    Span window = {};

    __device__ u32 load(const Operand& resident, Span rest) {
        operand = resident;
        window = rest;
        return rest.length;
    }

    __device__ u32 locate(u32 key) const {
        if (key == NONE) return NONE;
        if (Dense) return operand.has(window.start + key) ? key : NONE;
        u32 place;
        return search(operand.indices + window.start, window.length, key, place) ? place : NONE;
    }

    __device__ bool is_place(u32 number) const { return number != NONE; }
    __device__ T value(u32 place) const { return operand.value<T>(window.start + place); }
};
