#pragma once

// As arguments.cuh, for the kernels of runs.cuh and recall.cuh.

#include "kernels/cuda/passes/arguments.cuh"

namespace daqpipe::cuda {

inline constexpr int kRecallTile = 8;  ///< The consecutive results that one block interpolates.
inline constexpr int kRunPiece = 512;  ///< The samples that a warp puts in order at once.
inline constexpr int kRunScanThreads = 1024;

/// The layouts that the Runs op gives its list and its levels.
enum RunField { kRunRow, kRunStart, kRunEnd, kRunPeak, kRunBefore, kRunFirst, kRunFields };
enum RunLevel { kOnLevel, kOffLevel, kWasOn, kRunLevels };

/// What consecutive samples do to a row that is off before them, and enough to tell what they do to
/// one that is on.
template <typename T>
struct Stretch {
  int64 starts;
  T peak;            ///< Of the run that is open at the end, if one is.
  T highest;         ///< Of all the samples; NaN if any is.
  bool falls;        ///< Some sample is below the off level.
  bool rises_first;  ///< A run starts before any such sample.
  bool ends_on;
};

struct RunsArguments {
  double* out;
  const double* levels;
  void* spans;   ///< Two Stretches for each: what precedes it in its group, and its own.
  void* groups;  ///< A Stretch for each kWarps spans: its own, and after the scan what precedes it.
  int64 rows, length;
  int64 span_length;  ///< The samples of a row that one warp takes.
  int64 spans_in_row, group_count;
  int64 room;  ///< The runs that the list can hold.
};

struct RecallArguments {
  void* out;
  void* ring;
  const double* places;
  int64 frames, rows, width;  ///< Of the output.
  int64 length, capacity;     ///< Of a row of the input, and of the ring.
  int64 first_slot;           ///< The place in the ring of the input's first sample.
  // Only for interpolation.
  const void* pulse;
  int64 pulse_size;
  double reach;
  int64 row_groups, tiles;  ///< Of a frame; a block takes one of each.
};

}  // namespace daqpipe::cuda
