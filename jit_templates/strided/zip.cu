// out[i] = op(a[i], b[i]) for every index i of N-dimensional strided arrays: maps, copies and broadcasts. A thread
// takes PACK neighbours on the last axis, in one load or store for each array, and then moves on by the size of the
// grid.
//
// Preconditions: if PACK > 1, every array is aligned to a pack and has a stride of 0 or 1 on the last axis.
// Cost: one pass, and a multiplication for each axis of each pack.
// Prelude: that of common/operator.cuh, where Offset holds any position, and:
//   RANK                the number of axes
//   PACK
//   AT_ONCE             the packs that a thread loads before it uses any
//   ASteps, BSteps      true if that operand moves along the last axis
//   CountsPositions     true if the position in `a` takes the place of its value
#include "common/operator.cuh"

constexpr u32 MAX_RANK = 8;

/// Where an array's items are. The last axis is counted in packs.
struct Strides {
    u64 offset;
    u64 strides[MAX_RANK];
};

/// The position of one pack in each array.
struct Positions {
    Offset out, a, b;
};

struct Layouts {
    u64 shape[MAX_RANK];
    /// The highest u64 divided by each length.
    u64 inverses[MAX_RANK];
    Strides out;
    Strides a;
    Strides b;

    /// `number / shape[axis]`. A multiplication is exact for 32 bits, and takes a tenth of a division's instructions.
    __device__ Offset divide_by_length(Offset number, u32 axis) const {
        if constexpr (sizeof(Offset) > 4) return number / shape[axis];
        const u32 next = number + 1;
        const u32 low = inverses[axis];
        const u32 high = inverses[axis] >> 32;
        return (u64(high) * next + (u64(low) * next >> 32)) >> 32;
    }

    __device__ Positions locate(Offset pack) const {
        Positions positions = {Offset(out.offset), Offset(a.offset), Offset(b.offset)};
#pragma unroll
        for (u32 axis = RANK; axis-- > 0;) {
            const Offset outer = axis ? divide_by_length(pack, axis) : 0;
            const Offset index = pack - outer * Offset(shape[axis]);
            positions.out += index * Offset(out.strides[axis]);
            positions.a += index * Offset(a.strides[axis]);
            positions.b += index * Offset(b.strides[axis]);
            pack = outer;
        }
        return positions;
    }
};

template <bool Steps, class V> __device__ inline Pack<V, PACK> load(const Values<V>& values, u64 position) {
    return Steps ? values.template pack<PACK>(position) : values.template repeated<PACK>(position);
}

/// AT_ONCE is over 1 if every operand is read many times. They stay in the cache if it gives up the results first.
__device__ inline void store(Out* place, const Pack<Out, PACK>& results) {
    if constexpr (AT_ONCE > 1 && sizeof(results) == 16)
        __stcs(reinterpret_cast<uint4*>(place), reinterpret_cast<const uint4&>(results));
    else *reinterpret_cast<Pack<Out, PACK>*>(place) = results;
}

KERNEL(zip, BLOCK)(Layouts layouts, u64 packs, Operator op, Out* out) {
    constexpr u64 BLOCK_PACKS = BLOCK * AT_ONCE;
    for (u64 first = blockIdx.x * BLOCK_PACKS + threadIdx.x; first < packs; first += gridDim.x * BLOCK_PACKS) {
        Positions positions[AT_ONCE];
        Pack<AValue, PACK> a[AT_ONCE];
        Pack<BValue, PACK> b[AT_ONCE];
#pragma unroll
        for (u32 j = 0; j < AT_ONCE; ++j) {
            positions[j] = layouts.locate(min_of<Offset>(first + j * BLOCK, packs - 1));
            a[j] = load<ASteps>(op.a, positions[j].a);
            b[j] = load<BSteps>(op.b, positions[j].b);
        }
#pragma unroll
        for (u32 j = 0; j < AT_ONCE; ++j) {
            Pack<Out, PACK> results;
#pragma unroll
            for (u32 k = 0; k < PACK; ++k) {
                if constexpr (CountsPositions) a[j].values[k] = cast<AValue>(u64(positions[j].a + (ASteps ? k : 0)));
                results.values[k] = op(a[j].values[k], b[j].values[k], {});
            }
            if (first + j * BLOCK < packs) store(out + positions[j].out, results);
        }
    }
}
