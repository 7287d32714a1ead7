#include "core/store/claims.h"

#include "core/base/random.h"
#include "tests/support/ledgers.h"
#include "tests/support/property.h"

namespace snowgun {

class ClaimsTest : public testing::Test {
 protected:
  static constexpr UnixTime latest = test_time + 4s;

  static StreamSpec stream_of(const WorkerPool& pool, std::uint32_t size) {
    return {.name = "default", .kind = SnowflakeSpec{.pool = pool, .workers_per_core = size}};
  }

  // The workers that it got.
  std::string claim(const WorkerPool& pool, std::uint32_t size, std::size_t wanted = 1) {
    plan = plan_claim(stored.build(), stream_of(pool, size), "us", wanted, test_time, latest);
    WorkerPool got;
    for (const Holding& holding : plan.record.holdings) {
      if (holding.owner == "us") got.push_back(holding.range);
    }
    EXPECT_EQ(plan.claimed, got.size());
    return format_worker_pool(got);
  }

  LedgerBuilder stored;
  ClaimPlan plan;
};

TEST_F(ClaimsTest, TakesAlignedRangesAndOnlyAsManyAsThePoolHolds) {
  EXPECT_EQ(claim({{1, 10}, {16, 4}}, 4, 5), "4-7,16-19");
  EXPECT_EQ(plan.record.claims, 1U);
  EXPECT_EQ(plan.record.identity, snowflake_stream().identity());
}

TEST_F(ClaimsTest, AnOwnerThatHasNotBeenReadHasCoverOnlyIfSomeHostMay) {
  const std::vector<Holding> holdings{{{0, 1}, {}, "unread"}};
  const auto is_short = [&](const Ledger& ledger) {
    return room_in(ledger, stream_of({{0, 1}}, 1).snowflake(), holdings, "us", latest)
        .is_worth_waiting_for();
  };
  EXPECT_FALSE(is_short(stored.holdings(holdings).build()));
  Meta meta;
  meta.note_cover(60'000);
  EXPECT_TRUE(is_short(stored.meta(meta).build()));
}

TEST_F(ClaimsTest, OneHeldWorkerBlocksItsWholeRangeEvenOnceTheLeaseHasEnded) {
  stored.tenure("them", {}).holdings({{{15, 1}, {}, "them"}});
  EXPECT_EQ(claim({{0, 32}}, 16, 2), "16-31");
}

TEST_F(ClaimsTest, WorkersWhoseOwnersRecordIsGoneStayHeld) {
  stored.holdings({{{0, 4}, {}, "deleted"}});
  EXPECT_EQ(claim({{0, 4}}, 4), "");
}

TEST_F(ClaimsTest, InheritsTheHighestCeilingAmongItsWorkers) {
  stored.tenure("them", {.ceiling = test_time - 1s, .open = false})
      .holdings({{{0, 2}, test_time - 3s, ""},
                 {{2, 1}, test_time - 5s, "them"},
                 {{3, 1}, test_time - 2s, ""}});
  ASSERT_EQ(claim({{0, 4}}, 4), "0-3");
  EXPECT_EQ(plan.record.holdings.at(0).ceiling, test_time - 1s);
}

TEST_F(ClaimsTest, PrefersARangeWhoseCeilingHasPassed) {
  stored.holdings({{{0, 4}, test_time + 1ns, ""}, {{4, 4}, test_time, ""}});
  EXPECT_EQ(claim({{0, 8}}, 4), "4-7");
}

TEST_F(ClaimsTest, WaitsForACeilingUpToTheLimitAndNoFurther) {
  stored.holdings({{{0, 4}, latest + 1ns, ""}, {{4, 4}, latest, ""}});
  EXPECT_EQ(claim({{0, 8}}, 4, 2), "4-7");
  EXPECT_EQ(workers_ahead(stored.build(), stream_of({{0, 8}}, 4), latest), (WorkerPool{{0, 4}}));
}

TEST_F(ClaimsTest, AnOperatorsFloorCoversTheWholePool) {
  stored.holdings({}, latest).meta({.floor = latest + 1ns});
  EXPECT_EQ(stream_floor(stored.build(), "default"), latest + 1ns);
  EXPECT_EQ(workers_ahead(stored.build(), stream_of({{0, 8}}, 4), latest), (WorkerPool{{0, 8}}));
}

TEST_F(ClaimsTest, NoWorkersCeilingFallsAndNoHeldWorkerChangesHands) {
  check_property([](std::uint64_t seed) {
    constexpr std::uint32_t workers = 32;
    Random random(seed);
    LedgerBuilder written;
    Ledger ledger;
    std::array<UnixTime, workers> ceilings{};
    std::array<std::string, workers> owners;
    for (int round = 0; round < 30; ++round) {
      const std::string token = std::to_string(round);
      const StreamSpec spec = stream_of({{0, workers}}, 1U << random.below(5));
      const ClaimPlan claimed =
          plan_claim(ledger, spec, token, 1 + random.below(3), test_time, latest);
      const Tenure tenure{.ceiling = test_time + random.between<Nanos>(-4s, 4s),
                          .open = random.one_in(8)};
      written.holdings(claimed.record.holdings).tenure(token, tenure);
      for (const auto& [key, text] : written.records) ledger.set(key, text);

      std::array<UnixTime, workers> now{};
      for (const Holding& holding : claimed.record.holdings) {
        for (std::uint32_t worker = holding.range.first; worker < holding.range.end(); ++worker) {
          now.at(worker) = ledger.ceiling_of(holding);
          RC_ASSERT(owners.at(worker).empty() || owners.at(worker) == holding.owner);
          if (ledger.is_held(holding)) owners.at(worker) = holding.owner;
        }
      }
      RC_ASSERT(std::ranges::equal(ceilings, now, std::less_equal()));
      ceilings = now;
    }
  });
}

}  // namespace snowgun
