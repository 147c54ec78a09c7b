#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "pipeline/engine/copy_past_cache.hpp"
#include "pipeline/engine/slot_pool.hpp"

namespace daqpipe {
namespace {

constexpr std::size_t kMiB = 1 << 20;

/// How many MiB of results a sink that keeps them all is lent, before it gets copies.
std::size_t lent_under_cap_of_8(std::size_t each) {
  const auto pool = std::make_shared<SlotPool>(0, 8 * kMiB, nullptr);
  std::vector<Buffer> kept;
  for (std::size_t lent = 0; lent < 100; lent += each) {
    const Buffer result = pool->lease(each * kMiB);
    if (kept.emplace_back(pool->lend(result)).data != result.data) return lent;
  }
  return 100;
}

TEST(Slots, LoansStopAtTheCapWhichIsHigherForLargeResults) {
  EXPECT_EQ(lent_under_cap_of_8(1), 8U);
  EXPECT_EQ(lent_under_cap_of_8(4), 32U);
}

TEST(Slots, ACopyPastTheCacheTakesEveryByteAndNoMore) {
  std::vector<std::byte> from(2 * kMiB);
  for (std::size_t i = 0; i < from.size(); ++i) from[i] = static_cast<std::byte>(1 + i % 251);
  for (const std::size_t size : {std::size_t{0}, std::size_t{100}, kMiB - 1, kMiB, kMiB + 4097}) {
    for (const int offset : {0, 3, 16}) {
      std::vector<std::byte> to(from.size());
      std::vector<std::byte> expected = to;
      std::copy_n(from.begin() + 1, size, expected.begin() + offset);
      EXPECT_EQ(copy_past_cache(&from[1], size, &to[offset]), &to[offset + size]);
      EXPECT_TRUE(to == expected) << size << " bytes at " << offset;
    }
  }
}

}  // namespace
}  // namespace daqpipe
