// A stand-in for libnvrtc. Its "CUBIN" is a length, then a shared library that the host compiler built.
// Each source that compiles is also kept in MASKMUL_EMULATOR_SOURCES, if that is set.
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

namespace fs = std::filesystem;

namespace {

constexpr int SUCCESS = 0, COMPILATION_FAILED = 6;

struct Program {
    fs::path folder, kept;
    std::string binary, log;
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

}  // namespace

extern "C" {

/// Version 99 keeps these binaries apart from real ones in a kernel cache.
int nvrtcVersion(int* major, int* minor) {
    return *major = 99, *minor = std::getenv("MASKMUL_EMULATOR_NEWER_NVRTC") != nullptr, SUCCESS;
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
    for (int k = 0; k < count; ++k) std::ofstream((*program)->folder / names[k]) << headers[k];
    return SUCCESS;
}

int nvrtcCompileProgram(Program* program, int, const char**) {
    const char* script =
        "cd \"$1\" && c++ -std=c++17 -O1 -w -shared -fPIC -fno-gnu-unique -fno-strict-aliasing "
        "-nostdlib -Wl,-Bsymbolic -include \"$2\" main.cpp -lgcc -lm -o main.so 2>log";
    const char* arguments[] = {"sh", "-c", script, "sh", program->folder.c_str(), BUILTINS, nullptr};
    pid_t child;
    int status = -1;
    if (posix_spawnp(&child, "sh", nullptr, nullptr, const_cast<char**>(arguments), environ) == 0)
        waitpid(child, &status, 0);
    std::string library = content(program->folder / "main.so");
    size_t size = library.size();
    program->binary = std::string(reinterpret_cast<char*>(&size), sizeof size) + library;
    program->log = content(program->folder / "log");
    std::error_code absent;
    if (status != 0) fs::remove(program->kept, absent);
    return status == 0 ? SUCCESS : COMPILATION_FAILED;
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
    fs::remove_all((*program)->folder);
    delete *program;
    return SUCCESS;
}
}
