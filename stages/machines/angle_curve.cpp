#include "stages/machines/angle_curve.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace daqpipe {
namespace {

/// By Savitzky and Golay: on the parabola that best fits the pulses around, up to a missing one.
double smoothed_time(std::span<const Pulse> pulses, std::int64_t index) {
  const std::int64_t room = std::min(index, std::ssize(pulses) - 1 - index);
  if (room == 0) return pulses[index].at;
  const double interval = (pulses[index + 1].at - pulses[index - 1].at) / 2;
  std::int64_t half = std::min<std::int64_t>(AngleCurve::neighbours_at(interval) - 1, room);
  while (pulses[index + half].number - pulses[index - half].number != 2 * half) --half;
  double sum = 0;
  for (std::int64_t j = -half; j <= half; ++j) {
    sum += static_cast<double>(3 * half * (half + 1) - 1 - 5 * j * j) *
           (pulses[index + j].at - pulses[index].at);
  }
  const std::int64_t total = (2 * half + 3) * (2 * half + 1) * (2 * half - 1);
  return pulses[index].at + 3 * sum / static_cast<double>(total);
}

/// The polynomial through up to four points, in Newton's form.
class CubicThrough {
 public:
  CubicThrough(std::span<const double> x, std::span<const double> y) {
    std::ranges::copy(x, x_.begin());
    std::ranges::copy(y, terms_.begin());
    for (std::size_t order = 1; order < x.size(); ++order) {
      for (std::size_t i = x.size() - 1; i >= order; --i)
        terms_[i] = (terms_[i] - terms_[i - 1]) / (x[i] - x[i - order]);
    }
  }

  std::pair<double, double> value_and_slope(double at) const {
    double value = terms_.back(), slope = 0;
    for (std::size_t i = terms_.size() - 1; i-- > 0;) {
      slope = slope * (at - x_[i]) + value;
      value = value * (at - x_[i]) + terms_[i];
    }
    return {value, slope};
  }

 private:
  std::array<double, 4> x_{}, terms_{};
};

}  // namespace

int AngleCurve::neighbours_at(double interval) {
  constexpr double kSmoothedSamples = 48;  // Each way: true changes of speed are slower than that.
  return static_cast<int>(std::min<double>(1 + kSmoothedSamples / interval, kMostNeighbours));
}

AngleCurve::AngleCurve(std::span<const Pulse> pulses) {
  for (std::int64_t i = 0; i < std::ssize(pulses); ++i) {
    // Smoothing moves a pulse by less than a quarter of an interval, so that they stay in order.
    const double at = pulses[i].at;
    const double before = i > 0 ? at - pulses[i - 1].at : 0;
    const double after = i + 1 < std::ssize(pulses) ? pulses[i + 1].at - at : 0;
    times_.push_back(std::clamp(smoothed_time(pulses, i), at - before / 4, at + after / 4));
    angles_.push_back(static_cast<double>(pulses[i].number));
  }
}

AngleCurve AngleCurve::steady_between(double from, double to) const {
  AngleCurve line;
  line.times_ = {place_of(from).at, place_of(to).at};
  line.angles_ = {from, to};
  return line;
}

AngleCurve::Place AngleCurve::place_of(double angle) const {
  Place place;
  place_evenly(angle, 0, {&place, 1});
  return place;
}

void AngleCurve::place_evenly(double angle, double step, std::span<Place> places) const {
  constexpr std::size_t kMostAtOnce = 128;
  const auto angle_of = [&](std::size_t i) { return angle + static_cast<double>(i) * step; };
  const auto within = [&](std::size_t i) {
    return std::clamp(angle_of(i), angles_.front(), angles_.back());
  };
  std::array<double, kMostAtOnce> angles;
  for (std::size_t first = 0, count = 0; first < places.size(); first += count) {
    const std::int64_t next =
        std::min<std::int64_t>(std::ranges::upper_bound(angles_, within(first)) - angles_.begin(),
                               std::ssize(angles_) - 1);
    const std::size_t most = std::min(places.size() - first, kMostAtOnce);
    for (count = 0; count < most && (count == 0 || within(first + count) < angles_[next]); ++count)
      angles[count] = within(first + count);
    place_before(next, {angles.data(), count}, places.subspan(first, count));
    for (std::size_t i = first; i < first + count; ++i) {
      if (angle_of(i) != within(i)) places[i].at += (angle_of(i) - within(i)) / places[i].speed;
    }
  }
}

void AngleCurve::place_before(std::int64_t next, std::span<const double> angles,
                              std::span<Place> places) const {
  constexpr int kMostSteps = 32;
  constexpr double kCloseEnough = 1e-4;  // In samples. The step that is this small is still taken.
  const std::size_t used = std::min<std::size_t>(angles_.size(), 4);
  const std::int64_t first = std::clamp<std::int64_t>(next - 2, 0, angles_.size() - used);
  const CubicThrough cubic({&times_[first], used}, {&angles_[first], used});

  const double from = times_[next - 1], to = times_[next], angle = angles_[next - 1];
  const double mean_speed = (angles_[next] - angle) / (to - from);
  const double slowest = mean_speed / 4, fastest = mean_speed * 4;
  for (std::size_t i = 0; i < places.size(); ++i)
    places[i].at = from + (angles[i] - angle) / mean_speed;
  // By Newton's method. All places take each step together, so that none waits for its last.
  for (int steps = 0; steps < kMostSteps; ++steps) {
    double longest = 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      const auto [value, slope] = cubic.value_and_slope(places[i].at);
      const double speed = std::min(std::max(slope, slowest), fastest);
      const double step = (angles[i] - value) / speed;
      places[i] = {std::min(std::max(places[i].at + step, from), to), speed};
      longest = std::max(longest, std::abs(step));
    }
    if (longest < kCloseEnough) break;
  }
}

}  // namespace daqpipe
