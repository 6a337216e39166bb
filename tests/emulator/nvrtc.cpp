// A stand-in for libnvrtc. Its "CUBIN" holds a shared library that the host compiler built.
//
// A copy of this library reads the file `version` beside it, if there is one: its major and minor version, and the
// newest compute capability that it knows. Like the real one, it asks the loader for its builtins by name.
// Each source that compiles is also kept in MASKMUL_EMULATOR_SOURCES, if that is set.
#include <dlfcn.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>
#include <string>

#include "runtime.h"

namespace fs = std::filesystem;

namespace {

constexpr int SUCCESS = 0, INVALID_OPTION = 5, COMPILATION_FAILED = 6, BUILTINS_MISSING = 7, CANCELLED = 16;
constexpr int CAPABILITIES[] = {75, 80, 86, 89, 90, 100, 120, 990};

/// The minor version 99 keeps these binaries apart from real ones in a kernel cache.
struct Version {
    int major = 13, minor = 99, newest_capability = 120;
};

Version version() {
    Version own;
    Dl_info library;
    dladdr(reinterpret_cast<void*>(version), &library);
    std::ifstream file(fs::path(library.dli_fname).replace_filename("version"));
    if (file) file >> own.major >> own.minor >> own.newest_capability;
    return own;
}

struct Program {
    fs::path folder, kept;
    std::string binary, log;
    int (*should_give_up)(void*, void*) = nullptr;
    void* payload = nullptr;
};

std::string content(const fs::path& path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
}

/// Adds an entry point for each kernel.
std::string adapted(const std::string& source) {
    std::string text = std::regex_replace(source, std::regex("extern __shared__"), "extern");
    std::regex kernel("KERNEL\\((\\w+),");
    for (std::sregex_iterator found(source.begin(), source.end(), kernel), end; found != end; ++found)
        text += "EMULATE(" + (*found)[1].str() + ")\n";
    return text;
}

/// Runs a shell in a process group of its own, which is killed if the program's callback says so. Returns its status.
int run_shell(const char* const* arguments, const Program& program) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t child;
    const int failure = posix_spawnp(&child, "sh", nullptr, &attributes, const_cast<char**>(arguments), environ);
    posix_spawnattr_destroy(&attributes);
    int status = -1;
    while (!failure && waitpid(child, &status, program.should_give_up ? WNOHANG : 0) == 0) {
        if (program.should_give_up(program.payload, nullptr)) kill(-child, SIGKILL);
        usleep(10'000);
    }
    return status;
}

}  // namespace

extern "C" {

int nvrtcVersion(int* major, int* minor) { return *major = version().major, *minor = version().minor, SUCCESS; }

int nvrtcGetNumSupportedArchs(int* count) {
    *count = 0;
    for (int capability : CAPABILITIES) *count += capability <= version().newest_capability;
    return SUCCESS;
}

int nvrtcGetSupportedArchs(int* capabilities) {
    for (int capability : CAPABILITIES)
        if (capability <= version().newest_capability) *capabilities++ = capability;
    return SUCCESS;
}

int nvrtcCreateProgram(Program** program, const char* source, const char* name, int count, const char** headers,
                       const char** names) {
    std::string folder = fs::temp_directory_path() / "maskmul-emulator-XXXXXX";
    *program = new Program{mkdtemp(folder.data())};
    std::ofstream((*program)->folder / "main.cpp") << adapted(source);
    if (const char* kept = std::getenv("MASKMUL_EMULATOR_SOURCES")) {
        std::string hash = std::to_string(std::hash<std::string>()(source));
        (*program)->kept = fs::path(kept) / (fs::path(name).stem().string() + "-" + hash + ".cu");
        std::ofstream((*program)->kept) << source;
    }
    for (int k = 0; k < count; ++k) {
        fs::path path = (*program)->folder / names[k];
        fs::create_directories(path.parent_path());
        std::ofstream(path) << headers[k];
    }
    return SUCCESS;
}

int nvrtcCompileProgram(Program* program, int count, const char** options) {
    const Version own = version();
    std::string builtins = "libnvrtc-builtins.so." + std::to_string(own.major) + "." + std::to_string(own.minor);
    if (!dlopen(builtins.c_str(), RTLD_NOW)) return program->log = "failed to open " + builtins, BUILTINS_MISSING;
    int capability = 75;
    bool fuses = __builtin_cpu_supports("fma");
    for (int k = 0; k < count; ++k) {
        std::sscanf(options[k], "--gpu-architecture=sm_%d", &capability);
        if (std::strcmp(options[k], "--fmad=false") == 0) fuses = false;
    }
    if (capability > own.newest_capability) return program->log = "invalid architecture", INVALID_OPTION;

    const char* script =
        "cd \"$1\" && TMPDIR=. c++ -std=c++17 -O1 $3 -w -shared -fPIC -fno-gnu-unique -fno-strict-aliasing "
        "-nostdlib -Wl,-Bsymbolic -I. -include \"$2\" main.cpp -lgcc -lm -o main.so 2>log";
    const char* fusion = fuses ? "-mfma -ffp-contract=fast -fexpensive-optimizations" : "-ffp-contract=off";
    const char* arguments[] = {"sh", "-c", script, "sh", program->folder.c_str(), BUILTINS, fusion, nullptr};
    const int status = run_shell(arguments, *program);
    std::string library = content(program->folder / "main.so");
    BinaryHeader header = {library.size(), own.major, capability};
    program->binary = std::string(reinterpret_cast<char*>(&header), sizeof header) + library;
    program->log = content(program->folder / "log");
    std::error_code absent;
    if (status != 0) fs::remove(program->kept, absent);
    return status == 0 ? SUCCESS : WIFSIGNALED(status) ? CANCELLED : COMPILATION_FAILED;
}

int nvrtcSetFlowCallback(Program* program, int (*callback)(void*, void*), void* payload) {
    return program->should_give_up = callback, program->payload = payload, SUCCESS;
}

int nvrtcGetCUBINSize(Program* program, size_t* size) { return *size = program->binary.size(), SUCCESS; }
int nvrtcGetCUBIN(Program* program, char* out) {
    // The system then kills the process part of the way through its next file.
    const rlimit few_bytes{100, 100}, no_core{};
    if (std::getenv("MASKMUL_EMULATOR_KILL")) setrlimit(RLIMIT_FSIZE, &few_bytes), setrlimit(RLIMIT_CORE, &no_core);
    return program->binary.copy(out, std::string::npos), SUCCESS;
}
int nvrtcGetProgramLogSize(Program* program, size_t* size) { return *size = program->log.size() + 1, SUCCESS; }
int nvrtcGetProgramLog(Program* program, char* out) { return std::strcpy(out, program->log.c_str()), SUCCESS; }

int nvrtcDestroyProgram(Program** program) {
    std::error_code ignored;
    fs::remove_all((*program)->folder, ignored);
    delete *program;
    return SUCCESS;
}
}
