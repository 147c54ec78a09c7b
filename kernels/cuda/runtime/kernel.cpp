#include "kernels/cuda/runtime/kernel.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <mutex>
#include <tuple>

#include "kernels/array/fail.hpp"
#include "kernels/cuda/runtime/check.hpp"
#include "kernels/cuda/runtime/compiler.hpp"
#include "kernels/cuda/runtime/graphs.hpp"
#include "kernels/cuda/runtime/loading.hpp"

namespace daqpipe::cuda {

/// One source's code. A CUDA library belongs to no device: each loads it on first use.
class Module {
 public:
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() {
    if (library_ != nullptr) cudaLibraryUnload(library_);
  }

  void compile(const std::string& source, const Target& target) {
    const std::lock_guard lock(mutex_);
    if (code_.empty()) code_ = compile_source(source, target.architecture, target.emulated);
  }

  cudaKernel_t find(const std::string& name) {
    const std::lock_guard lock(mutex_);
    if (library_ == nullptr) {
      check(cudaLibraryLoadData(&library_, code_.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    }
    cudaKernel_t kernel = nullptr;
    check(cudaLibraryGetKernel(&kernel, library_, name.c_str()));
    return kernel;
  }

 private:
  std::mutex mutex_;
  std::string code_;
  cudaLibrary_t library_ = nullptr;
};

namespace {

constexpr std::size_t kKeptModules = 512;

std::shared_ptr<Module> module_for(const std::string& source, const Target& target) {
  using Key = std::tuple<int, bool, std::string>;
  static std::mutex mutex;
  // Never destroyed: at exit, CUDA may have shut down first.
  static auto& modules = *new std::map<Key, std::shared_ptr<Module>>;
  const std::lock_guard lock(mutex);
  if (modules.size() >= kKeptModules) {
    std::erase_if(modules, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  std::shared_ptr<Module>& module = modules[{target.architecture, target.emulated, source}];
  if (!module) module = std::make_shared<Module>();
  return module;
}

}  // namespace

Kernel::Kernel(std::string name, std::string source, int threads, std::size_t shared_bytes,
               int blocks)
    : name_(std::move(name)),
      source_(std::move(source)),
      threads_(threads),
      shared_bytes_(shared_bytes),
      blocks_(blocks) {}

void Kernel::compile(const Target& target) {
  module_ = module_for(source_, target);
  module_->compile(source_, target);
}

void Kernel::load(const Target& target) {
  compile(target);
  const auto lock = lock_loading();
  handle_ = module_->find(name_);
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, handle_));
  if (shared_bytes_ + attributes.sharedSizeBytes > target.shared_bytes) {
    fail<Error>("kernel {} needs {} bytes of shared memory, and this GPU has {}", name_,
                shared_bytes_ + attributes.sharedSizeBytes, target.shared_bytes);
  }
  if (shared_bytes_ > static_cast<std::size_t>(attributes.maxDynamicSharedSizeBytes)) {
    // The most there is, because other Kernels may share the function.
    check(cudaFuncSetAttribute(handle_, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(target.shared_bytes - attributes.sharedSizeBytes)));
  }
  if (blocks_ > 0) {
    constexpr std::int64_t kDriversBytes = 1024;  // In each block.
    const std::int64_t bytes =
        blocks_ * (shared_bytes_ + attributes.sharedSizeBytes + kDriversBytes);
    const std::int64_t percent = divide_up(100 * bytes, target.shared_bytes + kDriversBytes);
    check(cudaFuncSetAttribute(handle_, cudaFuncAttributePreferredSharedMemoryCarveout,
                               static_cast<int>(std::min<std::int64_t>(percent, 100))));
  }
  int each = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, handle_, threads_, shared_bytes_));
  resident_blocks_ = std::max(each, 1) * target.multiprocessors;
}

void Kernel::launch_with(cudaStream_t stream, std::int64_t blocks, const void** addresses) const {
  if (blocks == 0) return;
  if (blocks > std::numeric_limits<int>::max()) {
    fail<Error>("kernel {} would need {} blocks; send smaller frames", name_, blocks);
  }
  enqueue_kernel(stream, {.func = handle_,
                          .gridDim = dim3(static_cast<unsigned>(blocks)),
                          .blockDim = dim3(threads_),
                          .sharedMemBytes = static_cast<unsigned>(shared_bytes_),
                          .kernelParams = const_cast<void**>(addresses)});
}

}  // namespace daqpipe::cuda
