#pragma once

// The Runs op, as a scan of Stretches over all rows laid end to end.

#include "kernels/cuda/passes/event_arguments.cuh"
#include "kernels/cuda/passes/threads.cuh"

namespace daqpipe::cuda {

/// A warp takes a span of one row, and a block takes a group of spans. `summarise_spans` reads all
/// samples, one block scans the groups, and `list_runs` reads again only the spans in which a run
/// starts or ends. Where the samples' order matters, the span is taken in pieces, and each lane has
/// a consecutive part of a piece.
template <typename Input>
struct RunsKernels {
  using Arguments = RunsArguments;
  using T = typename Input::Out;
  using Part = Stretch<T>;

  static __device__ T lowest() { return T(-bit_cast<float>(0x7f800000)); }
  static __device__ Part nothing() { return {0, lowest(), lowest(), false, false, false}; }

  static __device__ __forceinline__ Part join(const Part& a, const Part& b) {
    const bool goes_on = a.ends_on && !b.falls;
    return {a.starts + b.starts - int(a.ends_on && b.rises_first),
            goes_on ? maximum(a.peak, b.highest) : b.peak,
            maximum(a.highest, b.highest),
            a.falls || b.falls,
            a.rises_first || (!a.falls && b.rises_first),
            goes_on || b.ends_on};
  }

  static __device__ __forceinline__ Part from_lane(const Part& part, int lane) {
    const int flags = __shfl_sync(
        kAllLanes, int(part.falls) | int(part.rises_first) << 1 | int(part.ends_on) << 2, lane);
    return {__shfl_sync(kAllLanes, part.starts, lane),
            __shfl_sync(kAllLanes, part.peak, lane),
            __shfl_sync(kAllLanes, part.highest, lane),
            (flags & 1) != 0,
            (flags & 2) != 0,
            (flags & 4) != 0};
  }

  struct Scanned {
    Part before, all;
  };

  /// For a whole warp: joins the parts of the lanes before this one, and of all lanes.
  static __device__ __forceinline__ Scanned scan_lanes(Part part) {
    const int lane = lane_index();
#pragma unroll 1
    for (int step = 1; step < kWarp; step *= 2) {
      const Part earlier = from_lane(part, greater(lane - step, 0));
      if (lane >= step) part = join(earlier, part);
    }
    const Part previous = from_lane(part, greater(lane - 1, 0));
    return {lane > 0 ? previous : nothing(), from_lane(part, kWarp - 1)};
  }

  /// A warp's span. Its indices are flat ones.
  struct Span {
    int64 row, row_begin, begin, end;
    T on, off;
    bool was_on;

    __device__ Span(const Arguments& a, int64 id) {
      row = id / a.spans_in_row;
      row_begin = row * a.length;
      begin = row_begin + (id - row * a.spans_in_row) * a.span_length;
      end = lesser(begin + a.span_length, row_begin + a.length);
      const double* levels = a.levels + row * kRunLevels;
      on = T(levels[kOnLevel]);
      off = lesser(T(levels[kOffLevel]), on);  // A sample that meets both counts as on.
      was_on = levels[kWasOn] != 0;
    }

    __device__ Span piece_from(int64 first) const {
      Span piece = *this;
      piece.begin = first;
      piece.end = lesser(first + kRunPiece, end);
      return piece;
    }

    /// What stands between the span before and this one. A row is opened as if by a low sample, and
    /// then by a high one if it was on.
    __device__ Part opening() const {
      return begin > row_begin ? nothing()
                               : Part{int64(was_on), lowest(), lowest(), true, false, was_on};
    }

    __device__ __forceinline__ Part part_of(T sample) const {
      const bool rises = sample >= on;
      return {int64(rises), sample, sample, sample < off, rises, rises};
    }

    /// Calls visit(sample, index) for this lane's part, in order.
    template <typename Visit>
    __device__ __forceinline__ void walk(const Input& input, const Arguments& a,
                                         Visit visit) const {
      const int64 share = (end - begin + kWarp - 1) / kWarp;
      const int64 first = begin + lane_index() * share;
      if (first >= end) return;
      for_each_sample(input, first, lesser(first + share, end), a.rows * a.length, 0, 1, visit);
    }

    __device__ __forceinline__ Scanned scan(const Input& input, const Arguments& a) const {
      Part part = nothing();
      walk(input, a, [&](T sample, int64 /*flat*/) { part = join(part, part_of(sample)); });
      return scan_lanes(part);
    }

    /// Most spans lie to one side of a level, and then the order of their samples does not matter.
    /// Returns whether that is so, and `part` therefore right.
    __device__ __forceinline__ bool glance(const Input& input, const Arguments& a,
                                           Part& part) const {
      T highest = lowest();
      bool rises = false, falls = false;
      for_each_sample(input, begin, end, a.rows * a.length, lane_index(), kWarp,
                      [&](T sample, int64 /*flat*/) {
                        highest = maximum(highest, sample);
                        rises |= sample >= on;
                        falls |= sample < off;
                      });
#pragma unroll
      for (int mask = 1; mask < kWarp; mask *= 2)
        highest = maximum(highest, shuffle_xor(highest, mask));
      rises = __any_sync(kAllLanes, rises);
      falls = __any_sync(kAllLanes, falls);
      part = {int64(rises), highest, highest, falls, rises, rises};
      return !rises || (!falls && highest == highest);
    }

    __device__ __forceinline__ Part summary(const Input& input, const Arguments& a) const {
      Part all;
      if (end - begin > kRunPiece && glance(input, a, all)) return all;
      all = nothing();
#pragma unroll 1
      for (int64 first = begin; first < end; first += kRunPiece) {
        const Span piece = piece_from(first);
        Part own;
        if (!piece.glance(input, a, own)) own = piece.scan(input, a).all;
        all = join(all, own);
      }
      return all;
    }
  };

  static __device__ void summarise_spans(const Input& input, const Arguments& a) {
    __shared__ Part openings[kWarps], parts[kWarps];
    const int64 id = thread_index() / kWarp;
    const int warp = threadIdx.x / kWarp;
    const bool exists = id < a.rows * a.spans_in_row;
    Part opening = nothing(), own = nothing();
    if (exists) {
      const Span span(a, id);
      opening = span.opening();
      own = span.summary(input, a);
    }
    if (lane_index() == 0) {
      openings[warp] = opening;
      parts[warp] = own;
    }
    __syncthreads();
    if (lane_index() != 0) return;
    Part before = openings[0];
#pragma unroll 1
    for (int i = 0; i < warp; ++i) before = join(join(before, parts[i]), openings[i + 1]);
    if (exists) {
      static_cast<Part*>(a.spans)[2 * id] = before;
      static_cast<Part*>(a.spans)[2 * id + 1] = own;
    }
    if (warp == kWarps - 1) static_cast<Part*>(a.groups)[blockIdx.x] = join(before, own);
  }

  static __device__ void scan_groups(const Input& /*input*/, const Arguments& a) {
    static_assert(kRunScanThreads == kWarp * kWarp);
    __shared__ Part totals[kWarp];
    Part* groups = static_cast<Part*>(a.groups);
    const int warp = threadIdx.x / kWarp;
    const int64 share = (a.group_count + kRunScanThreads - 1) / kRunScanThreads;
    const int64 first = threadIdx.x * share, end = lesser(first + share, a.group_count);
    Part own = nothing();
    gather_batches<2>(
        first, end, 1, [&](int64 id) { return groups[id]; },
        [&](int64 /*id*/, const Part& part) { own = join(own, part); });
    const Scanned lanes = scan_lanes(own);
    if (lane_index() == 0) totals[warp] = lanes.all;
    __syncthreads();
    if (warp == 0) {
      const Scanned warps = scan_lanes(totals[lane_index()]);
      totals[lane_index()] = warps.before;
      if (lane_index() == 0) a.out[0] = double(warps.all.starts);
    }
    __syncthreads();
    Part so_far = join(totals[warp], lanes.before);
    gather_batches<2>(
        first, end, 1, [&](int64 id) { return groups[id]; },
        [&](int64 id, const Part& part) {
          groups[id] = so_far;
          so_far = join(so_far, part);
        });
  }

  /// `so_far` ends within the run.
  static __device__ void write_start(const Arguments& a, const Part& so_far, int64 row, int64 start,
                                     T before, T first) {
    if (so_far.starts > a.room) return;
    double* run = a.out + 1 + a.rows + (so_far.starts - 1) * kRunFields;
    run[kRunRow] = double(row);
    run[kRunStart] = double(start);
    run[kRunBefore] = before;
    run[kRunFirst] = first;
  }

  /// `so_far` ends with the run's last sample.
  static __device__ void write_end(const Arguments& a, const Part& so_far, int64 end) {
    if (so_far.starts > a.room) return;
    double* run = a.out + 1 + a.rows + (so_far.starts - 1) * kRunFields;
    run[kRunEnd] = double(end);
    run[kRunPeak] = so_far.peak;
  }

  /// Whether a run starts or ends in `part`.
  static __device__ bool changes(const Part& before, const Part& part) {
    return before.ends_on ? part.falls : part.starts > 0;
  }

  /// Returns the piece's summary.
  static __device__ __forceinline__ Part list_piece(const Input& input, const Arguments& a,
                                                    const Span& piece, const Part& before) {
    const Scanned lanes = piece.scan(input, a);
    Part so_far = join(before, lanes.before);
    piece.walk(input, a, [&](T sample, int64 flat) {
      const Part next = join(so_far, piece.part_of(sample));
      const int64 at = flat - piece.row_begin;
      if (so_far.ends_on && !next.ends_on) write_end(a, so_far, at);
      if (!so_far.ends_on && next.ends_on) {
        write_start(a, next, piece.row, at, at > 0 ? evaluate(input, flat - 1) : not_a_number<T>(),
                    sample);
      }
      so_far = next;
    });
    return lanes.all;
  }

  static __device__ void list_runs(const Input& input, const Arguments& a) {
    const int64 id = thread_index() / kWarp;
    if (id >= a.rows * a.spans_in_row) return;
    const Span span(a, id);
    const Part* parts = static_cast<const Part*>(a.spans) + 2 * id;
    const Part before = join(static_cast<const Part*>(a.groups)[blockIdx.x], parts[0]);
    const Part own = parts[1];
    const T none = not_a_number<T>();
    if (lane_index() == 0 && span.begin == span.row_begin && span.was_on)
      write_start(a, before, span.row, -1, none, none);
    if (lane_index() == 0 && span.end == span.row_begin + a.length) {
      a.out[1 + span.row] = evaluate(input, span.end - 1);
      const Part after = join(before, own);
      if (after.ends_on) write_end(a, after, a.length);
    }
    if (!changes(before, own)) return;

    Part so_far = before;
#pragma unroll 1
    for (int64 first = span.begin; first < span.end && so_far.starts <= a.room;
         first += kRunPiece) {
      const Span piece = span.piece_from(first);
      Part part;
      if (!piece.glance(input, a, part) || changes(so_far, part))
        part = list_piece(input, a, piece, so_far);
      so_far = join(so_far, part);
    }
  }
};

}  // namespace daqpipe::cuda
