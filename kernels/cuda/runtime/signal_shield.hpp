#pragma once

// While it compiles, NVRTC handles SIGINT and SIGTERM itself, by aborting the process. No option
// stops that, and a handler that it puts back has lost its flags.

#include <functional>

namespace daqpipe::cuda {

/// Waits for `work` on a thread that cannot change how the process handles signals.
void run_shielded(const std::function<void()>& work);

}  // namespace daqpipe::cuda
