// The clients with real sockets and threads, against a core served from a thread of the test's.
#include <gtest/gtest.h>
#include <poll.h>
#include <sanitizer/allocator_interface.h>
#include <snowgun/client.h>
#include <snowgun/snowgun.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <fstream>
#include <mutex>
#include <set>
#include <thread>

#include "tests/support/fixtures.h"
#include "tests/unit/client/scripted_server.h"
#include "tools/client/cpp/net/resolve.h"

namespace snowgun {

thread_local std::size_t allocations = 0;

class ClientTest : public testing::Test {
 protected:
  ClientTest() {
    SocketAddress bound = Endpoint{*IpAddress::parse("127.0.0.1"), 0}.socket_address();
    socklen_t size = bound.size();
    EXPECT_EQ(bind(socket_.get(), &bound.any, size), 0);
    getsockname(socket_.get(), &bound.any, &size);
    address = "localhost:" + std::to_string(ntohs(bound.v4.sin_port));
    thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  }

  // From now on this answers, in place of the core.
  void script(const ScriptedServer& server) {
    const std::lock_guard lock(mutex_);
    scripted_ = server;
  }

  std::uint64_t values_granted() {
    const std::lock_guard lock(mutex_);
    return scripted_ ? scripted_->granted : 0;
  }

  std::string address;

 private:
  void serve(const std::stop_token& stop) {
    std::array<std::uint8_t, max_datagram_size> bytes{};
    pollfd requests{socket_.get(), POLLIN, 0};
    for (UnixTime now = test_time; !stop.stop_requested(); now += 1ms) {
      if (poll(&requests, 1, 10) <= 0) continue;
      SocketAddress peer{};
      socklen_t peer_size = sizeof peer;
      const auto size = static_cast<std::size_t>(
          recvfrom(socket_.get(), bytes.data(), bytes.size(), 0, &peer.any, &peer_size));
      core_.set_time(now);
      if (const std::lock_guard lock(mutex_); scripted_) {
        scripted_->serve({bytes.data(), size});
      } else {
        serve_one(core_.responder, {bytes.data(), size});
      }
      sendto(socket_.get(), bytes.data(), size, 0, &peer.any, peer_size);
    }
  }

  TestCore core_;
  std::mutex mutex_;
  std::optional<ScriptedServer> scripted_;
  UdpSocket socket_{socket(AF_INET, SOCK_DGRAM, 0)};
  std::jthread thread_;
};

TEST_F(ClientTest, ThreadsThatShareAClientNeverShareAnIdAndEachSeesItsOwnRise) {
  Client client({address}, {.ordered = true});
  std::array<std::vector<Id>, 4> taken;
  {
    std::vector<std::jthread> threads;
    threads.reserve(taken.size());
    for (auto& ids : taken) {
      threads.emplace_back([&] {
        for (int i = 0; i < 30'000; ++i)
          ids.push_back(i % 500 == 0 ? client.take(3).first : client.next());
      });
    }
  }
  std::set<Id> all;
  for (const auto& ids : taken) {
    EXPECT_TRUE(std::ranges::is_sorted(ids));
    all.insert(ids.begin(), ids.end());
  }
  EXPECT_EQ(all.size(), 120'000U);
}

TEST(NewId, TwoCopiesOfASnapshotShareNoRandomBits) {
  new_id(Format::uuid4);
  std::array<int, 2> channel{};
  ASSERT_EQ(pipe(channel.data()), 0);
  // A fork that wipes nothing is a snapshot.
  std::vector<std::pair<void*, std::size_t>> wiped;
  std::ifstream maps("/proc/self/smaps");
  void* begin = nullptr;
  void* end = nullptr;
  for (std::string line; std::getline(maps, line);) {
    if (line.find('-') < line.find(' ')) std::sscanf(line.c_str(), "%p-%p", &begin, &end);
    if (line.starts_with("VmFlags:") && line.find(" wf") != std::string::npos)
      wiped.emplace_back(begin, static_cast<char*>(end) - static_cast<char*>(begin));
  }
  ASSERT_FALSE(wiped.empty());
  for (const auto& [page, size] : wiped) madvise(page, size, MADV_KEEPONFORK);
  const pid_t child = fork();
  for (const auto& [page, size] : wiped) madvise(page, size, MADV_WIPEONFORK);
  constexpr Nanos longer_than_random_bits_are_kept = 150ms;
  std::this_thread::sleep_for(longer_than_random_bits_are_kept);
  const IdValue own = new_id(Format::uuid4);
  if (child == 0) _exit(write(channel[1], &own, sizeof own) > 0 ? 0 : 1);
  waitpid(child, nullptr, 0);
  close(channel[1]);
  IdValue childs = own;
  ASSERT_EQ(read(channel[0], &childs, sizeof childs), static_cast<ssize_t>(sizeof childs));
  close(channel[0]);
  EXPECT_NE(childs, own);
}

TEST_F(ClientTest, AForkedChildSharesNoIdAndNoRandomBitsWithItsParent) {
  Client client({address});
  const auto draw = [&] {
    std::array<IdValue, 200> ids;
    for (std::size_t i = 0; i < ids.size(); ++i)
      ids[i] = i % 2 == 0 ? IdValue(client.next()) : new_id(Format::uuid4);
    return ids;
  };
  draw();
  std::array<int, 2> channel{};
  ASSERT_EQ(pipe(channel.data()), 0);
  const pid_t child = fork();
  const auto own = draw();
  if (child == 0) _exit(write(channel[1], own.data(), sizeof own) > 0 ? 0 : 1);
  waitpid(child, nullptr, 0);
  close(channel[1]);
  auto childs = own;
  ASSERT_EQ(read(channel[0], childs.data(), sizeof childs), static_cast<ssize_t>(sizeof childs));
  close(channel[0]);
  std::set all(own.begin(), own.end());
  all.insert(childs.begin(), childs.end());
  EXPECT_EQ(all.size(), 400U);
}

TEST_F(ClientTest, AForkedChildTakesAtMostTwiceTheValuesThatItUses) {
  script(ScriptedServer::counter(1));
  Client client({address});
  client.next();
  const pid_t child = fork();
  if (child == 0) _exit(client.next() > 1 ? 0 : 1);
  waitpid(child, nullptr, 0);
  EXPECT_LE(Client({address}, {.prefetch = false}).next(), 5U);
}

TEST_F(ClientTest, AForkedChildsOwnDescriptorsAreLeftAlone) {
  Client client({address});
  client.next();
  const pid_t child = fork();
  if (child == 0) {
    const int own = dup(STDIN_FILENO);
    for (int number = 3; number < own; ++number) dup2(own, number);
    client.next();
    _exit(dup(own) > own + 1 ? 0
                             : 1);  // so the client's new ones lie above, and none below is free
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(ClientTest, OneThreadsRefusalIsNotAnothers) {
  Client client({address}, {.prefetch = false});
  client.next();
  const std::jthread asking_wrongly([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::yield())
      EXPECT_THROW(client.take_block(5), ClientError);
  });
  for (int i = 0; i < 200; ++i) EXPECT_NO_THROW(client.next());
}

TEST_F(ClientTest, APollingClientDoesNotAllocateAfterSetUp) {
  PollingClient client({address});
  __sanitizer_install_malloc_and_free_hooks(
      [](const volatile void*, std::size_t) { ++allocations; }, [](const volatile void*) {});
  const std::size_t before = allocations;
  for (int taken = 0; taken < 100'000;) {
    client.poll(std::chrono::steady_clock::now());
    while (client.try_next()) ++taken;
  }
  EXPECT_EQ(allocations, before);
  EXPECT_FALSE(client.error(Cause::none).what()[0] == '\0' ||
               allocations == before);  // so the count does count
}

TEST_F(ClientTest, NorDoesItAllocateToCheckItsValuesOrToSetAServerAside) {
  script(ScriptedServer::counter(1));
  PollingClient client({address});
  __sanitizer_install_malloc_and_free_hooks(
      [](const volatile void*, std::size_t) { ++allocations; }, [](const volatile void*) {});
  const std::size_t before = allocations;
  TimePoint now{1h};
  for (int taken = 0; taken < 1000; taken += client.try_next() ? 1 : 0) client.poll(now += 10ms);
  EXPECT_EQ(allocations, before);

  script(ScriptedServer::counter(2));
  for (bool set_aside = false; !set_aside; set_aside = !client.set_aside().empty()) {
    const std::size_t so_far = allocations;
    client.poll(now += 1ms);
    client.try_next();
    ASSERT_EQ(allocations, so_far);
  }
}

TEST_F(ClientTest, ABlockSkipsNoneOfTheValuesThatThreadsShare) {
  script(ScriptedServer::counter(1));
  Client client({address});
  Id last = 0;
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < 1000; ++i) last = client.next();
    ASSERT_EQ(client.take_block(1).first, last + 1);
  }
}

TEST_F(ClientTest, ThreadsTakeAtMostTwiceTheValuesThatTheyUse) {
  for (const int threads : {1, 4}) {
    for (const int each : {1, 2, 50, 2'500, 25'000}) {
      script(ScriptedServer::counter(1));
      Client client({address});
      {
        std::vector<std::jthread> takers(threads);
        for (std::jthread& taker : takers) {
          taker = std::jthread([&] {
            for (int i = 0; i < each; ++i) client.next();
          });
        }
      }
      // The server answers in order, so this comes after whatever is on its way.
      Client({address}, {.prefetch = false}).next();
      EXPECT_LE(values_granted() - 1, 2U * threads * each) << threads << " threads";
    }
  }
}

TEST_F(ClientTest, ACallThatWaitsHoldsUpNoOtherStreamAndCanBeInterrupted) {
  Client client({address}, {.deadline = 1h}, {.background = true});
  client.next();
  std::atomic<bool> interrupted = false;
  client.interrupt_when([&] { return interrupted.load(); });
  ScriptedServer busy = ScriptedServer::counter(1);
  busy.take_status = Status::busy;
  script(busy);
  std::jthread waiter([&] { EXPECT_THROW(client.stream("other", "acme").next(), ClientError); });
  while (client.statistics().waits < 2) std::this_thread::yield();
  EXPECT_EQ(client.statistics().failures, 0U);
  interrupted = true;
  waiter.join();
  EXPECT_EQ(client.statistics().failures, 1U);
}

TEST_F(ClientTest, StreamsAndNewServersAreSafeAcrossThreads) {
  script(ScriptedServer::counter(1));
  for (const bool background : {false, true}) {
    Client client({address}, {}, {.background = background});
    std::array<std::vector<Id>, 4> taken;
    {
      std::vector<std::jthread> threads(taken.size());
      for (std::size_t i = 0; i < taken.size(); ++i) {
        threads[i] = std::jthread([&, i] {
          for (std::uint64_t round = 0; round < 1500; ++round) {
            taken[i].push_back(client.stream("default", i % 2 == 0 ? round : 0).next());
            if (round % 300 == 0) client.set_servers({address});
          }
        });
      }
    }
    std::set<Id> all;
    for (const auto& ids : taken) all.insert(ids.begin(), ids.end());
    EXPECT_EQ(all.size(), 6000U);
  }
}

// Asking it for ids brings an event.
ScriptedServer without_a_lease() {
  ScriptedServer server = ScriptedServer::counter(1);
  server.take_status = Status::no_lease;
  return server;
}

TEST_F(ClientTest, AClientOutlastsAHookThatIsUsingIt) {
  script(without_a_lease());
  std::atomic<int> stage = 0;
  {
    Client client({address}, {.deadline = 200ms}, {.background = true});
    client.on_event([&](const ClientEvent&) {
      if (stage == 0) stage = 1;
      while (stage == 1) std::this_thread::yield();
      for (int i = 0; i < 1000; ++i) EXPECT_EQ(client.stream("other").statistics().ids, 0U);
    });
    EXPECT_THROW(client.next(), ClientError);
    while (stage == 0) std::this_thread::yield();
    stage = 2;
  }
}

TEST_F(ClientTest, AClientOutlastsItsHookThatHasReplacedItself) {
  script(without_a_lease());
  std::atomic<int> stage = 0;
  {
    Client client({address}, {.deadline = 200ms}, {.background = true});
    client.on_event(
        [&stage, held = std::make_shared<Client>(client.stream("other"))](const ClientEvent&) {
          held->on_event(nullptr);
          stage = 1;
          while (stage == 1) std::this_thread::yield();
          for (int i = 0; i < 1000; ++i) EXPECT_EQ(held->statistics().ids, 0U);
          stage = 3;
        });
    EXPECT_THROW(client.next(), ClientError);
    while (stage == 0) std::this_thread::yield();
    stage = 2;
  }
  EXPECT_EQ(stage, 3);
}

TEST_F(ClientTest, AHookAndWhatItHoldsEndWithTheClientThatItWasGivenTo) {
  script(without_a_lease());
  std::optional<Client> owner(std::in_place, std::vector{address}, ClientOptions{.deadline = 50ms});
  Client survivor = owner->stream("default");
  auto held = std::make_shared<Client>(owner->stream("other"));
  const std::weak_ptr<Client> watched = held;
  int events = 0;
  owner->on_event([&events, held = std::move(held)](const ClientEvent&) { ++events; });
  owner.reset();
  EXPECT_TRUE(watched.expired());
  EXPECT_THROW(survivor.next(), ClientError);
  EXPECT_FALSE(survivor.statistics().servers.at(0).healthy);
  EXPECT_EQ(events, 0);
}

TEST_F(ClientTest, APollerKeepsItsIdsAndItsDescriptorWhenItsServersChange) {
  script(ScriptedServer::counter(1));
  snowgun_failure failure{};
  snowgun_poller* poller = snowgun_poller_open_r(address.c_str(), nullptr, &failure);
  const int descriptor = snowgun_fd(poller);
  const std::string reversed = "127.0.0.1" + address.substr(address.find(':')) + ',' + address;
  for (std::uint64_t last = 0, id = 0; last < 2000;) {
    snowgun_poll(poller, std::chrono::steady_clock::now().time_since_epoch().count());
    if (snowgun_try_next(poller, &id) != SNOWGUN_OK) continue;
    ASSERT_GT(id, std::exchange(last, id));
    const char* servers = id % 200 == 0 ? address.c_str() : reversed.c_str();
    if (id % 100 == 0) ASSERT_EQ(snowgun_poller_set_servers(poller, servers, &failure), SNOWGUN_OK);
  }
  EXPECT_EQ(snowgun_fd(poller), descriptor);
  EXPECT_EQ(snowgun_poller_set_key_file(poller, "/missing", &failure), SNOWGUN_BAD_REQUEST);
  EXPECT_THAT(failure.text, testing::HasSubstr("/missing"));
  snowgun_poller_explain(poller, SNOWGUN_UNAVAILABLE, &failure);
  EXPECT_THAT(failure.text, testing::HasSubstr("no ids from stream"));
  snowgun_totals totals{};
  snowgun_server server{};
  EXPECT_GE(snowgun_poller_statistics(poller, &totals, &server, 1), 1U);
  EXPECT_GT(totals.ids, 1000U);
  EXPECT_GT(server.requests, 0U);
  snowgun_poller_close(poller);
}

TEST_F(ClientTest, TheCApiReturnsEachCallsErrorWithoutTheThreads) {
  EXPECT_EQ(snowgun_open("first:0", nullptr), nullptr);
  snowgun_failure failure{};
  EXPECT_EQ(snowgun_open_r("second:0", nullptr, &failure), nullptr);
  EXPECT_THAT(failure.text, testing::HasSubstr("second"));
  snowgun_client* client = snowgun_open_r(address.c_str(), nullptr, nullptr);
  snowgun_client* other = snowgun_open_stream(client, "other", 0, &failure);
  snowgun_run run{};
  EXPECT_EQ(snowgun_take_r(client, 5, &run, &failure), SNOWGUN_OK);
  EXPECT_EQ(snowgun_take_block_r(client, 5, &run, nullptr), SNOWGUN_BAD_REQUEST);
  snowgun_close(client);
  EXPECT_EQ(snowgun_next_r(other, &run.first, &failure), SNOWGUN_UNKNOWN_STREAM);
  EXPECT_EQ(failure.result, SNOWGUN_UNKNOWN_STREAM);
  EXPECT_THAT(snowgun_error(), testing::HasSubstr("first"));
  snowgun_totals totals{};
  EXPECT_GE(snowgun_statistics(other, &totals, nullptr, 0), 1U);
  EXPECT_EQ(totals.failures, 2U);
  snowgun_close(other);
}

TEST_F(ClientTest, TheCApiGivesTextAndNamesItsFailures) {
  EXPECT_EQ(snowgun_open("localhost:0", nullptr), nullptr);
  snowgun_client* client = snowgun_open(address.c_str(), nullptr);
  std::array<char, SNOWGUN_TEXT_SIZE> text{};
  ASSERT_EQ(snowgun_next_text(client, "ksuid", "ord", text.data()), SNOWGUN_OK);
  EXPECT_NO_THROW(TypedId<"ord">::parse(text.data()));
  snowgun_run run{};
  EXPECT_EQ(snowgun_take_block(client, 5, &run), SNOWGUN_BAD_REQUEST);
  EXPECT_NE(std::string(snowgun_error()).find("only a counter"), std::string::npos);
  snowgun_close(client);

  const snowgun_options other{.stream = "other"};
  snowgun_poller* poller = snowgun_poller_open(address.c_str(), &other);
  snowgun_result result = SNOWGUN_UNAVAILABLE;
  for (std::uint64_t id = 0; result == SNOWGUN_UNAVAILABLE;
       result = snowgun_try_next(poller, &id)) {
    snowgun_poll(poller, std::chrono::steady_clock::now().time_since_epoch().count());
  }
  EXPECT_EQ(result, SNOWGUN_UNKNOWN_STREAM);
  snowgun_poller_close(poller);
}

TEST_F(ClientTest, APollingClientGoesOnWhileItsCallersClockStandsStill) {
  script(ScriptedServer::counter(1));
  PollingClient client({address}, {.max_age = 20ms});
  const TimePoint still{1h};
  const auto end = std::chrono::steady_clock::now() + 100ms;
  for (std::uint64_t last = 0; std::chrono::steady_clock::now() < end;) {
    std::optional<std::uint64_t> value;
    while (!(value = client.try_next())) client.poll(still);
    ASSERT_GT(*value, std::exchange(last, *value));
  }
  client.poll(still);
  EXPECT_LE(client.next_deadline(), still + 2s);
}

TEST_F(ClientTest, TheCApiNamesAServerThatIsSetAside) {
  script(ScriptedServer::counter(1));
  const snowgun_options options{.no_prefetch = 1};
  snowgun_poller* poller = snowgun_poller_open(address.c_str(), &options);
  const auto try_next = [&] {
    snowgun_poll(poller, std::chrono::steady_clock::now().time_since_epoch().count());
    std::uint64_t id = 0;
    return snowgun_try_next(poller, &id);
  };
  while (try_next() != SNOWGUN_OK) std::this_thread::yield();
  EXPECT_EQ(snowgun_poller_set_aside(poller, nullptr, 0), 0U);

  script(ScriptedServer::counter(2));
  while (snowgun_poller_set_aside(poller, nullptr, 0) == 0)
    ASSERT_EQ(try_next(), SNOWGUN_UNAVAILABLE);
  std::array<char, 512> text{};
  EXPECT_EQ(snowgun_poller_set_aside(poller, text.data(), text.size()), 1U);
  EXPECT_THAT(text.data(), testing::MatchesRegex("127.0.0.1:[0-9]+: it is of cluster .*\n"));
  EXPECT_EQ(snowgun_poller_set_aside(poller, text.data(), 4), 1U);
  EXPECT_STREQ(text.data(), "127");
  snowgun_poller_close(poller);
}

}  // namespace snowgun
