#include "kernels/cuda/runtime/compiler.hpp"

#include <nvrtc.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "kernels/array/fail.hpp"
#include "kernels/cuda/runtime/disk_cache.hpp"
#include "kernels/cuda/runtime/signal_shield.hpp"

namespace daqpipe::cuda {
namespace {

void check(nvrtcResult status) {
  if (status != NVRTC_SUCCESS) fail<Error>("NVRTC failed: {}", nvrtcGetErrorString(status));
}

struct DestroyProgram {
  void operator()(nvrtcProgram program) const { nvrtcDestroyProgram(&program); }
};
using OwnedProgram = std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, DestroyProgram>;

/// Reads one of a program's results through NVRTC's pair of calls for it.
std::string result_of(const OwnedProgram& program, auto get_size, auto get_bytes) {
  std::size_t size = 0;
  check(get_size(program.get(), &size));
  std::string bytes(size, '\0');
  check(get_bytes(program.get(), bytes.data()));
  return bytes;
}

std::vector<int> known_architectures() {
  int count = 0;
  check(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> all(count);
  check(nvrtcGetSupportedArchs(all.data()));
  return all;
}

std::string run_nvrtc(const std::string& source, int architecture, bool portable) {
  std::vector<const char*> paths;
  std::vector<const char*> texts;
  for (const Header& header : embedded_headers()) {
    paths.push_back(header.path);
    texts.push_back(header.text);
  }
  nvrtcProgram handle = nullptr;
  check(nvrtcCreateProgram(&handle, source.c_str(), "generated.cu", static_cast<int>(paths.size()),
                           texts.data(), paths.data()));
  const OwnedProgram program(handle);

  // A GPU that NVRTC does not know gets PTX for the one before it, which the driver finishes.
  int nearest = 0;
  for (const int known : known_architectures()) {
    if (known <= architecture) nearest = std::max(nearest, known);
  }
  const bool native = nearest == architecture && !portable;
  const std::string target = fmt::format("-arch={}_{}", native ? "sm" : "compute", nearest);
  const char* const options[] = {target.c_str(), "-std=c++20", "-default-device",
                                 "--modify-stack-limit=false"};
  if (nvrtcCompileProgram(handle, std::size(options), options) != NVRTC_SUCCESS) {
    fail<Error>("NVRTC could not compile a kernel:\n{}",
                result_of(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str());
  }
  return native ? result_of(program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
                : result_of(program, nvrtcGetPTXSize, nvrtcGetPTX);
}

/// What decides the code, besides the source and the architecture.
std::string toolchain_key() {
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor));
  std::string texts;
  for (const Header& header : embedded_headers()) texts.append(header.path).append(header.text);
  return fmt::format("NVRTC {}.{}, headers {:016x}", major, minor, std::hash<std::string>{}(texts));
}

}  // namespace

std::string compile_source(const std::string& source, int architecture, bool portable) {
  static const std::string toolchain = toolchain_key();
  const std::string key =
      fmt::format("{}, {}_{}\n{}", toolchain, portable ? "compute" : "sm", architecture, source);
  const DiskCache cache = DiskCache::of_user();
  if (std::optional<std::string> code = cache.find(key)) return *std::move(code);
  std::string code;
  run_shielded([&] { code = run_nvrtc(source, architecture, portable); });
  cache.store(key, code);
  return code;
}

int oldest_architecture() {
  // CUDA 12's NVRTC also lists Maxwell, Pascal and Volta, which the kernels are not written for.
  constexpr int kTuring = 75;
  return std::max(kTuring, std::ranges::min(known_architectures()));
}

}  // namespace daqpipe::cuda
