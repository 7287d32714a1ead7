// The ledger, and what hosts conclude from one reading of it.
#include "core/ledger/ledger.h"

#include "core/keeper/clock_vote.h"
#include "core/keeper/rollback.h"
#include "core/ledger/memory_store.h"
#include "core/ledger/tenures.h"
#include "tests/support/ledgers.h"
#include "tests/support/property.h"

namespace snowgun {

class LedgerTest : public testing::Test {
 protected:
  void apply(const Transaction& transaction) {
    MemoryStore store(stored.records);
    ASSERT_EQ(store.execute({.transaction = transaction}, {}).outcome, StoreReply::Outcome::done);
    stored.records = store.records();
  }

  // With our clock at test_time, the others' that far ahead, and a tolerance of 5 s.
  static ClockVote vote_among(const std::vector<Nanos>& offsets) {
    LedgerBuilder ledger;
    ledger.live_tenure("us", {.clock = test_time - 1h});
    for (std::size_t i = 0; i < offsets.size(); ++i)
      ledger.live_tenure(std::to_string(i), {.clock = test_time + offsets[i]});
    return count_clock_votes(ledger.build(), "us", test_time, 5s);
  }

  LedgerBuilder stored;
};

TEST_F(LedgerTest, ANewReadingReplacesTheOldOneWhole) {
  Ledger ledger = stored.tenure("kept", {.commits = 1})
                      .tenure("changed", {.commits = 2})
                      .tenure("gone", {})
                      .build();
  stored.tenure("changed", {.commits = 3}).records.erase(Ledger::tenure_key("gone"));
  ledger.load(stored.records);
  EXPECT_EQ(ledger.tenures().size(), 2U);
  EXPECT_EQ(ledger.tenures().at("kept").commits, 1U);
  EXPECT_EQ(ledger.tenures().at("changed").commits, 3U);
}

TEST_F(LedgerTest, ADamagedRecordIsNamedAndLeavesNothingToRelyOn) {
  Ledger ledger = stored.meta({}).tenure("good", {}).build();
  stored.put(Ledger::tenure_key("bad"), "{");
  EXPECT_THAT(error_of([&] { ledger.load(stored.records); }),
              testing::HasSubstr("ledger/tenures/bad is damaged"));
  EXPECT_TRUE(!ledger.has_meta() && ledger.tenures().empty());
}

TEST_F(LedgerTest, RefusesOverlappingRangesAndALaterFormat) {
  const auto error = [&] { return error_of([&] { std::ignore = stored.build(); }); };
  stored.holdings({{{0, 4}}, {{4, 4}}});
  EXPECT_EQ(error(), "");
  stored.holdings({{{0, 4}}, {{3, 4}}});
  EXPECT_THAT(error(), testing::HasSubstr("overlap"));
  stored.put(Ledger::stream_key("default"), R"({"format":2})");
  EXPECT_THAT(error(), testing::HasSubstr("has format 2"));
}

TEST_F(LedgerTest, AConditionHoldsTheRecordsExactTextOrItsAbsence) {
  const Ledger ledger = stored.put("ledger/live/a", " {} ").build();
  EXPECT_EQ(ledger.unchanged("ledger/live/a").value, " {} ");
  EXPECT_EQ(ledger.unchanged("ledger/live/b").value, std::nullopt);
}

TEST_F(LedgerTest, AHoldingsCeilingIsTheHigherOfItsOwnAndItsOwners) {
  const Ledger ledger = stored.tenure("owner", {.ceiling = test_time}).build();
  EXPECT_EQ(ledger.ceiling_of({{0, 1}, test_time - 1ns, "owner"}), test_time);
  EXPECT_EQ(ledger.ceiling_of({{0, 1}, test_time + 1ns, "owner"}), test_time + 1ns);
}

TEST_F(LedgerTest, ClosingLowersACeilingButNeverRaisesIt) {
  stored.live_tenure("a", {.ceiling = test_time}).live_tenure("b", {.ceiling = test_time});
  apply(plan_closing(stored.build(), {"a", test_time - 1s}));
  apply(plan_closing(stored.build(), {"b", test_time + 1s}));
  const Ledger ledger = stored.build();
  EXPECT_EQ(ledger.tenures().at("a").ceiling, test_time - 1s);
  EXPECT_EQ(ledger.tenures().at("b").ceiling, test_time);
  EXPECT_FALSE(is_open(ledger, "a") || ledger.is_live("a"));
  EXPECT_TRUE(plan_closing(ledger, {"a", {}}).writes.empty());
}

TEST_F(LedgerTest, TidyingClosesOnlyEndedTenuresAndKeepsCeilingsAndCounts) {
  stored.live_tenure("live", {.host = "a", .commits = 1})
      .tenure("owner", {.host = "b", .commits = 2, .ceiling = test_time})
      .tenure("idle", {.host = "c", .commits = 7})
      .holdings({{{0, 1}, {}, "owner"}});
  apply(plan_tidying(stored.build()));
  apply(plan_tidying(stored.build()));
  const Ledger ledger = stored.build();
  EXPECT_TRUE(is_open(ledger, "live") && !is_open(ledger, "owner"));
  EXPECT_EQ(ledger.tenures().at("owner").ceiling, test_time);
  EXPECT_EQ(ledger.tenure("idle"), nullptr);
  EXPECT_EQ(ledger.commits_of("c"), 7U);
  EXPECT_TRUE(plan_tidying(ledger).writes.empty());
}

TEST_F(LedgerTest, ARollbackShowsInFewerCommitsOrAnEarlierGeneration) {
  const Ledger ledger =
      stored.meta({.generation = 5}).tenure("t", {.host = "us", .commits = 9}).build();
  EXPECT_FALSE(shows_rollback(ledger, {.host = "us", .generation = 5, .commits = 9}));
  EXPECT_TRUE(shows_rollback(ledger, {.host = "us", .generation = 5, .commits = 10}));
  EXPECT_TRUE(shows_rollback(ledger, {.host = "us", .generation = 6, .commits = 1}));
  EXPECT_FALSE(shows_rollback(ledger, {.host = "us", .generation = 4, .commits = 10}));
}

TEST_F(LedgerTest, AnEmptyStoreIsARollbackOnlyToAHostThatHasUsedIt) {
  EXPECT_FALSE(shows_rollback(Ledger(), {}));
  EXPECT_TRUE(shows_rollback(Ledger(), {.host = "us", .generation = 1, .commits = 1}));
}

TEST_F(LedgerTest, AMarkStopsANewHostTooAndIsMadeOnce) {
  apply(plan_rollback_mark(stored.build(), "first"));
  EXPECT_TRUE(shows_rollback(stored.build(), {}));
  EXPECT_TRUE(plan_rollback_mark(stored.build(), "second").writes.empty());
}

TEST_F(LedgerTest, TwoClocksThatDisagreeAreApartButNeitherIsOutvoted) {
  EXPECT_FALSE(vote_among({5s}).apart);
  for (const Nanos offset : {5s + 1ns, -5s - 1ns}) {
    EXPECT_EQ(vote_among({offset}).ahead_by, -offset);
    EXPECT_TRUE(vote_among({offset}).apart && !vote_among({offset}).outvoted());
  }
}

TEST_F(LedgerTest, AMajorityOutvotesAClockAndATieDoesNot) {
  EXPECT_TRUE(vote_among({1h, 1h}).outvoted());
  EXPECT_FALSE(vote_among({0s, 1h}).apart);
  EXPECT_FALSE(vote_among({0s, 1h, 1h}).apart);
}

TEST_F(LedgerTest, OnlyLiveHostsThatTrustTheirClocksVote) {
  stored.tenure("ended", {.clock = test_time})
      .live_tenure("closed", {.clock = test_time, .open = false})
      .live_tenure("untrusted", {.clock = ballot_for({.now = test_time, .trusted = false})})
      .live_tenure("holdover", {.clock = ballot_for({.now = test_time, .in_holdover = true})})
      .live_tenure("voter", {.clock = ballot_for({.now = test_time})});
  EXPECT_EQ(count_clock_votes(stored.build(), "us", test_time, 5s).hosts, 2U);
}

}  // namespace snowgun
