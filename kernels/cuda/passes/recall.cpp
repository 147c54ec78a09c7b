#include <fmt/core.h>

#include <algorithm>

#include "kernels/cuda/passes/event_arguments.cuh"
#include "kernels/cuda/passes/passes.hpp"

namespace daqpipe::cuda {
namespace {

class RecallPass final : public GeneratedPass {
 public:
  RecallPass(const Job& job, const Recall& recall)
      : GeneratedPass(job, recall.pulse < 0 ? "recall kernel" : "interpolating recall kernel"),
        recall_(recall),
        rows_(count_of(Shape(input().shape.begin(), input().shape.end() - 1))),
        row_groups_(std::max<std::int64_t>(divide_up(rows_, kMostWarpRows * kWarps), 1)) {
    if (recall.pulse < 0) {
      generate("recall.cuh", "RecallKernels<Input>", {{"read_places"}, {"remember"}});
      return;
    }
    const std::int64_t block_rows = std::max<std::int64_t>(divide_up(rows_, row_groups_), 1);
    const auto warps = static_cast<int>(divide_up(block_rows, kMostWarpRows));
    generate(
        "recall.cuh",
        fmt::format("InterpolationKernels<Input, {}, {}>", divide_up(block_rows, warps), warps),
        {{"read_places", warps * kWarp}, {"remember"}});
  }

  void enqueue(const Frame& frame) override {
    const std::int64_t capacity = recall_.capacity;
    RecallArguments a{.out = frame.values[op_.output],
                      .ring = frame.states[recall_.state].data,
                      .places = reinterpret_cast<const double*>(frame.values[recall_.places]),
                      .frames = extent_of(program_.values[recall_.places], 0, frame.integers),
                      .rows = rows_,
                      .width = output().shape.back(),
                      .length = split_value(input(), -1, frame.integers).length,
                      .capacity = capacity,
                      .first_slot = capacity > 0 ? frame.integers[recall_.seen] % capacity : 0};
    std::int64_t blocks = copying_blocks(count_of(output(), frame.integers));
    if (recall_.pulse >= 0 && blocks > 0) {
      a.pulse = frame.values[recall_.pulse];
      a.pulse_size = count_of(program_.values[recall_.pulse], frame.integers);
      a.reach = recall_.reach;
      a.row_groups = row_groups_;
      a.tiles = divide_up(a.width, kRecallTile);
      blocks = a.frames * a.row_groups * a.tiles;
    }
    launch(0, frame, blocks, a);
    launch(1, frame, copying_blocks(rows_ * std::min(a.length, a.capacity)), a);
  }

 private:
  /// A thread keeps a sum for each result of a tile in each of its rows.
  static constexpr std::int64_t kMostWarpRows = 8;

  static std::int64_t copying_blocks(std::int64_t samples) {
    return divide_up(samples, kThreads * kCarryItems);
  }

  const Recall& recall_;
  std::int64_t rows_, row_groups_;
};

}  // namespace

std::unique_ptr<Pass> plan(const Job& job, const Recall& recall) {
  return std::make_unique<RecallPass>(job, recall);
}

}  // namespace daqpipe::cuda
