#include "tests/fuzz/on_trial.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return daqpipe::open_after_trial(data, size, daqpipe::FileFormat::mat);
}
