#include "framework/arena.h"

#include <gtest/gtest.h>

#include <random>

namespace fusecl {
namespace {

TEST(Arena, BlocksAliveTogetherNeverOverlap) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    std::vector<Block> blocks;
    for (size_t step = 0; step < 40; ++step) blocks.push_back({64 * (1 + random() % 50), step, step + random() % 6});
    const Arena arena = plan_arena(blocks);
    for (size_t a = 0; a < blocks.size(); ++a) {
      ASSERT_EQ(arena.offsets[a] % 64, 0);
      ASSERT_LE(arena.offsets[a] + blocks[a].bytes, arena.bytes);
      for (size_t b = 0; b < a; ++b) {
        const bool apart = arena.offsets[a] + blocks[a].bytes <= arena.offsets[b] ||
                           arena.offsets[b] + blocks[b].bytes <= arena.offsets[a];
        ASSERT_TRUE(apart || blocks[b].last < blocks[a].first) << "blocks " << a << " and " << b;
      }
    }
  }
}

// An unrolled recurrent layer keeps every state until the end.
TEST(Arena, PlansThousandsOfLongLives) {
  std::vector<Block> blocks;
  for (size_t step = 0; step < 2000; ++step) blocks.push_back({64, step, 2000});
  EXPECT_EQ(plan_arena(blocks).bytes, 2000 * 64);
}

TEST(Arena, AChainReachesItsLowerBound) {
  const Arena arena = plan_arena({{6, 0, 1}, {2, 1, 2}, {3, 2, 3}, {5, 3, 4}, {3, 4, 5}});
  EXPECT_EQ(arena.lower_bound_bytes, 8);
  EXPECT_EQ(arena.bytes, 8);
}

}  // namespace
}  // namespace fusecl
