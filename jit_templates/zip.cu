// Maps, copies and broadcasts N-dimensional arrays; `Zip` in src/matrix/strided.rs. A thread takes PACK neighbours on
// the last axis, in one load or store for each array, and then goes on by the size of the grid.
//
// Prelude: that of rule.cuh, where Offset holds an item's number; RANK; PACK; Counts; OwnStep and OtherStep, which say
// whether an operand moves along the last axis. If PACK > 1, it then does so by 1, and is aligned.
#include "rule.cuh"

/// The last axis is counted in packs.
struct Frames {
    u64 shape[RANK];
    u64 offsets[3];
    u64 strides[3][RANK];
};

template <bool Steps, class V> __device__ inline Several<V, PACK> load(const Values<V>& values, u64 position) {
    return Steps ? values.template several<PACK>(position) : values.template repeated<PACK>(position);
}

KERNEL(zip, BLOCK)(Frames frames, u64 packs, Rule rule, Out* out) {
    for (u64 pack = thread_in_grid(); pack < packs; pack += u64(gridDim.x) * BLOCK) {
        u64 positions[3] = {frames.offsets[0], frames.offsets[1], frames.offsets[2]};
        Offset rest = pack;
#pragma unroll
        for (u32 axis = RANK; axis-- > 0;) {
            Offset len = frames.shape[axis], outer = axis ? rest / len : 0, index = rest - outer * len;
            for (u32 k = 0; k < 3; ++k) positions[k] += index * frames.strides[k][axis];
            rest = outer;
        }
        Several<Own, PACK> own = load<OwnStep>(rule.own, positions[1]);
        Several<Other, PACK> other = load<OtherStep>(rule.other, positions[2]);
        Several<Out, PACK> results;
#pragma unroll
        for (u32 k = 0; k < PACK; ++k) {
            if constexpr (Counts) own.values[k] = cast<Own>(positions[1] + (OwnStep ? k : 0));
            results.values[k] = rule.both(own.values[k], other.values[k], {});
        }
        *reinterpret_cast<Several<Out, PACK>*>(out + positions[0]) = results;
    }
}
