#pragma once

// What the kernels in this folder share.

#include "kernels/cuda/map/access.cuh"
#include "kernels/cuda/passes/arguments.cuh"

namespace daqpipe::cuda {

inline constexpr unsigned kAllLanes = 0xffffffff;

__device__ __forceinline__ int64 thread_index() {
  return int64(blockIdx.x) * blockDim.x + threadIdx.x;
}
__device__ __forceinline__ int lane_index() { return threadIdx.x % kWarp; }

template <typename T>
__device__ __forceinline__ T lesser(T a, T b) {
  return b < a ? b : a;
}
template <typename T>
__device__ __forceinline__ T greater(T a, T b) {
  return b < a ? a : b;
}

/// The value of the lane whose index differs from this one's by `mask`.
template <typename T>
__device__ __forceinline__ T shuffle_xor(T value, int mask) {
  auto words = bit_cast<Pack<uint32, sizeof(T) / 4>>(value);
#pragma unroll
  for (uint32& word : words.samples) word = __shfl_xor_sync(kAllLanes, word, mask);
  return bit_cast<T>(words);
}

template <typename T>
struct ComponentOf {
  using Type = T;
};
template <typename T>
struct ComponentOf<Complex<T>> {
  using Type = T;
};
template <typename T>
using Component = typename ComponentOf<T>::Type;
template <typename T>
inline constexpr int kComponents = sizeof(T) / sizeof(Component<T>);

template <typename T>
__device__ __forceinline__ T plus(T a, T b) {
  if constexpr (kComponents<T> == 1) {
    return a + b;
  } else {
    return {a.re + b.re, a.im + b.im};
  }
}

/// Adds up each of Count sums over Lanes lanes, which share the work: at each step a lane hands on
/// half of its sums. Gives the index of the first that this lane is left with, in x[0] and after.
template <int Lanes, int Count, typename T>
__device__ __forceinline__ int add_across(T* x) {
  if constexpr (Lanes == 1) {
    return 0;
  } else {
    constexpr int kHalf = Count / 2;
    const bool upper = threadIdx.x & Lanes / 2;
#pragma unroll
    for (int i = 0; i < (Count + 1) / 2; ++i) {
      const T low = x[i], high = x[i + kHalf];  // A choice of addresses would put x in memory.
      x[i] = plus(upper ? high : low, shuffle_xor(upper ? low : high, Lanes / 2));
    }
    return (upper ? kHalf : 0) + add_across<Lanes / 2, (Count + 1) / 2>(x);
  }
}

/// For a whole warp: the last number among get(begin) ... get(end - 1), or NaN.
template <typename Get>
__device__ auto last_number(int64 begin, int64 end, Get get) {
  using T = decltype(get(begin));
  for (; end > begin; end -= kWarp) {
    const int64 at = end - 1 - lane_index();
    const T sample = at >= begin ? get(at) : not_a_number<T>();
    const uint32 numbers = __ballot_sync(kAllLanes, sample == sample);
    if (numbers != 0) return __shfl_sync(kAllLanes, sample, __ffs(numbers) - 1);
  }
  return not_a_number<T>();
}

/// For a whole warp: the sample of the last lane, up to this one, whose bit is set in `usable`, or
/// else `held`. That then becomes what the last lane got.
template <typename T>
__device__ __forceinline__ T fill_lanes(T sample, uint32 usable, T& held) {
  const uint32 so_far = usable & (kAllLanes >> (31 - lane_index()));
  const T latest = __shfl_sync(kAllLanes, sample, 31 - __clz(so_far | 1));
  const T filled = so_far != 0 ? latest : held;
  held = __shfl_sync(kAllLanes, filled, kWarp - 1);
  return filled;
}

/// Calls visit(sample, flat index) for the outputs of `map` in [begin, end), out of `total`.
/// `lanes` threads share the range in aligned runs, and each has several loads in flight.
template <typename Map, typename Visit>
__device__ __forceinline__ void for_each_sample(const Map& map, int64 begin, int64 end, int64 total,
                                                int lane, int lanes, Visit visit) {
  constexpr int kRun = 16 / sizeof(typename Map::Out);
  constexpr int kFlight = 4;
  const auto some = [&](int64 first) {
    if (first + kRun <= total) {
      typename Map::Out samples[kRun];
      map.run(map.axes.locate(first), samples);
#pragma unroll
      for (int k = 0; k < kRun; ++k) {
        if (first + k >= begin && first + k < end) visit(samples[k], first + k);
      }
    } else {
#pragma unroll 1
      for (int64 at = greater(first, begin); at < end; ++at) visit(evaluate(map, at), at);
    }
  };
  const int step = lanes * kRun;
  int64 first = begin / kRun * kRun + lane * kRun;
#pragma unroll 1
  while (first < end) {
    if (first < begin || first + (kFlight - 1) * step + kRun > end) {
      some(first);
      first += step;
      continue;
    }
    typename Map::Out samples[kFlight][kRun];
#pragma unroll
    for (int i = 0; i < kFlight; ++i) map.run(map.axes.locate(first + i * step), samples[i]);
#pragma unroll
    for (int i = 0; i < kFlight; ++i, first += step) {
#pragma unroll
      for (int k = 0; k < kRun; ++k) visit(samples[i][k], first + k);
    }
  }
}

/// Calls put(i, get(i)) for i = first, first + step, ... below `end`, with several gets in flight.
/// `get` must not branch, and may be called again for an i that it has had.
template <int Flight, typename Index, typename Get, typename Put>
__device__ __forceinline__ void gather(Index first, Index end, int step, Get get, Put put) {
#pragma unroll 1
  for (; first < end; first += Flight * step) {
    decltype(get(first)) values[Flight];
#pragma unroll
    for (int k = 0; k < Flight; ++k) {
      values[k] = get(first + k * step < end ? first + k * step : first);
    }
#pragma unroll
    for (int k = 0; k < Flight; ++k) {
      if (first + k * step < end) put(first + k * step, values[k]);
    }
  }
}

/// Like gather, for a `put` that is too long to predicate: the compiler would move each get into
/// its put's branch, so whole batches go without the test.
template <int Flight, typename Get, typename Put>
__device__ __forceinline__ void gather_batches(int64 first, int64 end, int step, Get get, Put put) {
#pragma unroll 1
  for (; first + (Flight - 1) * step < end; first += Flight * step) {
    decltype(get(first)) values[Flight];
#pragma unroll
    for (int k = 0; k < Flight; ++k) values[k] = get(first + k * step);
#pragma unroll
    for (int k = 0; k < Flight; ++k) put(first + k * step, values[k]);
  }
  if constexpr (Flight > 1) gather_batches<Flight / 2>(first, end, step, get, put);
}

}  // namespace daqpipe::cuda
