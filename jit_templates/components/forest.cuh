// A union-find forest that the threads of a grid share.
//
// A root is its own parent, and any other vertex comes after its parent. Only a compare-and-swap gives a root a parent,
// and every other write replaces a parent with an ancestor. So loads may be served old values from L1, which keeps all
// the readers of a giant's root from queueing for one line of L2.
//
// A climb, which is the find operation, writes only to the vertex that it began at. Compressing the whole path is
// slower, because threads that read old values undo each other's work.
#pragma once
#include "common/warp.cuh"

/// One thread alone is slow to climb a long path, which the whole grid flattens quickly. So a climb ends after this.
constexpr u32 MAX_CLIMB = 1024;

/// What to do when a root is more than `MAX_CLIMB` steps away.
enum class IfFar { GiveUp, GoOn };

struct Forest {
    u32* parents;

    /// The root of a vertex's tree, or a former one. If it gives up, it returns `NONE`.
    template <IfFar Choice> __device__ u32 root(u32 vertex) const {
        while (true) {
            const u32 parent = parents[vertex];
            u32 ancestor = parent;
            const bool is_root = climb(parents, ancestor, MAX_CLIMB);
            if (ancestor != parent) parents[vertex] = ancestor;
            if (is_root) return ancestor;
            if (Choice == IfFar::GiveUp) return NONE;
            vertex = ancestor;
        }
    }

    /// Joins the trees of two vertices, and returns the root of the whole, or a former one. If it gives up, it returns
    /// `NONE`.
    template <IfFar Choice> __device__ u32 join(u32 first, u32 second) const {
        first = root<Choice>(first);
        second = root<Choice>(second);
        while (true) {
            const u32 earlier = min_of(first, second);
            const u32 later = max_of(first, second);
            if (later == NONE || later == earlier) return later;
            const u32 parent = atomicCAS(parents + later, later, earlier);
            if (parent == later) return earlier;
            first = earlier;
            second = root<Choice>(parent);
        }
    }

    /// Makes a vertex's root its parent, and returns it. Every vertex must be flattened at once, and no tree joined.
    ///
    /// On a long path each thread publishes how far it has come and reads how far the others have, past L1. That is
    /// pointer jumping, whose steps grow with the logarithm of the length.
    __device__ u32 flatten(u32 vertex) const {
        constexpr u32 CACHED_STEPS = 32;
        constexpr u32 STEPS_PER_ROUND = 4;
        volatile u32* latest = parents;
        const u32 parent = parents[vertex];
        u32 ancestor = parent;
        bool is_root = climb(parents, ancestor, CACHED_STEPS);
        while (!is_root) {
            latest[vertex] = ancestor;
            is_root = climb(latest, ancestor, STEPS_PER_ROUND);
        }
        if (ancestor != parent) parents[vertex] = ancestor;
        return ancestor;
    }

    /// Moves `vertex` up by at most `steps`, and says whether it was found to be a root.
    template <class Word> __device__ static bool climb(Word* parents, u32& vertex, u32 steps) {
#pragma unroll 1
        for (; steps > 0; --steps) {
            const u32 parent = parents[vertex];
            if (parent == vertex) return true;
            vertex = parent;
        }
        return false;
    }
};
