#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace daqpipe {

/// Copies bytes that only a device will read, and gives the end of the copy. An ordinary store
/// first reads its cache line, which for a large frame adds half again to the memory traffic.
inline std::byte* copy_past_cache(const std::byte* from, std::size_t size, std::byte* to) {
  std::size_t done = 0;
#ifdef __SSE2__
  constexpr std::size_t kLeast = std::size_t{512} << 10;
  constexpr std::size_t kLine = 64, kPage = 4096;
  if (size >= kLeast && reinterpret_cast<std::uintptr_t>(to) % sizeof(__m128i) == 0) {
    for (; done + kPage < size; done += kLine) {
      _mm_prefetch(from + done + kPage, _MM_HINT_T1);  // The processor's own stops at each page.
      const auto* in = reinterpret_cast<const __m128i*>(from + done);
      auto* out = reinterpret_cast<__m128i*>(to + done);
#pragma GCC unroll 4
      for (std::size_t i = 0; i < kLine / sizeof(__m128i); ++i)
        _mm_stream_si128(out + i, _mm_loadu_si128(in + i));
    }
    _mm_sfence();
  }
#endif
  return std::copy(from + done, from + size, to + done);
}

}  // namespace daqpipe
