// The ledger, and what hosts conclude from one reading of it.
#include "core/store/ledger.h"

#include "core/base/errors.h"
#include "core/base/random.h"
#include "core/keeper/clock_vote.h"
#include "core/kv/memory_store.h"
#include "core/store/tenures.h"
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
  static ClockVote vote_among(const std::vector<Nanos>& offsets, Nanos their_lease = 3s,
                              std::optional<UnixTime> store_clock = {}) {
    LedgerBuilder ledger;
    ledger.live_tenure("us", {.clock = test_time - 1h});
    for (std::size_t i = 0; i < offsets.size(); ++i)
      ledger.live_tenure(std::to_string(i),
                         {.clock = test_time + offsets[i], .lease_ms = their_lease / 1ms});
    return count_clock_votes(ledger.build(), {"us"}, test_time, 3s, 2s, {}, {}, store_clock);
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

TEST_F(LedgerTest, ADamagedMetaIsNamedAndLeavesNothingToRelyOn) {
  Ledger ledger = stored.meta({}).tenure("good", {}).build();
  stored.put(Ledger::meta_key, "{");
  EXPECT_THAT(error_of([&] { ledger.load(stored.records); }),
              testing::HasSubstr("ledger/meta is damaged"));
  EXPECT_TRUE(!ledger.has_meta() && ledger.tenures().empty());
}

TEST_F(LedgerTest, AnUnreadableTenureIsSetAsideAndItsWorkersStayHeld) {
  const Ledger ledger = stored.tenure("good", {}).put(Ledger::tenure_key("bad"), "{").build();
  EXPECT_THAT(ledger.unreadable().at("ledger/tenures/bad"),
              testing::HasSubstr("ledger/tenures/bad is damaged"));
  EXPECT_EQ(ledger.tenures().size(), 1U);
  EXPECT_TRUE(ledger.is_held({{0, 1}, {}, "bad"}));
}

TEST_F(LedgerTest, SetsAsideOverlappingRangesALaterFormatAndDeepNesting) {
  const std::string key = Ledger::stream_key("default");
  const auto error = [&] { return stored.build().unreadable().at(key); };
  EXPECT_TRUE(stored.holdings({{{0, 4}}, {{4, 4}}}).build().unreadable().empty());
  stored.holdings({{{0, 4}}, {{3, 4}}});
  EXPECT_THAT(error(), testing::HasSubstr("overlap"));
  stored.put(key, R"({"format":2})");
  EXPECT_THAT(error(), testing::HasSubstr("has format 2"));
  stored.put(key, std::string(100'000, '[') + std::string(100'000, ']'));
  EXPECT_THAT(error(), testing::HasSubstr("nested more than 64 deep"));
}

TEST_F(LedgerTest, FieldsOfALaterReleaseAreWrittenBackAsTheyWere) {
  const std::string text =
      R"({"adopted":[],"advances":0,"claims":1,"floor":"0","format":1,"holdings":[{"ceiling":"0",)"
      R"("owner":"","range":{"count":4,"first":0},"rack":7}],"identity":{"kind":"snowflake"},)"
      R"("quota":{"a":[18446744073709551615]},"tenants":0})";
  const std::string written = encode(decode<StreamRecord>(text, "test"));
  EXPECT_THAT(written, testing::HasSubstr(R"("rack":7)"));
  EXPECT_THAT(written, testing::HasSubstr(R"("quota":{"a":[18446744073709551615]})"));
  EXPECT_EQ(written.size(), text.size());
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

// A space before the record keeps it from the quick way, so the JSON library reads all of it.
TEST(StreamRecords, TheQuickWayThroughHoldingsAgreesWithTheJsonLibrary) {
  const auto outcome = [](const std::string& text) -> std::string {
    try {
      return encode(decode<StreamRecord>(text, ""));
    } catch (const Error&) {
      return "refused";
    }
  };
  check_property([&](std::uint64_t seed) {
    Random random(seed);
    StreamRecord record{.identity = snowflake_stream().identity()};
    const std::array<std::string, 5> owners{"", "09af", "elsewhere", "a\"b", "É"};
    for (std::uint32_t worker = 0; !random.one_in(4); worker += 20) {
      record.holdings.push_back({{worker, 1 + static_cast<std::uint32_t>(random.below(20))},
                                 UnixTime(Nanos(random.next() >> (1 + random.below(63)))),
                                 owners[random.below(random.one_in(8) ? 5 : 3)],
                                 random.one_in(20) ? R"({"later":1})" : ""});
    }
    if (random.one_in(8))
      record.unknown =
          random.one_in(2) ? R"({"a":{"a":0,"holdings":[]}})" : R"({"z":{"a":0,"holdings":[]}})";
    std::string text = encode(record);
    const auto read = decode<StreamRecord>(' ' + text, "");
    RC_ASSERT(std::ranges::equal(
        read.holdings, record.holdings, [](const Holding& one, const Holding& other) {
          return std::tie(one.range, one.ceiling, one.owner, one.unknown) ==
                 std::tie(other.range, other.ceiling, other.owner, other.unknown);
        }));
    RC_ASSERT(read.unknown == record.unknown);
    for (int damage = 0; damage < 4; ++damage) {
      RC_ASSERT(outcome(text) == outcome(' ' + text));
      text.replace(random.below(text.size()), random.below(2), 1,
                   R"(0-9",]}{ x)"[random.below(10)]);
    }
  });
}

TEST_F(LedgerTest, TidyingClosesOnlyEndedTenuresAndKeepsCeilingsAndCounts) {
  stored.live_tenure("live", {.host = "a", .commits = 1})
      .tenure("owner", {.host = "b", .commits = 2, .ceiling = test_time})
      .tenure("idle", {.host = "c", .commits = 7})
      .holdings({{{0, 1}, {}, "owner"}});
  apply(plan_tidying(stored.build(), {}, test_time));
  // Its streams were read before it was closed, and it may have claimed since.
  EXPECT_TRUE(plan_tidying(stored.build(), {}, test_time).writes.empty());
  apply(plan_tidying(stored.build(), {"owner", "idle"}, test_time));
  const Ledger ledger = stored.build();
  EXPECT_TRUE(is_open(ledger, "live") && !is_open(ledger, "owner"));
  EXPECT_EQ(ledger.tenures().at("owner").ceiling, test_time);
  EXPECT_EQ(ledger.tenure("idle"), nullptr);
  EXPECT_EQ(ledger.commits_of("c"), 7U);
  EXPECT_TRUE(plan_tidying(ledger, {"owner"}, test_time).writes.empty());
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

TEST_F(LedgerTest, TheStoresClockDecidesBetweenTwoHostsAndNotAmongThree) {
  EXPECT_TRUE(vote_among({1h}, 3s, test_time + 1h).outvoted());
  EXPECT_FALSE(vote_among({1h}, 3s, test_time).apart);
  EXPECT_FALSE(vote_among({0s}, 3s, test_time - 1h).apart);
  EXPECT_TRUE(vote_among({1h, 1h}, 3s, test_time).outvoted());
}

TEST_F(LedgerTest, AgainstTheStoreAloneOnlyAClockThatIsAheadGivesWay) {
  EXPECT_FALSE(vote_among({}, 3s, test_time - 5s).apart);
  EXPECT_TRUE(vote_among({}, 3s, test_time - 5s - 1ns).outvoted());
  EXPECT_TRUE(vote_among({1h}, 3s, test_time - 1h).outvoted());
  const ClockVote behind = vote_among({}, 3s, test_time + 1h);
  EXPECT_TRUE(behind.apart && !behind.outvoted());
}

TEST_F(LedgerTest, ABallotMayBeAsOldAsItsOwnHostsLeaseAllows) {
  EXPECT_FALSE(vote_among({-10min - 2s, -10min - 2s}, 10min).apart);
  EXPECT_TRUE(vote_among({-10min - 3s, -10min - 3s}, 10min).outvoted());
  EXPECT_TRUE(vote_among({6s, 6s}, 10min).outvoted());
}

TEST_F(LedgerTest, OnlyLiveHostsThatTrustTheirClocksVote) {
  stored.tenure("ended", {.clock = test_time})
      .live_tenure("closed", {.clock = test_time, .open = false})
      .live_tenure("untrusted", {.clock = ballot_for({.now = test_time, .trusted = false})})
      .live_tenure("holdover", {.clock = ballot_for({.now = test_time, .in_holdover = true})})
      .live_tenure("voter", {.clock = ballot_for({.now = test_time})});
  EXPECT_EQ(count_clock_votes(stored.build(), {"us"}, test_time, 3s, 2s).hosts, 2U);
}

TEST_F(LedgerTest, ANamesakeMayBeAnEarlierProcessUntilItRenews) {
  const auto after = [](std::uint64_t commits) {
    return LedgerBuilder()
        .live_tenure("ours",
                     {.host = "a", .name = "renamed", .commits = commits, .clock = test_time})
        .live_tenure("dead", {.host = "b", .name = "same", .commits = 7, .clock = test_time})
        .live_tenure("twin", {.host = "c", .name = "same", .commits = commits, .clock = test_time})
        .live_tenure("other", {.host = "d", .name = "other", .commits = 7, .clock = test_time})
        .build();
  };
  BallotBox box;
  const auto voters = [&](std::uint64_t commits) {
    return box.count(after(commits), {}, {"a", "same", 3s, 2s}, {.now = test_time}, {}).hosts;
  };
  EXPECT_EQ(voters(1), 2U);  // this host and "other"
  EXPECT_EQ(voters(2), 3U);
}

// A store that comes back after a power cut revives the leases of hosts that never will.
TEST_F(LedgerTest, AnOldBallotCountsOnlyOnceItsHostHasRenewed) {
  const auto after = [](std::uint64_t commits) {
    return LedgerBuilder()
        .live_tenure("b", {.host = "b", .commits = commits, .clock = test_time - 1h})
        .live_tenure("c", {.host = "c", .commits = commits, .clock = test_time - 1h})
        .build();
  };
  const auto vote = [&](BallotBox& box, std::uint64_t commits, Nanos later) {
    const Moment moment{test_time + later, BootTime(1h) + later};
    return box.count(after(commits), {}, {"a", "us", 30s, 2s}, moment, {});
  };
  BallotBox silent_too;
  silent_too.note_silence(test_time - 1h);
  const ClockVote at_once = vote(silent_too, 1, 0s);
  EXPECT_FALSE(at_once.outvoted() || at_once.is_undecided);

  BallotBox newcomer;
  EXPECT_TRUE(vote(newcomer, 1, 0s).is_undecided);
  const ClockVote later = vote(newcomer, 1, 11s);
  EXPECT_FALSE(later.outvoted() || later.is_undecided);

  BallotBox wrong;
  EXPECT_TRUE(vote(wrong, 1, 0s).is_undecided);
  EXPECT_TRUE(vote(wrong, 2, 5s).outvoted());
}

}  // namespace snowgun
