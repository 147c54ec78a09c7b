// Runs, against a loop over the samples.

#include <algorithm>
#include <cmath>

#include "tests/kernels/backends/rig.hpp"

namespace daqpipe {
namespace {

/// The whole output of Runs, with room for every run.
Numbers listed_runs(const Array& signal, const Numbers& levels) {
  const Numbers x = numbers_of(signal);
  const Index rows = signal.shape[0], length = signal.shape[1];
  Numbers lasts, list;
  for (Index row = 0; row < rows; ++row) {
    const Numbers own(levels.begin() + 3 * row, levels.begin() + 3 * row + 3);
    const Numbers level = numbers_of(array_of(signal.dtype, {3}, own));
    const double* in = x.data() + row * length;
    const auto begin = [&](Index start, double before, double first) {
      list.insert(list.end(), {static_cast<double>(row), static_cast<double>(start),
                               static_cast<double>(length), -kInf, before, first});
    };
    bool on = level[Runs::was_on] != 0;
    if (on) begin(-1, kNan, kNan);
    for (Index i = 0; i < length; ++i) {
      if (!on && in[i] >= level[Runs::on]) {
        on = true;
        begin(i, i > 0 ? in[i - 1] : kNan, in[i]);
      }
      if (!on) continue;
      double* run = &list[list.size() - Runs::kFields];
      on = !(in[i] < level[Runs::off]);
      if (!on) run[Runs::end] = static_cast<double>(i);
      if (on && (std::isnan(in[i]) || in[i] > run[Runs::peak])) run[Runs::peak] = in[i];
    }
    lasts.push_back(in[length - 1]);
  }
  Numbers all{static_cast<double>(list.size()) / double{Runs::kFields}};
  all.insert(all.end(), lasts.begin(), lasts.end());
  all.insert(all.end(), list.begin(), list.end());
  return all;
}

/// Stretches of up to `longest` samples below, between and above the levels 0.3 and 0.7.
Array stretches(DType dtype, Index rows, Index length, Index longest) {
  Numbers x = numbers_of(random_array(dtype, {rows, length}, 0, 0.25));
  for (Index at = 0; at < std::ssize(x);) {
    const double floor = 0.375 * static_cast<double>(random_integer(0, 2));
    const Index first = at, end = std::min(at + random_integer(1, longest), std::ssize(x));
    for (; at < end; ++at) x[at] += floor;
    if (random_integer(0, 9) == 0) x[random_integer(first, end - 1)] = kNan;
  }
  return array_of(dtype, {rows, length}, x);
}

Numbers mixed_levels(Index rows) {
  Numbers levels;
  for (Index row = 0; row < rows; ++row)
    levels.insert(levels.end(), {0.7, row % 3 == 2 ? 0.7 : 0.3, static_cast<double>(row % 2)});
  return levels;
}

class RunsRig {
 public:
  RunsRig(Rig rig, bool with_head) : rig_(std::move(rig)) {
    const Index rows = rig_.program().values[0].shape[0];
    const Runs runs{rig_.input(DType::float64, {rows, Runs::kLevels})};
    rig_.output(rig_.add(runs, with_head ? rig_.head() : 0, DType::float64, {kFree}, 1));
  }

  /// The list has `spare` more places than there are runs; or fewer, if that is negative.
  testing::AssertionResult agrees(const Array& signal, const Numbers& levels, Index spare = 2) {
    const Index rows = signal.shape[0];
    Numbers expected = listed_runs(signal, levels);
    const Index size = std::max(1 + rows, std::ssize(expected) + spare * Runs::kFields);
    expected.resize(std::min(size, std::ssize(expected)));
    rig_.bring({array_of(DType::float64, {rows, Runs::kLevels}, levels)});
    const Array list = rig_.run(signal, {signal.shape[1], size})[0];
    return is_equal(part_of(list, 0, 0, std::ssize(expected)), expected);
  }

 private:
  Rig rig_;
};

TEST_P(Backend, RunsAreListedForRowsOfAnyLength) {
  for (const DType dtype : {DType::float32, DType::float64}) {
    RunsRig r(rig(dtype, {3, kFree}), dtype == DType::float32);
    for (const Index length : {1, 2, 31, 129, 4096, 8193, 20011}) {
      for (const Index longest : {3, 300, 15000}) {
        EXPECT_TRUE(r.agrees(stretches(dtype, 3, length, longest), mixed_levels(3)))
            << length << " samples in stretches of up to " << longest;
      }
    }
  }
}

TEST_P(Backend, RunsAreListedForManyShortRowsAndOneLongRow) {
  RunsRig many(rig(DType::float32, {8300, kFree}), false);
  EXPECT_TRUE(many.agrees(stretches(DType::float32, 8300, 5, 4), mixed_levels(8300)));
  RunsRig one(rig(DType::float32, {1, kFree}), false);
  EXPECT_TRUE(one.agrees(stretches(DType::float32, 1, 300007, 40000), {0.7, 0.3, 1}));
}

TEST_P(Backend, RunsAreListedWhereAGpuTakesLongSpans) {
  constexpr Index kLength = 4'400'003;
  RunsRig r(rig(DType::float32, {3, kFree}), false);
  EXPECT_TRUE(r.agrees(stretches(DType::float32, 3, kLength, 3000), mixed_levels(3)));
}

TEST_P(Backend, RunsThatDoNotFitAreStillCounted) {
  RunsRig r(rig(DType::float32, {2, kFree}), false);
  const Array signal = stretches(DType::float32, 2, 30000, 5000);
  for (const Index spare : {0, -1, -2, -3, -1000})
    EXPECT_TRUE(r.agrees(signal, mixed_levels(2), spare)) << spare;
}

TEST_P(Backend, RunsFollowARowThatTogglesOrNeverChanges) {
  constexpr Index kLength = 16384;
  RunsRig r(rig(DType::float32, {1, kFree}), false);
  // The level 0.7 is above its float32, which must reach it all the same.
  for (const auto& [even, odd] : {std::pair{0.0, 0.7},
                                  {0.7, 0.0},
                                  {0.0, 0.0},
                                  {0.3, 0.5},
                                  {kInf, 1.0},
                                  {kNan, kNan},
                                  {kNan, -kInf}}) {
    Numbers x(kLength);
    for (Index i = 0; i < kLength; ++i) x[i] = i % 2 == 0 ? even : odd;
    for (const double was_on : {0, 1}) {
      EXPECT_TRUE(r.agrees(array_of(DType::float32, {1, kLength}, x), {0.7, 0.3, was_on}))
          << even << ", " << odd;
    }
  }
}

}  // namespace
}  // namespace daqpipe
