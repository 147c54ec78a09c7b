#pragma once

// The Recall op. One kernel reads the places, and a second then overwrites the ring.

#include "kernels/cuda/passes/carry.cuh"
#include "kernels/cuda/passes/event_arguments.cuh"

namespace daqpipe::cuda {

/// Both kernels copy as those of Carry do.
template <typename Input>
struct RecallKernels {
  using Arguments = RecallArguments;
  using T = typename Input::Out;

  /// Where a row's sample `at` of the input is remembered; `at` is from -capacity to -1.
  static __device__ __forceinline__ const T* remembered(const Arguments& a, int64 row, int64 at) {
    const int64 slot = a.first_slot + at;
    return static_cast<const T*>(a.ring) + row * a.capacity + (slot < 0 ? slot + a.capacity : slot);
  }

  static __device__ void read_places(const Input& input, const Arguments& a) {
    CarryKernels<Input>::copy(
        blockIdx.x, a.frames * a.rows, a.width,
        [&](int64 line, int64 column) {
          const int64 frame = line / a.rows, row = line - frame * a.rows;
          const int64 at = int64(a.places[frame]) + column;
          if (at < -a.capacity || at >= a.length) return T{};
          return at < 0 ? *remembered(a, row, at) : evaluate(input, row * a.length + at);
        },
        [&](int64 line, int64 column) { return static_cast<T*>(a.out) + line * a.width + column; });
  }

  static __device__ void remember(const Input& input, const Arguments& a) {
    const int64 kept = lesser(a.length, a.capacity), first = a.length - kept;
    const int64 first_slot = (a.first_slot + first) % a.capacity;
    CarryKernels<Input>::copy(
        blockIdx.x, a.rows, kept,
        [&](int64 row, int64 column) { return evaluate(input, row * a.length + first + column); },
        [&](int64 row, int64 column) {
          const int64 slot = first_slot + column;
          return static_cast<T*>(a.ring) + row * a.capacity +
                 (slot < a.capacity ? slot : slot - a.capacity);
        });
  }
};

/// A block makes kRecallTile consecutive results, which read nearly the same samples. Each of its
/// Warps takes Rows rows, with its lanes along the samples. So a weight serves all of the block's
/// rows, and a sample all of its results.
template <typename Input, int Rows, int Warps>
struct InterpolationKernels : RecallKernels<Input> {
  using Arguments = RecallArguments;
  using T = typename Input::Out;
  using Sums = T[Rows][kRecallTile];

  static constexpr int kChunk = Warps * kWarp;  ///< The samples whose weights are held at once.

  /// The pulse of one result.
  struct Reach {
    int64 first, end;
    /// Distances count from a sample near the middle, so that rounding is least where weights are
    /// most.
    int64 middle;
    T rest, scale, bandwidth;

    __device__ __forceinline__ T weight_of(const Arguments& a, int64 at) const {
      const T* pulse = static_cast<const T*>(a.pulse);
      const T index = fabs(T(at - middle) - rest) * scale;
      const int below = int(fmin(index, T(a.pulse_size - 2)));
      const T low = load(pulse + below), high = load(pulse + below + 1);
      const T gain = either((at >= first) & (at < end), bandwidth, T(0));
      return gain * (low + (index - T(below)) * (high - low));
    }
  };

  static __device__ Reach reach_of(const Arguments& a, const double* place) {
    const double position = place[0], bandwidth = place[1], half = a.reach / bandwidth;
    const double first = greater(floor(position - half) + 1, double(-a.capacity));
    const double end = lesser(ceil(position + half), double(a.length));
    if (!(bandwidth > 0 && first < end)) return {a.length, -a.capacity, 0, 0, 0, 0};
    const auto middle = int64(position);
    return {int64(first),
            int64(end),
            middle,
            T(position - double(middle)),
            T(bandwidth * double(a.pulse_size - 1) / a.reach),
            T(bandwidth)};
  }

  static __device__ __forceinline__ void fetch_column(const Input& input, const Arguments& a,
                                                      int64 row, int64 at, T (&samples)[Rows]) {
    if (at < 0) {
      const T* kept = RecallKernels<Input>::remembered(a, row, at);
#pragma unroll
      for (int r = 0; r < Rows; ++r) samples[r] = kept[r * a.capacity];
    } else {
#pragma unroll
      for (int r = 0; r < Rows; ++r) samples[r] = evaluate(input, (row + r) * a.length + at);
    }
  }

  /// `weights` are those of the samples from `first` on.
  static __device__ __forceinline__ void add_chunk(const Input& input, const Arguments& a,
                                                   const T (&weights)[kRecallTile][kChunk],
                                                   int64 row, int64 first, int count, Sums& sums) {
    int i = lane_index();
    T next[Rows];
    if (i < count) fetch_column(input, a, row, first + i, next);
#pragma unroll 1
    for (; i < count; i += kWarp) {
      T samples[Rows];
#pragma unroll
      for (int r = 0; r < Rows; ++r) samples[r] = next[r];
      if (i + kWarp < count) fetch_column(input, a, row, first + i + kWarp, next);
#pragma unroll
      for (int m = 0; m < kRecallTile; ++m) {
        const T weight = weights[m][i];
        if (weight == 0) continue;  // So that a NaN goes no further than the pulse.
#pragma unroll
        for (int r = 0; r < Rows; ++r) sums[r][m] += weight * samples[r];
      }
    }
  }

  static __device__ void read_places(const Input& input, const Arguments& a) {
    __shared__ Reach reaches[kRecallTile];
    __shared__ T weights[kRecallTile][kChunk];
    const int64 frame = blockIdx.x / a.tiles / a.row_groups;
    const int64 column = blockIdx.x % a.tiles * kRecallTile;
    // A warp's rows may overlap those of the one before it, and it leaves those rows to that.
    const int64 own_row =
        (blockIdx.x / a.tiles % a.row_groups * Warps + threadIdx.x / kWarp) * Rows;
    const int64 row = lesser<int64>(own_row, a.rows - Rows);
    if (threadIdx.x < kRecallTile) {
      const int64 place = frame * a.width + lesser<int64>(column + threadIdx.x, a.width - 1);
      reaches[threadIdx.x] = reach_of(a, a.places + 2 * place);
    }
    __syncthreads();
    int64 first = a.length, end = -a.capacity;
#pragma unroll
    for (const Reach& reach : reaches) {
      first = lesser(first, reach.first);
      end = greater(end, reach.end);
    }

    Sums sums = {};
#pragma unroll 1
    for (; first < end; first += kChunk) {
      const int count = int(lesser<int64>(kChunk, end - first));
      if (int(threadIdx.x) < count) {
#pragma unroll 4
        for (int m = 0; m < kRecallTile; ++m)
          weights[m][threadIdx.x] = reaches[m].weight_of(a, first + threadIdx.x);
      }
      __syncthreads();
      add_chunk(input, a, weights, row, first, count, sums);
      __syncthreads();
    }

    constexpr int kLanes = kWarp / kRecallTile;
    const int64 own = column + lane_index() / kLanes;
    T* out = static_cast<T*>(a.out) + (frame * a.rows + row) * a.width + own;
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      add_across<kWarp, kRecallTile>(sums[r]);
      if (own < a.width && lane_index() % kLanes == 0 && row + r >= own_row)
        out[r * a.width] = sums[r][0];
    }
  }
};

}  // namespace daqpipe::cuda
