// A stand-in for libcuda. Device memory is host memory, and every call has finished when it returns,
// unless its stream is being recorded.
//
// Fresh memory holds junk, and a write past an allocation or past a block's shared memory is caught.
// MASKMUL_EMULATOR_FAIL=allocation:N or launch:N makes the N-th such call of the process fail; a thread with such a
// name has its own N-th call fail.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "fibers.h"

namespace {

enum Status {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    INVALID_IMAGE = 200,
    NOT_FOUND = 500,
    LAUNCH_FAILED = 719,
    NOT_WHILE_RECORDING = 900
};

constexpr char JUNK = char(0xa5);
constexpr size_t GUARD_BYTES = 256, DEVICE_BYTES = size_t(4) << 30;

using Clock = std::chrono::steady_clock;

struct Function {
    fibers::Entry entry;
    char* shared;
    unsigned most_shared = 48 << 10;
};

using Graph = std::vector<std::function<int()>>;

struct Stream {
    Graph* recording;
};

/// The real driver refuses calls that allocate, load or wait on a thread that is recording.
thread_local bool is_recording;

std::mutex one_launch_at_a_time;

bool is_due(const std::string& kind, std::atomic<int>& calls) {
    thread_local int own_calls;
    char name[16] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    if (std::string(name).rfind(kind + ":", 0) == 0)
        return name == kind + ":" + std::to_string(++own_calls) && pthread_setname_np(pthread_self(), "failed") == 0;
    const char* order = std::getenv("MASKMUL_EMULATOR_FAIL");
    return order && order == kind + ":" + std::to_string(++calls);
}

bool is_junk(const char* start, size_t bytes) {
    return std::all_of(start, start + bytes, [](char byte) { return byte == JUNK; });
}

}  // namespace

int on_stream(void* handle, std::function<int()> work) {
    Graph* recording = static_cast<Stream*>(handle)->recording;
    return recording ? recording->push_back(work), SUCCESS : work();
}

extern "C" {

#define DOES_NOTHING(name) \
    int name() { return SUCCESS; }
DOES_NOTHING(cuInit)
DOES_NOTHING(cuCtxSetCurrent)
DOES_NOTHING(cuDevicePrimaryCtxRelease_v2)
DOES_NOTHING(cuMemPoolSetAttribute)
DOES_NOTHING(cuMemPoolDestroy)
DOES_NOTHING(cuStreamWaitEvent)
DOES_NOTHING(cuEventSynchronize)
DOES_NOTHING(cuModuleUnload)

int cuDriverGetVersion(int* version) { return *version = 13000, SUCCESS; }
int cuDeviceGetCount(int* count) { return *count = 1, SUCCESS; }
int cuMemGetInfo_v2(size_t* free, size_t* total) { return *free = *total = DEVICE_BYTES, SUCCESS; }
int cuDeviceGet(int* device, int) { return *device = 0, SUCCESS; }
int cuDeviceGetName(char* name, int, int) { return std::strcpy(name, "maskmul emulator"), SUCCESS; }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = DEVICE_BYTES, SUCCESS; }
int cuDevicePrimaryCtxRetain(void** context, int) { return *context = nullptr, SUCCESS; }
int cuMemPoolCreate(void** pool, const void*) { return *pool = nullptr, SUCCESS; }
int cuStreamCreate(Stream** stream, unsigned) { return *stream = new Stream{}, SUCCESS; }
int cuStreamDestroy_v2(Stream* stream) { return delete stream, SUCCESS; }
int cuStreamSynchronize(Stream*) { return is_recording ? NOT_WHILE_RECORDING : SUCCESS; }
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void*, int, size_t) { return *blocks = 2, SUCCESS; }

int cuStreamBeginCapture_v2(Stream* stream, int) { return stream->recording = new Graph, is_recording = true, SUCCESS; }
int cuStreamEndCapture(Stream* stream, Graph** graph) {
    return *graph = stream->recording, stream->recording = nullptr, is_recording = false, SUCCESS;
}
int cuGraphInstantiateWithFlags(Graph** built, Graph* graph, long long) { return *built = new Graph(*graph), SUCCESS; }
int cuGraphDestroy(Graph* graph) { return delete graph, SUCCESS; }
int cuGraphExecDestroy(Graph* graph) { return delete graph, SUCCESS; }
int cuGraphLaunch(Graph* graph, Stream*) {
    for (auto& work : *graph)
        if (int status = work()) return status;
    return SUCCESS;
}

int cuDeviceGetAttribute(int* value, int attribute, int) {
    enum { MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76 };
    *value = attribute == MULTIPROCESSORS ? 1 : attribute == MAJOR ? 9 : 0;
    return attribute == MULTIPROCESSORS || attribute == MAJOR || attribute == MINOR ? SUCCESS : INVALID_VALUE;
}

int cuEventCreate(Clock::time_point** event, unsigned) { return *event = new Clock::time_point, SUCCESS; }
int cuEventRecord(Clock::time_point* event, void*) { return *event = Clock::now(), SUCCESS; }
int cuEventDestroy_v2(Clock::time_point* event) { return delete event, SUCCESS; }
int cuEventElapsedTime(float* milliseconds, Clock::time_point* start, Clock::time_point* end) {
    return *milliseconds = std::chrono::duration<float, std::milli>(*end - *start).count(), SUCCESS;
}

int cuMemHostAlloc(void** start, size_t bytes, unsigned) { return *start = std::malloc(bytes), SUCCESS; }
int cuMemFreeHost(void* start) { return std::free(start), SUCCESS; }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    return on_stream(stream, [=] { return std::memcpy(to, from, bytes), SUCCESS; });
}
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    return cuMemcpyHtoDAsync_v2(to, from, bytes, stream);
}
int cuMemsetD32Async(unsigned* start, unsigned word, size_t count, void*) {
    return std::fill_n(start, count, word), SUCCESS;
}

/// An allocation lies between two guards, the first of which begins with its size.
int cuMemAllocFromPoolAsync(char** address, size_t bytes, void*, void*) {
    static std::atomic<int> calls;
    if (is_recording) return NOT_WHILE_RECORDING;
    if (is_due("allocation", calls) || bytes > DEVICE_BYTES) return OUT_OF_MEMORY;
    char* start = static_cast<char*>(std::memset(std::malloc(bytes + 2 * GUARD_BYTES), JUNK, bytes + 2 * GUARD_BYTES));
    std::memcpy(start, &bytes, sizeof bytes);
    return *address = start + GUARD_BYTES, SUCCESS;
}

int cuMemFreeAsync(char* address, void*) {
    char* start = address - GUARD_BYTES;
    size_t bytes;
    std::memcpy(&bytes, start, sizeof bytes);
    if (!is_junk(start + sizeof bytes, GUARD_BYTES - sizeof bytes) || !is_junk(address + bytes, GUARD_BYTES)) {
        std::fprintf(stderr, "emulator: a kernel wrote outside an allocation of %zu bytes\n", bytes);
        std::abort();
    }
    std::memset(address, JUNK, bytes);
    return std::free(start), SUCCESS;
}

int cuModuleLoadData(void** module, const char* image) {
    static std::atomic<int> loads, calls;
    if (is_recording) return NOT_WHILE_RECORDING;
    if (is_due("load", calls)) return INVALID_IMAGE;
    size_t size;
    std::memcpy(&size, image, sizeof size);
    // The loader takes a path that it has seen for the library that it loaded from there, so each path is new.
    std::string path =
        std::filesystem::temp_directory_path() / ("maskmul-emulator-" + std::to_string(++loads) + "-XXXXXX");
    int file = mkstemp(path.data());
    bool written = write(file, image + sizeof size, size) == ssize_t(size);
    close(file);
    *module = written ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
    unlink(path.c_str());
    if (!*module) return INVALID_IMAGE;
    return *static_cast<Runtime**>(dlsym(*module, "runtime")) = &fibers::runtime, SUCCESS;
}

int cuModuleGetFunction(Function** function, void* module, const char* name) {
    auto entry = reinterpret_cast<fibers::Entry>(dlsym(module, (std::string("emulate_") + name).c_str()));
    *function = new Function{entry, static_cast<char*>(dlsym(module, "dynamic_shared"))};
    return entry ? SUCCESS : NOT_FOUND;
}

int cuFuncSetAttribute(Function* function, int, unsigned most_shared) {
    return function->most_shared = most_shared, most_shared <= MOST_SHARED_BYTES ? SUCCESS : INVALID_VALUE;
}

int cuLaunchKernel(Function* function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                   unsigned shared_bytes, Stream* stream, void**, void** extra) {
    static std::atomic<int> calls;
    if (is_due("launch", calls)) return LAUNCH_FAILED;
    bool shape_fits =
        blocks > 0 && threads % 32 == 0 && threads <= fibers::MOST_THREADS && shared_bytes <= function->most_shared;
    if (!shape_fits || *static_cast<size_t*>(extra[3]) != function->entry(nullptr)) return INVALID_VALUE;
    std::string parameters(static_cast<const char*>(extra[1]), function->entry(nullptr));
    return on_stream(stream, [=] {
        std::lock_guard<std::mutex> lock(one_launch_at_a_time);
        fibers::runtime.block_size.x = threads;
        fibers::runtime.grid_size.x = blocks;
        for (unsigned block = 0; block < blocks; ++block) {
            fibers::runtime.block.x = block;
            std::memset(function->shared, JUNK, shared_bytes + 16);
            if (!fibers::run_block(function->entry, parameters.data())) return LAUNCH_FAILED;
            if (!is_junk(function->shared + shared_bytes, 16)) return LAUNCH_FAILED;
        }
        return SUCCESS;
    });
}
}
