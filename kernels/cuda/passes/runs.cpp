#include <algorithm>

#include "kernels/cuda/passes/event_arguments.cuh"
#include "kernels/cuda/passes/passes.hpp"

namespace daqpipe::cuda {
namespace {

static_assert(+kRunRow == Runs::row && +kRunStart == Runs::start && +kRunEnd == Runs::end &&
              +kRunPeak == Runs::peak && +kRunBefore == Runs::before && +kRunFirst == Runs::first &&
              +kRunFields == Runs::kFields);
static_assert(+kOnLevel == Runs::on && +kOffLevel == Runs::off && +kWasOn == Runs::was_on &&
              +kRunLevels == Runs::kLevels);

class RunsPass final : public GeneratedPass {
 public:
  RunsPass(const Job& job, const Runs& runs)
      : GeneratedPass(job, "scan and compaction"), levels_(runs.levels) {
    generate("runs.cuh", "RunsKernels<Input>",
             {{"summarise_spans"}, {"scan_groups", kRunScanThreads}, {"list_runs"}});
  }

  std::size_t scratch_bytes(Integers integers) const override {
    const RunsArguments a = arrange(integers);
    return (a.group_count + 2 * a.rows * a.spans_in_row) * kStretchBytes;
  }

  void enqueue(const Frame& frame) override {
    RunsArguments a = arrange(frame.integers);
    a.out = reinterpret_cast<double*>(frame.values[op_.output]);
    a.levels = reinterpret_cast<const double*>(frame.values[levels_]);
    a.groups = frame.scratch;
    a.spans = frame.scratch + a.group_count * kStretchBytes;
    launch(0, frame, a.group_count, a);
    launch(1, frame, 1, a);
    launch(2, frame, a.group_count, a);
  }

 private:
  static constexpr std::size_t kStretchBytes = sizeof(Stretch<double>);

  RunsArguments arrange(Integers integers) const {
    const AxisSplit in = split_value(input(), -1, integers);
    // Few samples are spread over more warps, as each takes its pieces one after another.
    constexpr std::int64_t kMostPieces = 8;
    const std::int64_t pieces = in.outer * in.length / kRunPiece / (full_load() / kWarp);
    const std::int64_t span = kRunPiece * std::clamp<std::int64_t>(pieces, 1, kMostPieces);
    const std::int64_t spans = divide_up(in.length, span);
    return {.rows = in.outer,
            .length = in.length,
            .span_length = span,
            .spans_in_row = spans,
            .group_count = divide_up(in.outer * spans, kWarps),
            .room = (count_of(output(), integers) - 1 - in.outer) / Runs::kFields};
  }

  ValueId levels_;
};

}  // namespace

std::unique_ptr<Pass> plan(const Job& job, const Runs& runs) {
  return std::make_unique<RunsPass>(job, runs);
}

}  // namespace daqpipe::cuda
