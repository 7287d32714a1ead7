// Named clients: their streams, their limits and their accounts; and the sample of sources.
#include <map>

#include "core/protocol/trailer.h"
#include "tests/support/fixtures.h"
#include "tests/support/property.h"

namespace snowgun {

class NamedClients : public testing::Test {
 protected:
  static constexpr Key billing{1, {1}};
  static constexpr Key master{2, {2}};

  NamedClients() {
    for (TestCore& each : cores) {
      for (const StreamSpec& spec : {StreamSpec{.name = "counter", .kind = CounterSpec{}},
                                     StreamSpec{.name = "code", .kind = CodeSpec{}},
                                     StreamSpec{.name = "secret", .kind = CounterSpec{}}}) {
        Lane& lane = each.link.add_lane(spec, 2s, 1);
        each.link.publish(lane, open_permit());
        lane.counter().refills.push({.block = {0, 1'000'000'000}});
      }
    }
    configure(std::nullopt);
  }

  // `billing` may use all but the stream "secret".
  void configure(std::optional<std::uint64_t> rate, bool takes_unsigned = false) {
    auto policy = std::make_shared<AccessPolicy>();
    policy->rules.takes_unsigned = takes_unsigned;
    policy->rules.keys.put(0, billing);
    policy->rules.keys.put(1, master);
    NamedClient client{.number = 7, .streams = 0b0111};
    if (rate) client.limit.emplace(*rate, cores.size(), bucket);
    policy->add(client, {0});
    for (TestCore& each : cores) each.link.set_policy(policy);
  }

  std::vector<Grant> send(const std::vector<Request>& requests, const Key& key = billing,
                          std::size_t core = 0) {
    ClockSegment segment = segment_at(test_time + elapsed);
    segment.base_tsc = TscTicks{tsc_origin + elapsed.count()};
    cores[core].link.clock.write(segment);
    cores[core].begin(segment.base_tsc);
    Buffer bytes = datagram_of(requests);
    bytes.resize(bytes.size() + trailer_size);
    sign(bytes, key);
    EXPECT_EQ(serve_one(cores[core].responder, bytes), DropReason::none);
    std::vector<Grant> grants(requests.size());
    for (std::size_t i = 0; i < grants.size(); ++i)
      grants[i] = read_reply(&bytes[i * message_size]).value().grant;
    return grants;
  }
  Grant take(const char* stream, std::uint32_t count = 1, const Key& key = billing,
             std::size_t core = 0) {
    return send({{.count = count, .stream = crc32c(stream)}}, key, core).front();
  }
  const Account& account(std::uint16_t lane) { return cores[0].link.accounts()->of(7, lane); }

  std::array<TestCore, 3> cores;
  std::shared_ptr<TokenBucket> bucket = std::make_shared<TokenBucket>();
  std::uint64_t tsc_origin = std::uint64_t{1} << 50;
  Nanos elapsed{};
};

TEST_F(NamedClients, AnotherStreamIsForbiddenInEveryOperationEvenOnceWarm) {
  ASSERT_EQ(take("secret", 1, master).value, 1U);
  for (const Operation operation : {Operation::take, Operation::describe, Operation::identify}) {
    const Request request{.operation = operation, .stream = crc32c("secret")};
    EXPECT_THAT(send({request, request}), testing::Each(Grant::refusal(Status::forbidden)));
  }
  EXPECT_EQ(take("secret", 1, master).value, 2U);
  EXPECT_EQ(take("none").status, Status::unknown_stream);
  EXPECT_EQ(account(3).replies[static_cast<std::size_t>(Status::forbidden)].get(), 4U);
}

TEST_F(NamedClients, LikeRequestsUnderDifferentKeysAreJudgedApart) {
  configure(std::nullopt, true);
  ASSERT_EQ(take("secret", 1, master).value, 1U);
  const std::array<const Key*, 6> keys{&master, &billing, nullptr, &billing, &billing, &master};
  std::array<Buffer, keys.size()> texts;
  Burst burst;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    texts[i] = datagram_of({{.stream = crc32c("secret")}});
    if (keys[i] != nullptr) {
      texts[i].resize(message_size + trailer_size);
      sign(texts[i], *keys[i]);
    }
    burst.add(texts[i]);
  }
  cores[0].responder.serve(burst);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    EXPECT_EQ(read_reply(texts[i].data()).value().grant.status,
              keys[i] == &billing ? Status::forbidden : Status::ok);
    EXPECT_TRUE(keys[i] == nullptr || is_signed(texts[i], *keys[i]));
  }
}

TEST_F(NamedClients, ASecondsWorthIsGivenAtOnceAndThenTheWaitIsExact) {
  configure(5000);
  elapsed = 1h;
  EXPECT_EQ(take("counter", 5001), Grant::refusal(Status::too_many, 5000));
  EXPECT_EQ(take("counter", 5000).count, 5000U);
  EXPECT_EQ(take("counter", 10, billing, 1), Grant::refusal(Status::busy, 2000));
  EXPECT_EQ(take("code"), Grant::refusal(Status::busy, 200));
  EXPECT_EQ(take("counter", 60'000, master).status, Status::ok);
  elapsed += 2ms - 1ns;
  EXPECT_EQ(take("counter", 10), Grant::refusal(Status::busy, 1));
  elapsed += 1ns;
  EXPECT_EQ(take("counter", 10).status, Status::ok);
  EXPECT_EQ(account(1).ids.get(), 5010U);
  EXPECT_EQ(account(1).limited.get(), 1U);
}

TEST_F(NamedClients, ASnowflakeRequestGetsWhatTheLimitLeaves) {
  configure(5000);
  EXPECT_EQ(take("default", 65536).count, 5000U);
  elapsed += 10ms;
  EXPECT_EQ(take("default", 65536), Grant::refusal(Status::busy, 200));
  elapsed += 90ms;
  EXPECT_EQ(take("default", 65536).count, 500U);
}

TEST_F(NamedClients, OnlyIdsThatAreGrantedCount) {
  configure(100);
  cores[1].link.publish(cores[1].lane, {});
  for (int i = 0; i < 10; ++i) ASSERT_EQ(take("default", 100, billing, 1).status, Status::no_lease);
  EXPECT_EQ(take("secret", 100).status, Status::forbidden);
  EXPECT_EQ(take("code", 500).count, 1U);
  EXPECT_EQ(take("counter", 99).status, Status::ok);
  EXPECT_EQ(take("code").status, Status::busy);
}

TEST_F(NamedClients, AReloadDoesNotFillTheBucket) {
  configure(100);
  ASSERT_EQ(take("counter", 100).status, Status::ok);
  configure(1000);
  EXPECT_EQ(take("counter", 1), Grant::refusal(Status::busy, 1000));
}

TEST_F(NamedClients, AResetTscCostsAClientAtMostASecond) {
  configure(100);
  ASSERT_EQ(take("counter").status, Status::ok);
  tsc_origin = 0;
  EXPECT_EQ(take("counter", 100), Grant::refusal(Status::busy, 1'000'000));
  elapsed += 1s;
  EXPECT_EQ(take("counter", 100).status, Status::ok);
}

TEST_F(NamedClients, OverAnyCoresAndStreamsAGreedyClientGetsItsRateAndNeverMore) {
  check_property([this](std::uint64_t seed) {
    Random random(seed);
    const std::uint64_t rate = 1000 + random.below(random.one_in(2) ? 20'000 : 3'000'000);
    const std::size_t reached = 1 + random.below(cores.size());
    configure(rate);
    elapsed += 2s;
    const Nanos start = elapsed;
    double ids = 0;
    for (int step = 0; step < 12; ++step) {
      elapsed += step == 0 ? 0ns : random.between<Nanos>(0ms, 30ms);
      for (bool more = true; more;) {
        const auto count = static_cast<std::uint32_t>(1 + random.below(rate / 200));
        const Request request{.count = count,
                              .stream = crc32c(random.one_in(3) ? "default" : "counter")};
        for (const Grant& grant :
             send(std::vector(1 + random.below(32), request), billing, random.below(reached))) {
          ids += grant.count;
          more = grant.status == Status::ok || request.stream != crc32c("counter");
        }
      }
      const double allowed = static_cast<double>(rate) * (1 + to_seconds(elapsed - start));
      RC_ASSERT(ids <= allowed && ids >= 0.99 * allowed);
    }
  });
}

TEST(KeyRing, FindsEachOfTheMostKeysAndNoOther) {
  Random random(1);
  KeyRing ring;
  std::map<std::uint64_t, KeySlot> slots;
  for (KeySlot slot = 0; slots.size() < max_keys; slot += 2) {
    const auto number = static_cast<std::uint32_t>(slot < 100 ? slot : random.next());
    ring.put(slot, {number});
    slots[number] = slot;
  }
  for (const auto& [number, slot] : slots) {
    EXPECT_EQ(ring.slot_of(number), slot);
    EXPECT_EQ(ring.slot_of(number + 1), no_key);
    EXPECT_EQ(ring.slot_of(number | std::uint64_t{1} << 32), no_key);
  }
}

TEST(Accounts, PastTheirSupplyAClientIsStillCountedWithoutItsStream) {
  const auto accounts = std::make_unique<Accounts>();
  for (std::uint32_t client = 0; client < max_clients; ++client) {
    for (std::uint16_t lane = 0; lane < 100; ++lane) accounts->of(client, lane).ids.add(client);
  }
  std::map<std::uint32_t, std::uint64_t> ids;
  for (const Account& account : accounts->all()) ids[account.client] += account.ids.get();
  for (std::uint32_t client = 0; client < max_clients; ++client)
    EXPECT_EQ(ids[client], 100 * client);
  EXPECT_EQ(accounts->of(1, 99).lane, 99);
  EXPECT_EQ(accounts->of(255, 0).lane, Account::no_lane);
}

TEST(SourceSampler, EstimatesEachSourcesShareOfAFloodFromFewSamples) {
  for (const std::size_t size : {1UL, max_burst}) {
    SourceSampler sampler;
    std::array<double, 2> estimates{};
    constexpr std::size_t rounds = 40;
    constexpr std::size_t each_round = 64'000;
    std::size_t samples = 0;
    for (std::size_t round = 0, sent = 0; round < rounds; ++round) {
      for (Burst burst; sent < (round + 1) * each_round; burst.clear()) {
        while (burst.size < size) burst.add({}, {{++sent % 4 == 0}});
        sampler.note(burst, burst.live, false);
      }
      for (; const auto sample = sampler.pop(); ++samples)
        estimates.at(sample->source.bytes[0]) += sample->datagrams;
    }
    EXPECT_NEAR(estimates[0] / rounds / each_round, 0.75, 0.07);
    EXPECT_NEAR(estimates[1] / rounds / each_round, 0.25, 0.05);
    EXPECT_LT(samples / rounds, 250U);
  }
}

}  // namespace snowgun
