#include "base/lru_cache.h"

#include <gtest/gtest.h>

namespace axil {
namespace {

TEST(LruCache, EvictsWhatWasUsedLongestAgo) {
  LruCache<int, char> cache(2);
  cache.add(1, 'a');
  cache.add(2, 'b');
  EXPECT_EQ(cache.find(1), 'a');
  cache.add(3, 'c');
  EXPECT_EQ(cache.find(1), 'a');
  EXPECT_EQ(cache.find(2), std::nullopt);
  EXPECT_EQ(cache.find(3), 'c');
}

TEST(LruCache, KeepsWithinItsBytes) {
  LruCache<int, char> cache(10, 100);
  cache.add(1, 'a', 60);
  cache.add(2, 'b', 40);
  cache.add(3, 'c', 101);
  EXPECT_EQ(cache.find(3), std::nullopt);
  cache.add(4, 'd', 50);
  EXPECT_EQ(cache.find(1), std::nullopt);
  EXPECT_EQ(cache.find(2), 'b');
  EXPECT_EQ(cache.find(4), 'd');
}

}  // namespace
}  // namespace axil
