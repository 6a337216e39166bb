// A stand-in for libcuda. Device memory is host memory, and every call has finished when it returns,
// unless its stream is being recorded.
//
// There are two GPUs. A call fails if it is given a stream, a kernel or memory of another GPU than the calling
// thread's. Fresh memory holds junk, and a write past an allocation or past a block's shared memory is caught.
// docs/testing.md lists the variables that make it another kind of machine.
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
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "fibers.h"

namespace {

#define STATUSES(X)           \
    X(INVALID_VALUE, 1)       \
    X(OUT_OF_MEMORY, 2)       \
    X(STUB_LIBRARY, 34)       \
    X(INVALID_DEVICE, 101)    \
    X(INVALID_IMAGE, 200)     \
    X(INVALID_CONTEXT, 201)   \
    X(NO_BINARY_FOR_GPU, 209) \
    X(INVALID_HANDLE, 400)    \
    X(NOT_FOUND, 500)         \
    X(ILLEGAL_ADDRESS, 700)   \
    X(LAUNCH_FAILED, 719)     \
    X(NOT_SUPPORTED, 801)     \
    X(STREAM_CAPTURE_UNSUPPORTED, 900)
#define DECLARE(name, value) name = value,
enum Status { SUCCESS = 0, STATUSES(DECLARE) };

int setting(const char* name, int otherwise) {
    const char* value = std::getenv(name);
    return value ? std::atoi(value) : otherwise;
}

const int GPUS = setting("MASKMUL_EMULATOR_GPUS", 2);
const int DRIVER_VERSION = setting("MASKMUL_EMULATOR_DRIVER", 13000);
const int CAPABILITY = setting("MASKMUL_EMULATOR_CAPABILITY", 90);
const bool HAS_POOLS = setting("MASKMUL_EMULATOR_POOLS", 1);

/// The GPU of the calling thread's context. The handle of a context or a pool is its GPU's number plus one.
thread_local long current_gpu = -1;

constexpr char JUNK = char(0xa5);
constexpr size_t GUARD_BYTES = 256, DEVICE_BYTES = size_t(4) << 30;

using Clock = std::chrono::steady_clock;

struct Module {
    long gpu;
    void* library;
};

struct Function {
    long gpu;
    fibers::Entry entry;
    char* shared;
    unsigned most_shared = 48 << 10;
};

using Graph = std::vector<std::function<int()>>;

struct Stream {
    long gpu;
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

struct Allocation {
    long gpu;
    size_t bytes;
};

std::map<const char*, Allocation> allocations;
std::mutex allocations_lock;

/// An allocation lies between two guards of junk.
int allocate(char** address, size_t bytes, long gpu) {
    static std::atomic<int> calls;
    if (is_recording) return STREAM_CAPTURE_UNSUPPORTED;
    if (is_due("allocation", calls) || bytes > DEVICE_BYTES) return OUT_OF_MEMORY;
    char* start = static_cast<char*>(std::memset(std::malloc(bytes + 2 * GUARD_BYTES), JUNK, bytes + 2 * GUARD_BYTES));
    *address = start + GUARD_BYTES;
    std::lock_guard<std::mutex> lock(allocations_lock);
    allocations[*address] = {gpu, bytes};
    return SUCCESS;
}

int release(char* address) {
    std::unique_lock<std::mutex> lock(allocations_lock);
    const size_t bytes = allocations.at(address).bytes;
    allocations.erase(address);
    lock.unlock();
    if (!is_junk(address - GUARD_BYTES, GUARD_BYTES) || !is_junk(address + bytes, GUARD_BYTES)) {
        std::fprintf(stderr, "emulator: a kernel wrote outside an allocation of %zu bytes\n", bytes);
        std::abort();
    }
    std::memset(address, JUNK, bytes);
    return std::free(address - GUARD_BYTES), SUCCESS;
}

}  // namespace

/// Whether an address lies in memory of another GPU than the calling thread's.
bool is_on_another_gpu(const void* address) {
    std::lock_guard<std::mutex> lock(allocations_lock);
    auto found = allocations.upper_bound(static_cast<const char*>(address));
    if (found == allocations.begin()) return false;
    const auto& [start, allocation] = *--found;
    return address < start + allocation.bytes && allocation.gpu != current_gpu;
}

int on_stream(void* handle, std::function<int()> work) {
    if (static_cast<Stream*>(handle)->gpu != current_gpu) return INVALID_HANDLE;
    Graph* recording = static_cast<Stream*>(handle)->recording;
    return recording ? recording->push_back(work), SUCCESS : work();
}

extern "C" {

#define DOES_NOTHING(name) \
    int name() { return SUCCESS; }
DOES_NOTHING(cuDevicePrimaryCtxRelease_v2)
DOES_NOTHING(cuMemPoolSetAttribute)
DOES_NOTHING(cuMemPoolDestroy)
DOES_NOTHING(cuStreamWaitEvent)
DOES_NOTHING(cuCtxSynchronize)
DOES_NOTHING(cuEventSynchronize)
DOES_NOTHING(cuModuleUnload)

#ifdef STUB
int cuInit() { return STUB_LIBRARY; }
#else
DOES_NOTHING(cuInit)
#endif

int cuGetErrorName(int status, const char** text) {
#define NAME(name, value) \
    if (status == value) return *text = "CUDA_ERROR_" #name, SUCCESS;
    STATUSES(NAME)
    return INVALID_VALUE;
}

/// A real NVRTC asks the driver for this, and does without it.
int cuGetExportTable() { return NOT_SUPPORTED; }
int cuDriverGetVersion(int* version) { return *version = DRIVER_VERSION, SUCCESS; }
int cuDeviceGetCount(int* count) { return *count = GPUS, SUCCESS; }
int cuMemGetInfo_v2(size_t* free, size_t* total) { return *free = *total = DEVICE_BYTES, SUCCESS; }
int cuDeviceGet(int* device, int number) { return *device = number, number < GPUS ? SUCCESS : INVALID_DEVICE; }
int cuDeviceGetName(char* name, int, int) { return std::strcpy(name, "maskmul emulator"), SUCCESS; }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = DEVICE_BYTES, SUCCESS; }
int cuDevicePrimaryCtxRetain(long* context, int device) { return *context = device + 1, SUCCESS; }
int cuCtxSetCurrent(long context) { return current_gpu = context - 1, SUCCESS; }
int cuStreamCreate(Stream** stream, unsigned) { return *stream = new Stream{current_gpu}, SUCCESS; }
int cuStreamDestroy_v2(Stream* stream) { return delete stream, SUCCESS; }
int cuStreamSynchronize(Stream*) { return is_recording ? STREAM_CAPTURE_UNSUPPORTED : SUCCESS; }
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void*, int, size_t) { return *blocks = 2, SUCCESS; }

int cuStreamBeginCapture_v2(Stream* stream, int) { return stream->recording = new Graph, is_recording = true, SUCCESS; }
int cuStreamEndCapture(Stream* stream, Graph** graph) {
    return *graph = stream->recording, stream->recording = nullptr, is_recording = false, SUCCESS;
}
int cuGraphInstantiateWithFlags(Graph** built, Graph* graph, long long) { return *built = new Graph(*graph), SUCCESS; }
int cuGraphDestroy(Graph* graph) { return delete graph, SUCCESS; }
int cuGraphExecDestroy(Graph* graph) { return delete graph, SUCCESS; }
int cuGraphLaunch(Graph* graph, Stream* stream) {
    if (stream->gpu != current_gpu) return INVALID_HANDLE;
    for (auto& work : *graph)
        if (int status = work()) return status;
    return SUCCESS;
}

int cuDeviceGetAttribute(int* value, int attribute, int) {
    enum { MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76, POOLS = 115 };
    if (attribute == MULTIPROCESSORS) *value = 1;
    else if (attribute == MAJOR) *value = CAPABILITY / 10;
    else if (attribute == MINOR) *value = CAPABILITY % 10;
    else if (attribute == POOLS) *value = HAS_POOLS;
    else return INVALID_VALUE;
    return SUCCESS;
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
    if (is_on_another_gpu(to) || is_on_another_gpu(from)) return ILLEGAL_ADDRESS;
    return on_stream(stream, [=] { return std::memcpy(to, from, bytes), SUCCESS; });
}
int cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    return cuMemcpyHtoDAsync_v2(to, from, bytes, stream);
}
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    return cuMemcpyHtoDAsync_v2(to, from, bytes, stream);
}
int cuMemsetD32Async(unsigned* start, unsigned word, size_t count, void*) {
    if (is_on_another_gpu(start)) return ILLEGAL_ADDRESS;
    return std::fill_n(start, count, word), SUCCESS;
}

struct PoolProperties {
    int allocation_type, handle_types, location_type, location_id;
};

int cuMemPoolCreate(long* pool, const PoolProperties* properties) {
    if (!HAS_POOLS) return NOT_SUPPORTED;
    if (properties->allocation_type != 1 || properties->location_type != 1) return INVALID_VALUE;
    return *pool = properties->location_id + 1, SUCCESS;
}
int cuMemAllocFromPoolAsync(char** address, size_t bytes, long pool, Stream*) {
    return HAS_POOLS ? allocate(address, bytes, pool - 1) : NOT_SUPPORTED;
}
int cuMemFreeAsync(char* address, Stream*) { return HAS_POOLS ? release(address) : NOT_SUPPORTED; }
int cuMemAlloc_v2(char** address, size_t bytes) { return allocate(address, bytes, current_gpu); }
int cuMemFree_v2(char* address) { return release(address); }

int cuModuleLoadData(Module** module, const char* image) {
    static std::atomic<int> loads, calls;
    if (is_recording) return STREAM_CAPTURE_UNSUPPORTED;
    if (current_gpu < 0) return INVALID_CONTEXT;
    BinaryHeader header;
    std::memcpy(&header, image, sizeof header);
    if (is_due("load", calls) || header.nvrtc_major > DRIVER_VERSION / 1000) return INVALID_IMAGE;
    if (header.capability != CAPABILITY) return NO_BINARY_FOR_GPU;
    // The loader takes a path that it has seen for the library that it loaded from there, so each path is new.
    std::string path =
        std::filesystem::temp_directory_path() / ("maskmul-emulator-" + std::to_string(++loads) + "-XXXXXX");
    int file = mkstemp(path.data());
    bool written = write(file, image + sizeof header, header.bytes) == ssize_t(header.bytes);
    close(file);
    void* library = written ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
    unlink(path.c_str());
    if (!library) return INVALID_IMAGE;
    *static_cast<Runtime**>(dlsym(library, "runtime")) = &fibers::runtime;
    return *module = new Module{current_gpu, library}, SUCCESS;
}

int cuModuleGetFunction(Function** function, Module* module, const char* name) {
    auto entry = reinterpret_cast<fibers::Entry>(dlsym(module->library, (std::string("emulate_") + name).c_str()));
    *function = new Function{module->gpu, entry, static_cast<char*>(dlsym(module->library, "dynamic_shared"))};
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
    if (function->gpu != current_gpu) return INVALID_HANDLE;
    for (size_t at = 0; GPUS > 1 && at + sizeof(void*) <= parameters.size(); at += sizeof(void*)) {
        const void* word;
        std::memcpy(&word, parameters.data() + at, sizeof word);
        if (is_on_another_gpu(word)) return ILLEGAL_ADDRESS;
    }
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

/// Blocks run one after another here, so only a grid of one can run at once. The parameters must lie end to end.
int cuLaunchCooperativeKernel(Function* function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned,
                              unsigned, unsigned shared_bytes, Stream* stream, void** parameters) {
    if (blocks != 1) return INVALID_VALUE;
    size_t size = function->entry(nullptr);
    void* extra[] = {nullptr, parameters[0], nullptr, &size};
    return cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, shared_bytes, stream, nullptr, extra);
}
}
