#include "stages/machines/turn_blocks.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

#include "stages/lowering/detection.hpp"
#include "stages/machines/angle_curve.hpp"

namespace daqpipe {
namespace {

/// A steady train with an edge this near an end of the stream is taken to reach that end.
constexpr double kTurnsToAnEnd = 1.5;

/// A block whose pulses are known.
struct PlacedBlock {
  AngleCurve curve;
  double angle = 0;                       ///< Of its first point.
  std::vector<AngleCurve::Place> points;  ///< With the speed in points a sample.
  double duration = 0;                    ///< In samples.
  std::int64_t first = 0, end = 0;        ///< Of the samples that it reads.
  std::int64_t due = 0;                   ///< It is selected once the stream is this long.
};

class BlockSelector : public Selector {
 public:
  explicit BlockSelector(TurnBlocks blocks)
      : blocks_(std::move(blocks)),
        follower_(blocks_.pulses),
        span_(blocks_.pulses_per_turn * static_cast<double>(blocks_.turns)),
        step_(span_ / static_cast<double>(blocks_.points)) {}

  void select(const Findings& found, Selection& selection) override {
    for (const TrainStep& step : follower_.follow(found, selection)) {
      if (step.pulse && step.pulse->at >= step.began + blocks_.settling)
        add_pulse(*step.pulse, step.began);
      while (block_is_known(!step.pulse)) cut_block(step.known, selection);
      if (step.pulse) continue;
      while (found.last && step.known >= found.end && block_fits_before(found.end))
        cut_block(step.known, selection);
      if (blocks_cut_ == 0) blocks_.too_few_turns.add_to(selection);
      pulses_.clear();
      blocks_cut_ = 0;
    }
    for (; !waiting_.empty() && (found.last || waiting_.front().due <= found.end);
         waiting_.pop_front()) {
      give(waiting_.front(), found, selection);
    }
  }

 private:
  void add_pulse(const Pulse& pulse, double train_began) {
    if (pulses_.empty()) origin_ = static_cast<double>(pulse.number);
    pulses_.push_back(pulse);
    if (!blocks_.even_in_time || blocks_cut_ > 0 || pulses_.size() != 2) return;
    if (train_began < kTurnsToAnEnd * latest_turn())
      origin_ += turns_reached() - pulses_.front().at / latest_turn();
  }

  /// In samples.
  double latest_turn() const {
    const Pulse &before = pulses_.end()[-2], &last = pulses_.back();
    return (last.at - before.at) / static_cast<double>(last.number - before.number);
  }

  /// How far beyond its ends a block reads, and a little more.
  double turns_reached() const { return (kPointReach + 1) * std::max(step_, 1 / latest_turn()); }

  /// Whether a steady train that lasts to the stream's `end` fills the next block by then.
  bool block_fits_before(std::int64_t end) const {
    if (!blocks_.even_in_time || pulses_.size() < 2) return false;
    const double turns_left = (static_cast<double>(end) - pulses_.back().at) / latest_turn();
    const double end_angle = static_cast<double>(pulses_.back().number) + turns_left;
    return turns_left < kTurnsToAnEnd && next_angle() + span_ + turns_reached() < end_angle;
  }

  /// Of the mean speed in the block, or in as much of it as lies between pulses, but at least a
  /// turn.
  AngleCurve steady_curve(const PlacedBlock& block) const {
    const auto first = static_cast<double>(pulses_.front().number);
    const auto last = static_cast<double>(pulses_.back().number);
    return block.curve.steady_between(std::clamp(block.angle, first, last - 1),
                                      std::clamp(block.angle + span_, first + 1, last));
  }

  double next_angle() const { return origin_ + static_cast<double>(blocks_cut_) * span_; }

  bool block_is_known(bool train_has_ended) const {
    const std::int64_t count = std::ssize(pulses_);
    if (count < 2) return false;
    const double interval = pulses_[count - 1].at - pulses_[count - 2].at;
    const std::int64_t last =
        count - 1 - (train_has_ended ? 0 : AngleCurve::neighbours_at(interval));
    constexpr double kRounding = 1e-6;
    return last > 0 && static_cast<double>(pulses_[last].number) > next_angle() + span_ - kRounding;
  }

  void cut_block(std::int64_t known, Selection& selection) {
    PlacedBlock block{AngleCurve(pulses_), next_angle()};
    if (blocks_.even_in_time) block.curve = steady_curve(block);
    ++blocks_cut_;
    const auto next = std::ranges::upper_bound(pulses_, next_angle(), {}, [](const Pulse& pulse) {
      return static_cast<double>(pulse.number);
    });
    const std::int64_t spent = next - pulses_.begin() - 1 - AngleCurve::kMostNeighbours;
    pulses_.erase(pulses_.begin(), pulses_.begin() + std::max<std::int64_t>(spent, 0));

    if (duration_of(block) < blocks_.shortest_turn * static_cast<double>(blocks_.turns)) {
      blocks_.too_fast.add_to(selection);
      return;
    }
    place_points(block);
    // A block that would read past an end of the stream moves in a little. It stays whole turns.
    while (block.first < 0) move_block(block, -block.first, block.points.front().speed);
    block.due = std::max({known, block.end, latest_due_});
    if (block.due - block.first > blocks_.history) {
      blocks_.too_slow.add_to(selection);
      return;
    }
    latest_due_ = block.due;
    waiting_.push_back(std::move(block));
  }

  double duration_of(const PlacedBlock& block) const {
    return block.curve.place_of(block.angle + span_).at - block.curve.place_of(block.angle).at;
  }

  void place_points(PlacedBlock& block) const {
    double first = std::numeric_limits<double>::infinity(), last = -first;
    block.points.resize(blocks_.points);
    block.curve.place_evenly(block.angle, step_, block.points);
    for (AngleCurve::Place& point : block.points) {
      point.speed /= step_;
      const double reach = kPointReach / std::min(point.speed, 1.0);
      first = std::min(first, point.at - reach);
      last = std::max(last, point.at + reach);
    }
    block.first = static_cast<std::int64_t>(std::floor(first));
    block.end = static_cast<std::int64_t>(std::ceil(last)) + 1;
    block.duration = duration_of(block);
  }

  /// By at least `samples` either way, where there are `density` points a sample.
  void move_block(PlacedBlock& block, std::int64_t samples, double density) const {
    const double points = static_cast<double>(samples) * density;
    block.angle += std::copysign(std::ceil(std::abs(points)), points) * step_;
    place_points(block);
  }

  void give(PlacedBlock& block, const Findings& found, Selection& selection) const {
    while (block.end > found.end && block.first >= 0)
      move_block(block, found.end - block.end, block.points.back().speed);
    if (block.first < std::max<std::int64_t>(std::min(block.due, found.end) - blocks_.history, 0)) {
      (block.first < 0 ? blocks_.too_few_turns : blocks_.too_slow).add_to(selection);
      return;
    }
    double densest = 0;
    for (const AngleCurve::Place& point : block.points) {
      selection.places.push_back(point.at - static_cast<double>(found.first));
      selection.places.push_back(point.speed);
      densest = std::max(densest, point.speed);
    }
    const double nyquist_bin = static_cast<double>(blocks_.points) / (2 * densest);
    if (static_cast<double>(blocks_.top_bin) + kNyquistMarginBins > nyquist_bin)
      blocks_.past_nyquist.add_to(selection);
    const double seconds = block.duration / blocks_.pulses.rate;
    selection.frames.push_back(
        {.start = block_from(found.time_of(block.points.front().at), seconds),
         .tag = static_cast<double>(blocks_.turns) / (seconds / 60)});
  }

  TurnBlocks blocks_;
  PulseFollower follower_;
  double span_, step_;  ///< The angles of a block, and from point to point.

  // Of the present train.
  std::vector<Pulse> pulses_;  ///< From a few before the next block.
  double origin_ = 0;          ///< The angle at which its first block starts.
  std::int64_t blocks_cut_ = 0;

  std::deque<PlacedBlock> waiting_;  ///< For their last samples.
  std::int64_t latest_due_ = 0;
};

}  // namespace

std::unique_ptr<Selector> make_block_selector(TurnBlocks blocks) {
  return std::make_unique<BlockSelector>(std::move(blocks));
}

}  // namespace daqpipe
