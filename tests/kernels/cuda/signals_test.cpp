// A compilation leaves the process's signals to the process.

#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <future>
#include <random>

#include "kernels/cuda/runtime/compiler.hpp"

namespace daqpipe::cuda {
namespace {

std::atomic<int> signals_caught = 0;

void count_signal(int /*signal*/, siginfo_t* /*info*/, void* /*context*/) { ++signals_caught; }

TEST(Compiling, LeavesSignalsToTheirHandlers) {
  // No cache has this source.
  const std::string source = "#include \"kernels/cuda/passes/runs.cuh\"\n// " +
                             std::to_string(std::random_device{}()) + '\n';
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction ours{};
    struct sigaction earlier{};
    ours.sa_sigaction = count_signal;
    ours.sa_flags = SA_SIGINFO;
    ASSERT_EQ(::sigaction(signal, &ours, &earlier), 0);
    signals_caught = 0;

    auto code = std::async(std::launch::async,
                           [&] { return compile_source(source + std::string(signal, ' '), 90); });
    int sent = 0;
    for (; code.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready; ++sent)
      ::raise(signal);
    EXPECT_TRUE(code.get().starts_with("\177ELF"));
    EXPECT_GT(sent, 0);
    EXPECT_EQ(signals_caught, sent);

    ASSERT_EQ(::sigaction(signal, &earlier, &ours), 0);
    EXPECT_EQ(ours.sa_flags & (SA_SIGINFO | SA_RESTART), SA_SIGINFO);
  }
}

}  // namespace
}  // namespace daqpipe::cuda
