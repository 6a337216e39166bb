// Maps, copies and broadcasts N-dimensional arrays; `Zip` in src/matrix/strided.rs. A thread takes PACK neighbours on
// the last axis, in one load or store for each array, and then goes on by the size of the grid.
//
// Prelude: that of rule.cuh, where Offset holds any position; RANK; PACK; Counts; OwnStep and OtherStep, which say
// whether an operand moves along the last axis. If PACK > 1, it then does so by 1, and is aligned. AT_ONCE, the packs
// that a thread loads before it uses any; it is over 1 if every operand is read many times.
#include "rule.cuh"

/// The target's, the own operand's and the other's. The last axis is counted in packs.
struct Frames {
    u64 shape[RANK];
    /// The highest u64 over each length.
    u64 inverses[RANK];
    u64 offsets[3];
    u64 strides[3][RANK];

    /// A multiplication is exact for 32 bits, and takes a tenth of a division's instructions.
    __device__ Offset over_length(Offset number, u32 axis) const {
        if constexpr (sizeof(Offset) > 4) return number / shape[axis];
        u32 next = number + 1, low = inverses[axis], high = inverses[axis] >> 32;
        return (u64(high) * next + (u64(low) * next >> 32)) >> 32;
    }

    __device__ void locate(Offset pack, Offset (&positions)[3]) const {
        for (u32 k = 0; k < 3; ++k) positions[k] = offsets[k];
#pragma unroll
        for (u32 axis = RANK; axis-- > 0;) {
            Offset outer = axis ? over_length(pack, axis) : 0, index = pack - outer * Offset(shape[axis]);
            for (u32 k = 0; k < 3; ++k) positions[k] += index * Offset(strides[k][axis]);
            pack = outer;
        }
    }
};

template <bool Steps, class V> __device__ inline Several<V, PACK> load(const Values<V>& values, u64 position) {
    return Steps ? values.template several<PACK>(position) : values.template repeated<PACK>(position);
}

/// Operands that are read many times stay in the cache if it gives up the results first.
__device__ inline void store(Out* place, const Several<Out, PACK>& results) {
    if constexpr (AT_ONCE > 1 && sizeof(results) == 16)
        __stcs(reinterpret_cast<uint4*>(place), reinterpret_cast<const uint4&>(results));
    else *reinterpret_cast<Several<Out, PACK>*>(place) = results;
}

KERNEL(zip, BLOCK)(Frames frames, u64 packs, Rule rule, Out* out) {
    constexpr u64 STRETCH = BLOCK * AT_ONCE;
    for (u64 first = blockIdx.x * STRETCH + threadIdx.x; first < packs; first += gridDim.x * STRETCH) {
        Offset positions[AT_ONCE][3];
        Several<Own, PACK> own[AT_ONCE];
        Several<Other, PACK> other[AT_ONCE];
#pragma unroll
        for (u32 j = 0; j < AT_ONCE; ++j) {
            frames.locate(least<Offset>(first + j * BLOCK, packs - 1), positions[j]);
            own[j] = load<OwnStep>(rule.own, positions[j][1]), other[j] = load<OtherStep>(rule.other, positions[j][2]);
        }
#pragma unroll
        for (u32 j = 0; j < AT_ONCE; ++j) {
            Several<Out, PACK> results;
#pragma unroll
            for (u32 k = 0; k < PACK; ++k) {
                if constexpr (Counts) own[j].values[k] = cast<Own>(u64(positions[j][1] + (OwnStep ? k : 0)));
                results.values[k] = rule.both(own[j].values[k], other[j].values[k], {});
            }
            if (first + j * BLOCK < packs) store(out + positions[j][0], results);
        }
    }
}
