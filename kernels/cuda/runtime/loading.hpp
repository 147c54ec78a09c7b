#pragma once

#include <mutex>

namespace daqpipe::cuda {

/// Held while code is loaded onto a GPU. cuFFT's plans share theirs, and under compute-sanitizer a
/// plan takes two of the driver's locks in the opposite order to a kernel's first use.
[[nodiscard]] inline std::unique_lock<std::mutex> lock_loading() {
  static std::mutex mutex;
  return std::unique_lock(mutex);
}

}  // namespace daqpipe::cuda
