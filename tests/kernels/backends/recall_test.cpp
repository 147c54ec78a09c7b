// Recall, against loops over the whole stream.

#include <algorithm>
#include <cmath>

#include "tests/kernels/backends/rig.hpp"

namespace daqpipe {
namespace {

// The variables are the input's length, the number of places, and the samples seen.
constexpr VariableId kPlaceCount = 1, kSeenCount = 2;

Recall recall_of(Rig& r, const Shape& places, Index capacity) {
  const Value stream = r.program().values[0];
  return {.places = r.input(DType::float64, places, kPlaceCount),
          .capacity = capacity,
          .seen = kSeenCount,
          .state = r.state(stream.shape[0] * capacity * size_of(stream.dtype))};
}

TEST_P(Backend, RecallCopiesFromTheLaunchAndFromBeforeIt) {
  using enum DType;
  constexpr Index kRows = 3;
  for (const auto& [dtype, length, capacity] : {std::tuple{int8, 1, 7},
                                                {int16, 37, 100},
                                                {float32, 5000, 6001},
                                                {complex64, 10, 0},
                                                {complex128, 300, 299}}) {
    Rig r = rig(dtype, {kRows, kFree});
    const Recall recall = recall_of(r, {kFree, 1}, capacity);
    r.output(r.add(recall, r.head(), dtype, {kFree, kRows, length}, kPlaceCount));
    const Array signal = random_array(dtype, {kRows, 30000}, -100, 100);
    Index seen = 0;
    for (const Index count : {0, 5, 250, 0, 1, 12000, 90, 0, 4000, 3, 3000, 17}) {
      const Index oldest = -std::min<Index>(seen, capacity), newest = count - length;
      Numbers places, expected;
      if (oldest <= newest && count != 4000) {
        places = {static_cast<double>(newest), static_cast<double>(oldest),
                  static_cast<double>(random_integer(oldest, newest))};
      }
      for (const double place : places) {
        const Numbers part = numbers_of(part_of(signal, 1, seen + std::llround(place), length));
        expected.insert(expected.end(), part.begin(), part.end());
      }
      r.bring({array_of(float64, {std::ssize(places), 1}, places)});
      const Array in = part_of(signal, 1, seen, count);
      EXPECT_TRUE(is_equal(r.run(in, {count, std::ssize(places), seen})[0], expected))
          << length << " samples after " << seen;
      seen += count;
    }
  }
}

/// Gives the Recall op's sums over a stream, with a pulse of a few lobes.
class Interpolation {
 public:
  static constexpr double kReach = 4;

  Interpolation(Rig rig, Index length, Index capacity) : rig_(std::move(rig)), length_(length) {
    const Value stream = rig_.program().values[0];
    for (int i = 0; i <= 200; ++i) pulse_.push_back(std::cos(0.03 * i) * (1 - i / 200.0));
    const Array pulse = array_of(stream.dtype, {std::ssize(pulse_)}, pulse_);
    pulse_ = numbers_of(pulse);
    Recall recall = recall_of(rig_, {kFree, length, 2}, capacity);
    recall.pulse = rig_.constant(pulse);
    recall.reach = kReach;
    rig_.output(
        rig_.add(recall, rig_.head(), stream.dtype, {kFree, stream.shape[0], length}, kPlaceCount));
  }

  /// Sends the signal's next `count` samples.
  testing::AssertionResult agrees(const Array& signal, Index count, const Numbers& places) {
    const Numbers x = numbers_of(signal);
    const Index frames = std::ssize(places) / (2 * length_);
    Numbers expected;
    for (Index frame = 0; frame < frames; ++frame) {
      for (Index row = 0; row < signal.shape[0]; ++row) {
        for (Index m = frame * length_; m < (frame + 1) * length_; ++m)
          expected.push_back(
              sum(&x[row * signal.shape[1] + seen_], places[2 * m], places[2 * m + 1]));
      }
    }
    rig_.bring({array_of(DType::float64, {frames, length_, 2}, places)});
    const Array result = rig_.run(part_of(signal, 1, seen_, count), {count, frames, seen_})[0];
    seen_ += count;
    return is_close(result, expected);
  }

 private:
  double sum(const double* in, double p, double b) const {
    double total = 0;
    for (Index j = std::llround(p - kReach / b) - 1; static_cast<double>(j) < p + kReach / b; ++j) {
      const double at = b * std::abs(static_cast<double>(j) - p) * 200 / kReach;
      const auto below = static_cast<Index>(at);
      if (below < 200)
        total += b * std::lerp(pulse_[below], pulse_[below + 1], at - std::floor(at)) * in[j];
    }
    return total;
  }

  Rig rig_;
  Index length_, seen_ = 0;
  Numbers pulse_;
};

/// Positions from `first` towards `last`, while the bandwidth goes from `from` towards `to`.
Numbers sweep_of(Index count, double first, double last, double from, double to) {
  Numbers places;
  for (Index i = 0; i < count; ++i) {
    const double part = static_cast<double>(i) / static_cast<double>(count);
    places.insert(places.end(), {std::lerp(first, last, part), std::lerp(from, to, part)});
  }
  return places;
}

TEST_P(Backend, RecallInterpolatesAcrossLaunches) {
  for (const auto& [dtype, rows, length] : {std::tuple{DType::float32, 21, 67},
                                            {DType::float32, 1, 1100},
                                            {DType::float64, 5, 130},
                                            {DType::float32, 131, 9}}) {
    Interpolation r(rig(dtype, {rows, kFree}), length, 1000);
    const Array signal = random_array(dtype, {rows, 14000});
    EXPECT_TRUE(r.agrees(signal, 700, {}));
    EXPECT_TRUE(r.agrees(signal, 900, sweep_of(2 * length, -600.3, 890.1, 0.1, 1)));
    EXPECT_TRUE(r.agrees(signal, 0, sweep_of(length, -996, -5, 1, 1)));
    EXPECT_TRUE(r.agrees(signal, 12000, sweep_of(length, 11700.5, -700.7, 0.02, 0.05)));
  }
}

TEST_P(Backend, RecallInterpolatesWithAPulseOfAnyWidth) {
  Interpolation r(rig(DType::float32, {5, kFree}), 3, 0);
  EXPECT_TRUE(r.agrees(random_array(DType::float32, {5, 21000}), 21000,
                       {10.5, 1, 10400.25, 0.0004, 9000, 0.3}));
}

TEST_P(Backend, RecallSpreadsANanOnlyAsFarAsItsPulse) {
  Interpolation r(rig(DType::float32, {5, kFree}), 90, 0);
  Numbers x = numbers_of(random_array(DType::float32, {5, 200}));
  x[100] = x[4 * 200 + 70] = kNan;
  EXPECT_TRUE(
      r.agrees(array_of(DType::float32, {5, 200}, x), 200, sweep_of(90, 50, 140, 0.5, 0.5)));
}

}  // namespace
}  // namespace daqpipe
