#pragma once

// For formats whose libraries may crash on a damaged file, and so are tried in a child first. What
// is fuzzed is that the process which opens the file survives.

#include <pthread.h>

#include "pipeline/formats/formats.hpp"
#include "tests/fuzz/reading.hpp"

namespace daqpipe {

inline int open_after_trial(const std::uint8_t* data, std::size_t size, FileFormat format) {
  // A child that dies would have libFuzzer save its input as a finding, in the working folder.
  [[maybe_unused]] static const int elsewhere = ::pthread_atfork(nullptr, nullptr, [] {
    if (::chdir("/proc") != 0) std::abort();
  });
  return open_and_sample(data, size, [&](const auto& file) {
    return open_contents(file->name(), format, {}).recording;
  });
}

}  // namespace daqpipe
