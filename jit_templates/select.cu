// Marks entries for compact.cu, one bit each. Prelude: Offset, T.
#include "pattern.cuh"

/// Entries whose value is true when cast to `bool`.
KERNEL(mark_true, BLOCK)(const T* values, u64 entries, u32* alive) {
    for_each_word(divide_up<u64>(entries, WARP), [&](u32 word) {
        u64 position = u64(word) * WARP + lane();
        u32 bits = warp_vote(position < entries && cast<bool>(values[position]));
        if (lane() == 0) alive[word] = bits;
    });
}

/// Entries that lead to a vector later in the order of (length, number).
KERNEL(mark_towards_longer, BLOCK)(Pattern pattern, u32* alive) {
    for_each_word(pattern.words(), [&](u32 word) {
        Entry entry = pattern.lane_entry(word);
        u32 from = pattern.span(entry.vector).length, to = pattern.span(entry.index).length;
        u32 bits = warp_vote(entry.exists && (from != to ? from < to : entry.vector < entry.index));
        if (lane() == 0) alive[word] = bits;
    });
}
