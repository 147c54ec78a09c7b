#pragma once

#include <span>
#include <vector>

#include "stages/machines/pulse_trains.hpp"

namespace daqpipe {

/// A shaft's angle, counted in pulses, against time in samples. Between two pulses it is the cubic
/// through the nearest four, which is exact for a steady acceleration, even from rest.
class AngleCurve {
 public:
  /// The most pulses on either side of an interval that shape the curve in it.
  static constexpr int kMostNeighbours = 9;
  /// The same where pulses are `interval` samples apart.
  static int neighbours_at(double interval);

  /// At least two pulses of one train. The times of those that come close together are smoothed,
  /// since an error of part of a sample would be much of their interval.
  explicit AngleCurve(std::span<const Pulse> pulses);
  /// Of one speed, through the places of two angles.
  AngleCurve steady_between(double from, double to) const;

  struct Place {
    double at = 0;
    double speed = 0;  ///< In pulses a sample.
  };
  /// Beyond the first and last pulses, the speed stays what it is there.
  Place place_of(double angle) const;
  /// Those of `angle`, and of each `step` after it.
  void place_evenly(double angle, double step, std::span<Place> places) const;

 private:
  AngleCurve() = default;
  /// For angles from the pulse before `next` up to that one.
  void place_before(std::int64_t next, std::span<const double> angles,
                    std::span<Place> places) const;

  std::vector<double> times_, angles_;
};

}  // namespace daqpipe
