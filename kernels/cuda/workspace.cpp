#include "kernels/cuda/workspace.hpp"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "kernels/cuda/runtime/check.hpp"

namespace daqpipe::cuda {
namespace {

/// From this much traffic on, work lasts long enough for its thread to sleep instead of poll.
constexpr std::size_t kSleepBytes = 32 << 20;
/// Unless that traffic stays on the device: so it polls this long first, as waking takes a while.
constexpr std::chrono::microseconds kPollFirst{200};

}  // namespace

void Gpu::select() const { check(cudaSetDevice(index)); }

void Workspace::enter() {
  if (is_borrowing) return;
  gpu.select();
  move_to(own_stream.get());
}

void Workspace::borrow(cudaStream_t callers) {
  gpu.select();
  move_to(callers != nullptr ? callers : cudaStreamLegacy);
  is_borrowing = true;
}

void Workspace::give_back() {
  is_borrowing = false;
  if (stream == cudaStreamLegacy) return;  // It lasts, so the event can wait until it is needed.
  has_left = true;
  record(handover);
}

void Workspace::move_to(cudaStream_t next) {
  // A stream that was left may be another by now: a new one at its address, or another thread's.
  if (next == stream && !has_left) return;
  if (!has_left) record(handover);
  check(cudaStreamWaitEvent(next, handover.get()));
  has_left = false;
  if (std::exchange(stream, next) != next) libraries.move_to(next);
}

void Workspace::copy(std::byte* to, const std::byte* from, std::size_t size) const {
  if (size > 0 && to != from) check(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream));
}

void Workspace::record(const Event& event) const { check(cudaEventRecord(event.get(), stream)); }

void Workspace::wait() {
  const auto due = std::exchange(after_wait, {});
  enter();
  if (std::exchange(traffic, 0) < kSleepBytes) {
    check(cudaStreamSynchronize(stream));
  } else {
    record(finished);
    const auto patience = std::chrono::steady_clock::now() + kPollFirst;
    while (cudaEventQuery(finished.get()) == cudaErrorNotReady &&
           std::chrono::steady_clock::now() < patience) {
      std::this_thread::yield();
    }
    cudaGetLastError();  // Or the next library call would report that it was not ready.
    check(cudaEventSynchronize(finished.get()));
  }
  for (const auto& action : due) action();
}

}  // namespace daqpipe::cuda
