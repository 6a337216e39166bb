// What the emulated driver shares with the kernels that it runs.
#pragma once

struct Index {
    unsigned x;
};

/// What the 32 lanes of a warp brought to a collective operation.
struct Exchange {
    unsigned long long values[32];
    unsigned not_zero, all_bits;
};

struct Runtime {
    Index thread, block, block_size, grid_size;
    /// Waits for the whole warp. `site` tells one kind of operation from another.
    const Exchange& (*meet_warp)(unsigned long long value, int site);
    /// Waits for the whole block, and says whether `value` held for any thread.
    bool (*meet_block)(bool value);
};

/// An emulated CUBIN is this, and then a shared library of `bytes`.
struct BinaryHeader {
    unsigned long bytes;
    int nvrtc_major, capability;
};

/// The most dynamic shared memory of a block, as on an H100.
constexpr unsigned MOST_SHARED_BYTES = 227 << 10;
