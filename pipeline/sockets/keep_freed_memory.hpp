#pragma once

#include <malloc.h>

namespace daqpipe::sockets {

/// For the start of a program that allocates with glibc; tcmalloc ignores it. By default glibc maps
/// each large message afresh, and its page faults halve the rate. One arena that keeps what is
/// freed avoids them; the three settings help only together.
inline void keep_freed_memory() {
  constexpr int kKeptBytes = 1 << 30;
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, kKeptBytes);
  mallopt(M_ARENA_MAX, 1);
}

}  // namespace daqpipe::sockets
