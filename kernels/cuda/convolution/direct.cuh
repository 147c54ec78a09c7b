#pragma once

// FIR filters as sums of products.
//
// Outputs that lie Up apart use the same taps, on samples that lie Down apart. So each is a sum
// over Down plain filters, or branches, of Depth taps or one fewer, and every kernel gives a thread
// several such outputs. None multiplies by a tap that does not exist, so a NaN reaches only the
// outputs that it should.

#include "kernels/cuda/convolution/stream.cuh"

namespace daqpipe::cuda::convolution {

/// Sums of samples T times real taps. Long ones are added up in two steps, to keep their accuracy.
template <typename T, int Outputs, bool Long>
struct Sums {
  using Parts = Pack<Component<T>, kComponents<T>>;
  Parts recent[Outputs]{}, earlier[Outputs]{};
  int terms = 0;

  __device__ __forceinline__ void add(int q, Component<T> tap, T sample) {
#pragma unroll
    for (int c = 0; c < kComponents<T>; ++c) {
      recent[q].samples[c] += tap * bit_cast<Parts>(sample).samples[c];
    }
  }

  /// Each sum has gained this many terms.
  __device__ __forceinline__ void count(int more) {
    if (!Long || (terms += more) < kMostTerms / 4) return;
    terms = 0;
#pragma unroll
    for (int q = 0; q < Outputs; ++q) {
      earlier[q] = bit_cast<Parts>(total(q));
      recent[q] = {};
    }
  }

  __device__ __forceinline__ T total(int q) const {
    return Long ? plus(bit_cast<T>(earlier[q]), bit_cast<T>(recent[q])) : bit_cast<T>(recent[q]);
  }
};

/// One branch: sum q gains taps[j * Stride] * x[q - j], for each j below Depth whose tap is among
/// the `left` that exist. read(i, samples) gives x[i] and those after it.
template <typename T, int Outputs, int64 Stride, int Depth>
struct Branch {
  static constexpr int kWindows = (Depth + kWindowTaps - 1) / kWindowTaps;
  static constexpr int kTaps = (Depth + kWindows - 1) / kWindows;
  static constexpr int kWhole = (Depth - 1) / kTaps * kTaps;
  static constexpr int kFlight = 8;

  template <typename Totals, typename Read>
  static __device__ __forceinline__ void add(Totals& sums, const Component<T>* taps, int64 left,
                                             Read read) {
#pragma unroll 1
    for (int j = 0; j < kWhole; j += kTaps) slide<kTaps>(sums, taps, j, true, read);
    slide<Depth - kWhole>(sums, taps, kWhole, (Depth - 1) * Stride < left, read);
  }

  template <int Count, typename Totals, typename Read>
  static __device__ __forceinline__ void slide(Totals& sums, const Component<T>* all, int first,
                                               bool has_last, Read read) {
    Component<T> taps[Count];
#pragma unroll
    for (int j = 0; j < Count; ++j) {
      taps[j] = j + 1 < Count || has_last ? load(all + first * Stride + j * Stride) : 0;
    }
    const auto take = [&]<int Flight>(int i) {
      T x[Flight];
      read(i - int64{first}, x);
#pragma unroll
      for (int k = 0; k < Flight; ++k) {
#pragma unroll
        for (int j = 0; j < Count; ++j) {
          const int q = i + k + j;
          if (q >= 0 && q < Outputs && (j + 1 < Count || has_last)) sums.add(q, taps[j], x[k]);
        }
      }
    };
    constexpr int kRest = (Outputs + Count - 2) % kFlight + 1;
#pragma unroll
    for (int i = 1 - Count; i < Outputs - kRest; i += kFlight) take.template operator()<kFlight>(i);
    take.template operator()<kRest>(Outputs - kRest);
    sums.count(Count);
  }
};

/// A tile is Up * Outputs outputs for each thread of a block, which deals their samples out in
/// shared memory, into a stream for each branch. A thread slides a window of registers along each.
/// Outputs is odd, which spreads the threads over the banks.
template <int Up, int Down, int Depth, int Outputs, bool Long, typename Input>
__device__ __forceinline__ void filter_tiles(const Input& input, const FirArguments& a) {
  using T = typename Input::Out;
  constexpr int kWidth = kTileThreads * Outputs, kPitch = tile_pitch(Depth, kWidth);
  constexpr int kLead = Depth * Down, kSamples = kLead + (kWidth + 1) * Down;
  constexpr int kLoads = (kSamples + kTileThreads - 1) / kTileThreads;
  constexpr int kBatches = (kLoads + 15) / 16, kFlight = (kLoads + kBatches - 1) / kBatches;
  const int64 row = blockIdx.x / uint32(a.tiles);
  const int64 tile = blockIdx.x - row * a.tiles;
  T* streams = shared_memory<T>();
  T* results = streams + Down * kPitch;

  const Stream<Input> stream{input, a.stream, row};
  const int64 origin = a.start / Up + tile * kWidth * Down - kLead;
#pragma unroll 1
  for (uint32 first = threadIdx.x; first < kSamples; first += kFlight * kTileThreads) {
    T x[kFlight];
    stream.template read_any<kTileThreads>(origin + first, x);
#pragma unroll
    for (uint32 k = 0; k < kFlight; ++k) {
      const uint32 at = first + k * kTileThreads;
      if (at < kSamples) streams[at % Down * kPitch + at / Down] = x[k];
    }
  }
  __syncthreads();

#pragma unroll 1
  for (int phase = 0; phase < Up; ++phase) {
    const uint32 time = uint32(a.start % Up) + phase * Down;
    Sums<T, Outputs, Long> sums;
#pragma unroll 1
    for (uint32 back = 0; back < Down; ++back) {
      const uint32 tap = time % Up + back * Up;
      if (tap >= a.tap_count) break;
      const uint32 at = kLead + time / Up - back;
      const T* newest = streams + at % Down * kPitch + at / Down + threadIdx.x * Outputs;
      Branch<T, Outputs, Up * Down, Depth>::add(
          sums, static_cast<const Component<T>*>(a.taps) + tap, a.tap_count - tap,
          [&]<int Count>(int i, T(&x)[Count]) {
#pragma unroll
            for (int k = 0; k < Count; ++k) x[k] = newest[i + k];
          });
    }
#pragma unroll
    for (int q = 0; q < Outputs; ++q) {
      results[(threadIdx.x * Outputs + q) * Up + phase] = sums.total(q);
    }
  }
  __syncthreads();

  const int64 first = tile * kWidth * Up;
  const int count = lesser<int64>(kWidth * Up, a.outputs - first);
  T* out = static_cast<T*>(a.out) + row * a.outputs + first;
#pragma unroll Outputs
  for (int at = 0; at < kWidth * Up; at += kTileThreads) {
    if (at + threadIdx.x < count) out[at + threadIdx.x] = results[at + threadIdx.x];
  }
}

/// For a large Down. A tile is Outputs outputs of one phase, and a team of Lanes threads shares its
/// branches. Neighbouring branches read neighbouring samples, so those go straight to registers.
/// A team is part of a warp, or a whole block.
template <int64 Up, int64 Down, int Depth, int Outputs, bool Long, int Lanes, typename Input>
__device__ __forceinline__ void filter_branches(const Input& input, const FirArguments& a) {
  using T = typename Input::Out;
  constexpr int kWarpLanes = Lanes < kWarp ? Lanes : kWarp;
  const int lane = threadIdx.x % Lanes;
  const uint64 team = thread_index() / Lanes;
  const int64 row = team >> 32 == 0 ? uint32(team) / uint32(a.tiles) : team / a.tiles;
  const uint32 tile = team - row * a.tiles;
  const int64 first = int64{tile / uint32(Up)} * Up * Outputs + tile % uint32(Up);
  const uint64 time = a.start + first * Down;
  const int64 newest = time / Up;
  const bool exists = row < a.stream.rows && first < a.outputs;

  const Stream<Input> stream{input, a.stream, row};
  Sums<T, Outputs, Long> sums;
  const auto add_branches = [&]<bool Fresh>() {
#pragma unroll 1
    for (int back = lane; back < Down; back += Lanes) {
      const int64 tap = time % Up + back * Up;
      if (tap >= a.tap_count) break;
      Branch<T, Outputs, Up * Down, Depth>::add(
          sums, static_cast<const Component<T>*>(a.taps) + tap, a.tap_count - tap,
          [&](int64 i, auto& x) {
            stream.template read<Fresh, Down>(newest - back + i * Down, x);
          });
    }
  };
  if (exists && stream.is_fresh(newest + 1 - Depth * Down, (Depth + Outputs - 1) * Down)) {
    add_branches.template operator()<true>();
  } else if (exists) {
    add_branches.template operator()<false>();
  }

  T totals[Outputs];
#pragma unroll
  for (int q = 0; q < Outputs; ++q) totals[q] = sums.total(q);
  const int own = add_across<kWarpLanes, Outputs>(totals);
  if constexpr (Lanes > kWarp) {
    T* of_warps = shared_memory<T>() + lane;
    *of_warps = totals[0];
    __syncthreads();
    if (lane >= kWarp) return;
    for (int at = kWarp; at < Lanes; at += kWarp) totals[0] = plus(totals[0], of_warps[at]);
  }
  T* out = static_cast<T*>(a.out) + row * a.outputs;
#pragma unroll
  for (int i = 0; i < (Outputs + kWarpLanes - 1) / kWarpLanes; ++i) {
    const int64 at = first + (own + i) * Up;
    if (exists && at < a.outputs) out[at] = totals[i];
  }
}

/// For ratios whose branches are too short to slide along; the cache serves the samples. A team of
/// Lanes threads shares the taps of Outputs outputs, Stride apart, and the next team takes the
/// outputs next to those. A tile is Stride teams.
template <int64 Up, int64 Down, int64 Stride, int Outputs, bool Long, int Lanes, typename Input>
__device__ __forceinline__ void filter_outputs(const Input& input, const FirArguments& a) {
  using T = typename Input::Out;
  constexpr int64 kApart = Stride / Up * Down;
  const int64 team = thread_index() / Lanes;
  const int lane = threadIdx.x % Lanes;
  const int64 tile = team / Stride;
  const int64 row = tile / a.tiles;
  const int64 first = (tile - row * a.tiles) * Stride * Outputs + team - tile * Stride;
  if (row >= a.stream.rows || first >= a.outputs) return;
  const int64 time = a.start + first * Down;
  const int64 newest = time / Up;
  const int64 phase = time - newest * Up;
  const int count = int((a.tap_count - phase + Up - 1) / Up);
  const Component<T>* taps = static_cast<const Component<T>*>(a.taps) + phase;

  const Stream<Input> stream{input, a.stream, row};
  Sums<T, Outputs, Long> sums;
  const auto add_taps = [&]<bool Fresh>() {
#pragma unroll 4
    for (int j = lane; j < count; j += Lanes) {
      const Component<T> tap = load(taps + j * Up);
      T x[Outputs];
      stream.template read<Fresh, kApart>(newest - j, x);
#pragma unroll
      for (int q = 0; q < Outputs; ++q) sums.add(q, tap, x[q]);
      sums.count(1);
    }
  };
  if (stream.is_fresh(newest + 1 - count, count + (Outputs - 1) * kApart)) {
    add_taps.template operator()<true>();
  } else {
    add_taps.template operator()<false>();
  }

  T totals[Outputs];
#pragma unroll
  for (int q = 0; q < Outputs; ++q) totals[q] = sums.total(q);
  const int own = add_across<Lanes, Outputs>(totals);
#pragma unroll
  for (int i = 0; i < (Outputs + Lanes - 1) / Lanes; ++i) {
    const int64 at = first + (own + i) * Stride;
    if (at < a.outputs) static_cast<T*>(a.out)[row * a.outputs + at] = totals[i];
  }
}

}  // namespace daqpipe::cuda::convolution
