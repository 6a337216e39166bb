// Runs the threads of one block as fibers on the calling thread (x86-64 only).
//
// A warp's lanes run in turn, each until it reaches a collective operation, a barrier or its end. Lanes that stop at
// different things would hang or misbehave on a GPU, so here they fail the launch.
#pragma once
#include "runtime.h"

/// Saves the callee-saved registers and the stack pointer in `from`, and resumes the stack `to`.
extern "C" void switch_stack(void** from, void* to);
asm(R"(.text
switch_stack:
    push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi); mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx
    pop %rax; jmp *%rax)");

namespace fibers {

using Entry = unsigned long (*)(const char* parameters);

constexpr unsigned MOST_THREADS = 1024;
/// Not a power of two, so that the stacks' tops do not share cache sets.
constexpr unsigned STACK_WORDS = 4096 + 40;
constexpr int ENDED = -1, AT_BARRIER = -2;

struct Fiber {
    void* stack_pointer;
    /// `ENDED`, `AT_BARRIER`, or the site of a warp operation.
    int stop;
    unsigned long long value;
};

inline Runtime runtime;
inline Fiber threads[MOST_THREADS];
alignas(16) inline void* stacks[MOST_THREADS][STACK_WORDS];
inline void* scheduler;
inline Exchange exchange;
inline bool barrier_result;
inline Entry entry;
inline const char* parameters;

inline void stop(int reason, unsigned long long value) {
    Fiber& fiber = threads[runtime.thread.x];
    fiber.stop = reason;
    fiber.value = value;
    switch_stack(&fiber.stack_pointer, scheduler);
}

/// Runs a warp to its next barrier or its end. Returns false if its lanes diverge.
inline bool run_warp(unsigned first) {
    for (Fiber* lanes = threads + first;;) {
        for (unsigned lane = 0; lane < 32; ++lane) {
            runtime.thread.x = first + lane;
            switch_stack(&scheduler, lanes[lane].stack_pointer);
        }
        exchange.not_zero = exchange.all_bits = 0;
        for (unsigned lane = 0; lane < 32; ++lane) {
            if (lanes[lane].stop != lanes[0].stop) return false;
            exchange.values[lane] = lanes[lane].value;
            exchange.not_zero |= unsigned(lanes[lane].value != 0) << lane;
            exchange.all_bits |= lanes[lane].value;
        }
        if (lanes[0].stop < 0) return true;
    }
}

/// `runtime` must describe the block. Returns false if its threads diverge.
inline bool run_block(Entry kernel, const char* block) {
    entry = kernel;
    parameters = block;
    runtime.meet_warp = [](unsigned long long value, int site) -> const Exchange& {
        return stop(site, value), exchange;
    };
    runtime.meet_block = [](bool value) { return stop(AT_BARRIER, value), barrier_result; };
    for (unsigned thread = 0; thread < runtime.block_size.x; ++thread) {
        void** top = stacks[thread] + STACK_WORDS - 2;
        *top = reinterpret_cast<void*>(+[] { entry(parameters), stop(ENDED, 0); });
        threads[thread] = {top - 6, 0, 0};
    }
    while (true) {
        bool any = false;
        for (unsigned first = 0; first < runtime.block_size.x; first += 32) {
            if (!run_warp(first) || threads[first].stop != threads[0].stop) return false;
            any |= exchange.not_zero != 0;
        }
        if (threads[0].stop == ENDED) return true;
        barrier_result = any;
    }
}

}  // namespace fibers
