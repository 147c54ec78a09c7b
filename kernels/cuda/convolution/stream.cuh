#pragma once

// Reads a stream's history and its fresh samples where they lie, as if they had been joined.

#include "kernels/cuda/convolution/arguments.cuh"
#include "kernels/cuda/passes/threads.cuh"

namespace daqpipe::cuda::convolution {

/// One row. `Input` is the Map (map_code.hpp) that gives the fresh samples, by rows.
template <typename Input>
struct Stream {
  using T = typename Input::Out;

  const Input& input;
  const StreamArguments& a;
  int64 row;

  __device__ __forceinline__ bool is_fresh(int64 first, int64 count) const {
    return first >= a.held && first + count <= a.held + a.length;
  }

  /// x[k] is sample first + k * Step, or 0 outside the row. Fresh promises is_fresh() of them all.
  template <bool Fresh, int64 Step, int Count>
  __device__ __forceinline__ void read(int64 first, T (&x)[Count]) const {
    const int64 column = first - a.held;
    // Once, since an assumption for each sample can take a minute to compile.
    if constexpr (Fresh) __builtin_assume(column >= 0);
#pragma unroll
    for (int k = 0; k < Count; ++k) x[k] = Fresh ? fresh(column + k * Step) : T{};
    if constexpr (Fresh) return;
    const int begin = steps_to<Step, Count>(-column),
              end = steps_to<Step, Count>(a.length - column);
    if (begin < end) {
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        // A branch around each load would make it wait for the one before.
        const int nearest = lesser(greater(k, begin), end - 1);
        const T sample = fresh(column + nearest * Step);
        if (k >= begin && k < end) x[k] = sample;
      }
    }
    if (begin > 0) {
      const T* history = static_cast<const T*>(a.history) + row * a.capacity + first;
      const int oldest = steps_to<Step, Count>(-first);
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        if (k >= oldest && k < begin) x[k] = history[k * Step];
      }
    }
  }

  template <int64 Step, int Count>
  __device__ __forceinline__ void read_any(int64 first, T (&x)[Count]) const {
    if (is_fresh(first, (Count - 1) * Step + 1)) return read<true, Step>(first, x);
    read<false, Step>(first, x);
  }

  __device__ __forceinline__ T fresh(int64 column) const {
    return evaluate(input, input.axes.locate(row, column));
  }

  /// How many of Count samples, Step apart, lie less than `distance` after the first.
  template <int64 Step, int Count>
  static __device__ __forceinline__ int steps_to(int64 distance) {
    const uint64 reach = lesser(greater<int64>(distance, 0), Count * Step) + Step - 1;
    return (Count + 1) * Step >> 32 == 0 ? uint32(reach) / uint32(Step) : reach / Step;
  }
};

/// A block copies kKeepItems samples for each thread from one row. It reads them all
/// before it writes any, so a history that takes only one block can move within itself.
template <int Threads, typename Input>
__device__ __forceinline__ void keep_history(const Input& input, const KeepArguments& a) {
  using T = typename Input::Out;
  constexpr int kSpan = Threads * kKeepItems;
  const uint32 spans = (a.count + kSpan - 1) / kSpan;
  const int64 row = blockIdx.x / spans;
  const int64 first = int64{blockIdx.x % spans} * kSpan + threadIdx.x;
  T x[kKeepItems];
  Stream<Input>{input, a.stream, row}.template read<false, Threads>(a.first + first, x);
  __syncthreads();
  T* to = static_cast<T*>(a.to) + row * a.pitch + first;
#pragma unroll
  for (int k = 0; k < kKeepItems; ++k) {
    if (first + k * Threads < a.count) to[k * Threads] = x[k];
  }
}

/// A thread packs 16 samples of one row. The pitch is a multiple of that.
template <int Threads, typename Packing, typename Input>
__device__ __forceinline__ void join_packed(const Input& input, const KeepArguments& a) {
  const int64 group = int64{blockIdx.x} * Threads + threadIdx.x, in_row = a.pitch / 16;
  if (group >= a.stream.rows * in_row) return;
  typename Input::Out x[16];
  Stream<Input>{input, a.stream, group / in_row}.template read<false, 1>(group % in_row * 16, x);
  Packing::write(x, static_cast<uint16*>(a.to) + group * Packing::kSampleBits);
}

}  // namespace daqpipe::cuda::convolution
