#include "core/serve/issuer.h"

#include <array>
#include <vector>

#include "core/base/random.h"
#include "tests/support/fixtures.h"
#include "tests/support/property.h"

namespace snowgun {

class IssuerTest : public testing::Test {
 protected:
  IssuerTest() { issuer.set_permit(open_permit()); }

  Status status_at(UnixTime now, Id after = 0) { return issuer.take(1, after, now).status; }

  Layout layout = find_layout("snowflake").layout;
  TickGate gate;
  Issuer issuer{layout, gate, 2s, 1};
};

TEST_F(IssuerTest, ARefusalChangesNoState) {
  const Grant first = issuer.take(10, 0, test_time);
  Issuer untouched(layout, gate, 2s, 1);
  untouched.set_permit(open_permit());
  ASSERT_EQ(untouched.take(10, 0, test_time), first);
  issuer.take(UINT16_MAX, first.last() + (Id{5} << 22), test_time - 1ms);
  const Grant second = issuer.take(10, 0, test_time);
  EXPECT_EQ(second, untouched.take(10, 0, test_time));
  EXPECT_GT(second.value, first.last());
}

TEST_F(IssuerTest, NeverReturnsToAnEarlierTick) {
  ASSERT_EQ(status_at(test_time), Status::ok);
  EXPECT_EQ(issuer.take(1, 0, test_time - 1ms), Grant::refusal(Status::busy, 1000));
}

TEST_F(IssuerTest, KeepsTheEndOfATickForSmallRequestsThenIsBusyUntilTheNext) {
  const Tick tick = layout.tick_at(test_time);
  EXPECT_EQ(layout.decompose(issuer.take(65536, 0, test_time).last()), (IdFields{tick, 31, 2047}));
  EXPECT_EQ(issuer.take(65536, 0, test_time + 300us), Grant::refusal(Status::busy, 700));
  EXPECT_EQ(issuer.take(1024, 0, test_time).count, 1024U);
  EXPECT_EQ(issuer.take(1025, 0, test_time).status, Status::busy);
  EXPECT_EQ(issuer.take(1024, 0, test_time).count, 1U);
  for (int left = 1023; left > 1; --left) ASSERT_EQ(status_at(test_time), Status::ok);
  EXPECT_EQ(layout.decompose(issuer.take(1, 0, test_time).value), (IdFields{tick, 31, 4095}));
  EXPECT_EQ(issuer.take(1, 0, test_time + 400us), Grant::refusal(Status::busy, 600));
  EXPECT_EQ(issuer.take(65536, 0, test_time + 1ms).count, 65536U - 2048);
}

struct Crowd {
  std::uint64_t large_ids = 0;
  int polite_refusals = 0;
};

// For a second, one client asks for `large` again and again, and then another may ask for one id.
Crowd run_crowd(const Layout& layout, WorkerRange range, std::uint32_t large, bool with_polite) {
  TickGate gate;
  Issuer issuer(layout, gate, 2s, 1);
  issuer.set_permit(open_permit(range));
  Crowd crowd;
  for (UnixTime now = test_time; now<test_time + 1s; now += layout.tick> 1ms ? 2ms : 200us) {
    for (Grant grant; grant.status == Status::ok; crowd.large_ids += grant.count)
      grant = issuer.can_cut(large, now) ? issuer.cut(large) : issuer.take(large, 0, now);
    if (with_polite) crowd.polite_refusals += issuer.take(1, 0, now).status != Status::ok ? 1 : 0;
  }
  return crowd;
}

TEST(Issuer, AFloodOfAnySizeLeavesIdsForSmallRequestsAndAloneGetsNearlyAll) {
  for (const auto& [name, layout, foreign] : named_layouts()) {
    for (const std::uint32_t large : {200U, 65536U}) {
      const WorkerRange range{2, layout.order == FieldOrder::time_worker_sequence ? 2U : 1U};
      EXPECT_EQ(run_crowd(layout, range, large, true).polite_refusals, 0) << name;
      EXPECT_GT(static_cast<double>(run_crowd(layout, range, large, false).large_ids),
                0.96 * layout.ids_per_second(range.count))
          << name;
    }
  }
}

TEST(Issuer, AfterARequestForAWholeTickOneForHalfStillGetsSome) {
  for (const char* name : {"snowflake", "js53", "sonyflake"}) {
    const Layout layout = find_layout(name).layout;
    TickGate gate;
    Issuer issuer(layout, gate, 2s, 1);
    issuer.set_permit(open_permit({1, 1}));
    ASSERT_EQ(issuer.take(65536, 0, test_time).status, Status::ok);
    EXPECT_EQ(issuer.take(1U << (layout.sequence_bits - 1), 0, test_time).status, Status::ok)
        << name;
  }
}

TEST(Issuer, ALargeRequestSucceedsAfterTheWaitThatItWasGivenAndNoSooner) {
  for (const auto& [name, layout, foreign] : named_layouts()) {
    TickGate gate;
    Issuer issuer(layout, gate, 2s, 1);
    issuer.set_permit(open_permit({1, 1}));
    while (issuer.take(1, 0, test_time).status == Status::ok) {
    }
    const UnixTime soon = test_time + 100ns;
    const Grant refusal = issuer.take(65536, 0, soon);
    ASSERT_EQ(refusal.status, Status::busy) << name;
    EXPECT_EQ(issuer.take(65536, 0, soon + std::chrono::microseconds(refusal.value - 1)).status,
              Status::busy)
        << name;
    EXPECT_EQ(issuer.take(65536, 0, soon + std::chrono::microseconds(refusal.value)).status,
              Status::ok)
        << name;
  }
}

TEST_F(IssuerTest, IssuesOnlyAboveTheFloorAndUpToTheCeiling) {
  issuer.set_permit({Status::ok, {0, 1}, test_time, test_time + 5ms});
  EXPECT_EQ(status_at(test_time + 1ms - 1ns), Status::busy);
  EXPECT_EQ(status_at(test_time + 1ms), Status::ok);
  EXPECT_EQ(status_at(test_time + 5ms), Status::ok);
  EXPECT_FALSE(issuer.can_cut(1, test_time + 5ms + 1ns));
  EXPECT_EQ(status_at(test_time + 5ms + 1ns), Status::no_lease);
}

TEST_F(IssuerTest, AfterWaitsForItsOwnClockAndRefusesTheFarFuture) {
  const Tick tick = layout.tick_at(test_time);
  const Id higher_worker = layout.compose({tick, 900, 0});
  EXPECT_EQ(issuer.take(1, higher_worker, test_time), Grant::refusal(Status::busy, 1000));
  EXPECT_GT(issuer.take(1, higher_worker, test_time + 1ms).value, higher_worker);
  EXPECT_EQ(status_at(test_time, layout.compose({tick + 2000, 0, 0})), Status::busy);
  EXPECT_EQ(status_at(test_time, layout.compose({tick + 2001, 0, 0})), Status::bad_request);
}

TEST_F(IssuerTest, ATickThatIsNotAdmittedIsNeverOpened) {
  ASSERT_EQ(status_at(test_time), Status::ok);
  EXPECT_EQ(gate.halt(), test_time);
  EXPECT_EQ(status_at(test_time + 1ms), Status::no_lease);
  issuer.set_permit(open_permit());
  EXPECT_FALSE(issuer.can_cut(1, test_time + 1ms));
}

// The next halt would not count it.
TEST_F(IssuerTest, ATickDoesNotOutliveItsTerm) {
  ASSERT_EQ(status_at(test_time), Status::ok);
  gate.halt();
  Permit next = open_permit();
  next.term = gate.term();
  issuer.set_permit(next);
  EXPECT_FALSE(issuer.can_cut(1, test_time));
  EXPECT_EQ(status_at(test_time + 1ms), Status::ok);
}

TEST(Issuer, AHaltCountsTheLastTickOfARunThatSpansSeveral) {
  const Layout layout = find_layout("compact").layout;
  TickGate gate;
  Issuer issuer(layout, gate, 2s, 1);
  issuer.set_permit(open_permit({1, 1}));
  const Grant grant = issuer.take(1000, 0, test_time);
  ASSERT_GT(layout.decompose(grant.last()).tick, layout.decompose(grant.value).tick);
  EXPECT_EQ(gate.halt(), layout.start_of(layout.decompose(grant.last()).tick));
}

static_assert(!std::is_constructible_v<AdmittedTick, TickIds>);
static_assert(!std::is_copy_constructible_v<AdmittedTick>);

TEST(Issuer, EveryLayoutEndsWithExhausted) {
  for (const auto& [name, layout, foreign] : named_layouts()) {
    TickGate gate;
    Issuer issuer(layout, gate, 2s, 1);
    issuer.set_permit(open_permit({1, 1}));
    for (const Nanos left : {Nanos(2s), Nanos(1)}) {
      const Grant grant = issuer.take(UINT16_MAX, 0, layout.end() - left);
      EXPECT_EQ(grant.status, Status::ok) << name;
      EXPECT_EQ(grant.last() >> 63, 0U) << name;
    }
    EXPECT_FALSE(issuer.can_cut(1, layout.end())) << name;
    EXPECT_EQ(issuer.take(1, 0, layout.end()).status, Status::exhausted) << name;
  }
}

TEST_F(IssuerTest, IdsTakenSlowlySpreadEvenlyOverShards) {
  constexpr int each = 100 * 1024;
  std::array<std::vector<Id>, 2> taken;  // by two consumers, in turn
  for (int i = 0; i < 2 * each; ++i)
    taken[i % 2].push_back(issuer.take(1, 0, test_time + i * 7ms).value);
  for (const std::vector<Id>& ids : taken) {
    for (const int modulus : {2, 16, 1024}) {
      std::vector<int> shards(modulus);
      for (const Id id : ids) ++shards[id % modulus];
      const double expected = static_cast<double>(each) / modulus;
      for (const int count : shards) EXPECT_NEAR(count, expected, 5 * std::sqrt(expected));
    }
  }
}

TEST(Issuer, IdsRiseAndStayHonestWhateverTheClockDoes) {
  check_property([](std::uint64_t seed) {
    Random random(seed);
    const Layout layout = named_layouts()[random.below(named_layouts().size())].layout;
    const bool adjacent = layout.order == FieldOrder::time_worker_sequence;
    const WorkerRange range{4, adjacent ? 4U : 1U};
    TickGate gate;
    Issuer issuer(layout, gate, 2s, seed);
    issuer.set_permit(open_permit(range));
    UnixTime now = test_time;
    Id last = 0;
    for (int i = 0; i < 300; ++i) {
      now += random.between<Nanos>(-layout.tick, 2 * layout.tick) * (random.one_in(20) ? 50 : 1);
      const auto count = static_cast<std::uint32_t>(1 + random.below(Id{1} << random.below(17)));
      const Grant grant =
          issuer.can_cut(count, now) ? issuer.cut(count) : issuer.take(count, 0, now);
      if (grant.status == Status::busy) continue;
      RC_ASSERT(grant.value > last && grant.count >= 1 && grant.count <= count);
      last = grant.last();
      for (const Id id : {grant.value, last}) {
        const IdFields fields = layout.decompose(id);
        const Nanos lag = now - layout.start_of(fields.tick);
        RC_ASSERT(range.overlaps({fields.worker, 1}));
        RC_ASSERT(lag.count() >= 0 && lag.count() <= std::max<Nanos>(1ms, layout.tick).count());
      }
    }
    RC_ASSERT(last != 0U);
  });
}

}  // namespace snowgun
