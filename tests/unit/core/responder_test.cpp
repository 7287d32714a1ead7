#include "core/serve/responder.h"

#include "core/base/random.h"
#include "core/serve/dataplane_settings.h"
#include "tests/support/fixtures.h"
#include "tests/support/property.h"

namespace snowgun {

std::vector<DropReason> serve_burst(TestCore& core, std::vector<Buffer>& datagrams) {
  Burst burst;
  for (Buffer& bytes : datagrams) burst.add(bytes);
  core.responder.serve(burst);
  std::vector<DropReason> reasons(burst.size);
  for (std::size_t i = 0; i < burst.size; ++i) reasons[i] = burst.dropped(i);
  return reasons;
}

TEST(Responder, AnswersEachMessageInOrder) {
  TestCore core;
  Buffer bytes = datagram_of({take_request(3), {.tag = 5, .stream = 1}, take_request(2)});
  ASSERT_EQ(serve_one(core.responder, bytes), DropReason::none);
  EXPECT_EQ(read_reply(&bytes[32])->tag, 5U);
  EXPECT_EQ(read_reply(&bytes[32])->grant, Grant::refusal(Status::unknown_stream));
  EXPECT_EQ(read_reply(&bytes[64])->grant.value, read_reply(bytes.data())->grant.value + 3);
  EXPECT_EQ(core.lane.ids.get(), 5U);
}

TEST(Responder, RequestsInOneDatagramGetWhatTheyWouldGetApart) {
  TestCore together;
  TestCore apart;
  Random random(4);
  for (int round = 0; round < 2000; ++round) {
    for (TestCore* core : {&together, &apart}) core->set_time(test_time + round * 100us);
    std::vector requests(1 + random.below(32),
                         take_request(1 + static_cast<std::uint32_t>(random.below(900))));
    if (random.one_in(4)) requests[random.below(requests.size())].count = 2;
    Buffer bytes = datagram_of(requests);
    ASSERT_EQ(serve_one(together.responder, bytes), DropReason::none);
    for (std::size_t i = 0; i < requests.size(); ++i)
      ASSERT_EQ(read_reply(&bytes[i * message_size])->grant, apart.ask(requests[i]));
  }
  EXPECT_EQ(together.lane.ids.get(), apart.lane.ids.get());
}

TEST(Responder, AnyFlippedBitDropsTheWholeDatagramAndConsumesNothing) {
  TestCore core;
  core.ask(take_request());  // so that a tick is open
  for (const std::size_t count : {2, 9}) {
    const Buffer good = datagram_of(std::vector(count, take_request()));
    for (std::size_t bit = 0; bit < good.size() * 8; ++bit) {
      Buffer bytes = good;
      bytes[bit / 8] ^= 1U << bit % 8;
      EXPECT_EQ(serve_one(core.responder, bytes),
                bit / 8 % 32 < 2 ? DropReason::magic : DropReason::crc);
    }
  }
  EXPECT_EQ(core.lane.ids.get(), 1U);
}

TEST(Responder, ADroppedDatagramLeavesTheRestOfItsBurstAsTheyWouldBeWithoutIt) {
  TestCore together;
  TestCore apart;
  Random random(5);
  for (int round = 0; round < 500; ++round) {
    for (TestCore* core : {&together, &apart}) core->set_time(test_time + round * 300us);
    std::vector<Buffer> datagrams(max_burst);
    for (Buffer& datagram : datagrams) {
      std::vector<Request> requests(round == 0 ? max_messages : 1 + random.below(10));
      for (std::uint32_t i = 0; i < requests.size(); ++i)
        requests[i] = take_request(round == 0 ? 1 + i % 2 : random.one_in(5) ? 2 : 1);
      datagram = datagram_of(requests);
      if (round > 0 && random.one_in(3)) datagram[random.below(datagram.size())] ^= 1;
    }
    std::vector<Buffer> alone = datagrams;
    const std::vector<DropReason> reasons = serve_burst(together, datagrams);
    for (std::size_t i = 0; i < max_burst; ++i)
      ASSERT_EQ(reasons[i], serve_one(apart.responder, alone[i]));
    ASSERT_EQ(datagrams, alone);
  }
}

TEST(Responder, LibrariesDatagramsGetTogetherWhatTheyWouldGetApart) {
  TestCore together;
  TestCore apart;
  Random random(6);
  for (int round = 0; round < 300; ++round) {
    for (TestCore* core : {&together, &apart}) core->set_time(test_time + round * 300us);
    std::vector<Request> requests(1 + random.below(5));
    std::vector<Buffer> datagrams(1 + random.below(max_burst));
    for (Buffer& datagram : datagrams) {
      for (Request& request : requests) {
        if (request.stream == 0 || random.one_in(30)) {
          request = take_request(1 + static_cast<std::uint32_t>(random.below(2)));
          request.operation = &request == &requests.back()
                                  ? Operation::take
                                  : static_cast<Operation>(1 + random.below(4));
          request.argument = random.one_in(3) ? identify_part::pool_summary : 0;
        }
        request.tag = random.next();
      }
      datagram = datagram_of(requests);
      if (random.one_in(30)) datagram[random.below(datagram.size())] ^= 1;
    }
    std::vector<Buffer> alone = datagrams;
    const std::vector<DropReason> reasons = serve_burst(together, datagrams);
    for (std::size_t i = 0; i < alone.size(); ++i)
      ASSERT_EQ(reasons[i], serve_one(apart.responder, alone[i]));
    ASSERT_EQ(datagrams, alone);
  }
  for (std::size_t status = 0; status < status_names.size(); ++status)
    EXPECT_EQ(together.lane.replies[status].get(), apart.lane.replies[status].get());
}

TEST(Responder, LikeRequestsThatAddUpPastThirtyTwoBitsEachGetTheirOwnRun) {
  TestCore core({.name = "default", .max_batch = 1U << 30, .kind = CounterSpec{}});
  core.lane.counter().refills.push({.block = {0, std::uint64_t{1} << 40}});
  ASSERT_EQ(core.ask(take_request()).value, 1U);
  Buffer bytes = datagram_of(std::vector(8, take_request(1U << 30)));
  serve_one(core.responder, bytes);
  EXPECT_EQ(read_reply(&bytes[7 * message_size])->grant.value, 2 + (std::uint64_t{7} << 30));
  EXPECT_EQ(core.ask(take_request()).value, 2 + (std::uint64_t{8} << 30));
}

TEST(Responder, TakesOneTo32WholeMessagesAndNoReply) {
  TestCore core;
  for (std::size_t size = 0; size <= 33 * message_size; ++size) {
    Buffer bytes = datagram_of(std::vector(33, take_request()));
    bytes.resize(size);
    const bool whole = size > 0 && size <= 1024 && size % 32 == 0;
    EXPECT_EQ(serve_one(core.responder, bytes) == DropReason::none, whole) << size;
    if (whole) {
      EXPECT_EQ(serve_one(core.responder, bytes), DropReason::reply);
    }
  }
}

TEST(Responder, RefusesCountsOutsideTheLimitsEvenOnceWarm) {
  TestCore core;
  ASSERT_EQ(core.ask(take_request()).status, Status::ok);
  EXPECT_EQ(core.ask(take_request(0)), Grant::refusal(Status::bad_request));
  EXPECT_EQ(core.ask(take_request(65537)), Grant::refusal(Status::too_many, 65536));
  EXPECT_EQ(core.ask(take_request(65536)).status, Status::ok);
}

TEST(Network, EndsAtExactlyItsPrefix) {
  const auto contains = [](const char* network, const char* address) {
    return Network::parse(network).contains(*IpAddress::parse(address));
  };
  EXPECT_TRUE(contains("10.0.2.0/23", "10.0.3.255"));
  EXPECT_FALSE(contains("10.0.2.0/23", "10.0.4.0"));
  EXPECT_FALSE(contains("10.0.2.0/23", "10.0.1.255"));
  EXPECT_TRUE(contains("fd00::/127", "fd00::1"));
  EXPECT_FALSE(contains("fd00::/127", "fd00::2"));
  EXPECT_FALSE(contains("0.0.0.0/0", "fd00::1"));
}

TEST(DataplaneSettings, FindsDevicesHoweverEalSpellsThem) {
  const DataplaneSettings settings{.eal = {"-a", "3B:00.0,x=1", "-a0000:3b:00.1", "--allow=af:00.0",
                                           "--allow", "af:00.1", "-m", "256", "--vdev",
                                           "net_af_xdp0,iface=eth1"}};
  EXPECT_THAT(settings.pci_devices(),
              testing::ElementsAre("0000:3b:00.0", "0000:3b:00.1", "0000:af:00.0", "0000:af:00.1"));
  EXPECT_THAT(settings.kernel_interfaces(), testing::ElementsAre("eth1"));
}

TEST(Responder, ASegmentHoldsForOneSecond) {
  TestCore core;
  core.begin(TscTicks{999'999'999});
  EXPECT_EQ(core.ask(take_request()).status, Status::ok);
  core.begin(TscTicks{1'000'000'000});
  EXPECT_EQ(core.ask(take_request()).status, Status::busy);
}

TEST(Responder, AHaltStopsACoreInTheMiddleOfABurst) {
  TestCore core;
  ASSERT_EQ(core.ask(take_request()).status, Status::ok);
  core.begin(TscTicks{5'000'000});
  EXPECT_EQ(core.link.halt(), test_time);
  EXPECT_EQ(core.ask(take_request()).status, Status::no_lease);
  EXPECT_EQ(core.ask(take_request()).status, Status::no_lease);
}

// Each route to a grant, as a function that asks for one id and says whether it got one.
class EveryRoute : public testing::TestWithParam<bool (*)(TestCore&)> {};

// The core's burst is in a new tick when control halts it, and no new permit has been published.
TEST_P(EveryRoute, GivesNoIdFromATickThatWasNotAdmitted) {
  TestCore core;
  ASSERT_EQ(core.ask(take_request()).status, Status::ok);
  core.begin(TscTicks{5'000'000});
  ASSERT_EQ(core.link.halt(), test_time);
  ASSERT_EQ(core.ask(take_request()).status, Status::no_lease);

  // The next burst reads the old permit again, for a request that never reaches the gate.
  core.begin(TscTicks{5'000'001});
  const Layout layout = find_layout("snowflake").layout;
  const Id ahead = layout.compose({layout.tick_at(test_time + 9ms), 0, 0});
  ASSERT_NE(core.ask(take_request(1, ahead)).status, Status::ok);
  EXPECT_FALSE(GetParam()(core));
  EXPECT_EQ(core.lane.ids.get(), 1U);
}

TEST_P(EveryRoute, GivesIdsWhileThereIsNoHalt) {
  TestCore core;
  ASSERT_EQ(core.ask(take_request()).status, Status::ok);
  EXPECT_TRUE(GetParam()(core));
}

bool by_plain_take(TestCore& core) { return core.ask(take_request()).status == Status::ok; }

bool by_take_after(TestCore& core) { return core.ask(take_request(1, 1)).status == Status::ok; }

bool by_like_requests(TestCore& core) {
  Buffer bytes = datagram_of({take_request(), take_request()});
  serve_one(core.responder, bytes);
  return read_reply(bytes.data()).value().grant.status == Status::ok;
}

bool by_like_datagrams(TestCore& core) {
  std::vector datagrams(2, datagram_of({take_request()}));
  serve_burst(core, datagrams);
  return read_reply(datagrams[1].data()).value().grant.status == Status::ok;
}

INSTANTIATE_TEST_SUITE_P(Responder, EveryRoute,
                         testing::Values(by_plain_take, by_take_after, by_like_requests,
                                         by_like_datagrams));

}  // namespace snowgun
