// A host whose keeper works on a store in memory. Nothing happens but what the test runs.
#pragma once

#include "core/admin/editor.h"
#include "core/base/match.h"
#include "core/keeper/lease_keeper.h"
#include "core/kv/memory_store.h"
#include "tests/support/fixtures.h"
#include "tests/support/right_in_memory.h"

namespace snowgun {

inline Ledger ledger_in(const MemoryStore& store) {
  Ledger ledger;
  ledger.load(store.records());
  return ledger;
}

struct Covering {
  Nanos max_outage{};
  RightInMemory* right = nullptr;
};

struct TestHost {
  static constexpr Nanos lease = 2s;
  static constexpr Nanos max_offset = 1s;

  // Hosts that share a store need different seeds.
  explicit TestHost(MemoryStore& shared, std::uint64_t seed = 1, const HostState& host_state = {},
                    const std::string& store_name = "memory", std::size_t cores = 1,
                    ViewSizes sizes = {}, const Covering& covering = {})
      : store(shared),
        disk(host_state),
        links(make_core_links(cores)),
        keeper(start({"host" + std::to_string(seed),
                      {store_name},
                      lease,
                      max_offset,
                      seed,
                      "",
                      sizes,
                      "",
                      covering.max_outage},
                     host_state, covering.right)) {
    // As `store init` does for the first host.
    const Records& records = store.records();
    if (records.contains(Ledger::meta_key) || records.contains(Ledger::cluster_key) ||
        host_state.has_served())
      return;
    const Cluster made{ClusterId{least_cluster_id + seed}, moment.now};
    store.execute({.transaction = {.writes = {{Ledger::cluster_key, encode(made)}}}}, moment.boot);
  }

  LeaseKeeper start(const KeeperSettings& settings, HostState state, RightInMemory* right) {
    if (right == nullptr) return {settings, links, state};
    RightKeeper kept = right->open(settings.store, state, links);
    return {settings, links, state, std::move(kept)};
  }

  // Carries out one action. False if there was none.
  bool step() { return carry_out(keeper.next_action(moment)); }
  bool carry_out(const KeeperAction& action) {
    match(
        action,
        [&](const StoreRequest& request) {
          StoreReply reply =
              is_cut_off ? StoreReply::failure("cut off") : store.execute(request, moment.boot);
          ++calls;
          refusals += reply.outcome == StoreReply::Outcome::refused ? 1 : 0;
          for (const auto& [key, value] : reply.records) bytes_read += key.size() + value.size();
          keeper.on_reply(std::move(reply), moment);
        },
        [&](const SaveState& save) {
          disk = save.host_state;
          keeper.on_saved();
        },
        [&](PublishPermits) { keeper.publish_permits(); }, [](Wait) {});
    return !std::holds_alternative<Wait>(action);
  }
  void run() {
    while (step()) {
    }
  }
  // Stops at the first action of that kind, and returns it undone. Throws if none comes.
  template <class Action>
  Action run_until() {
    KeeperAction action = keeper.next_action(moment);
    while (!std::holds_alternative<Action>(action) && carry_out(action))
      action = keeper.next_action(moment);
    return std::get<Action>(action);
  }

  void pass(Nanos span) {
    moment.now += span;
    moment.boot += span;
  }

  // Lets time go by, with the keeper at work.
  void run_for(Nanos span) {
    constexpr Nanos interval = 50ms;
    for (run(); span > 0ns; span -= interval) {
      pass(std::min(span, interval));
      run();
    }
  }

  void accept_clock(UnixTime wall) {
    keeper.accept_clock(wall, moment, false, [&] { return ledger_in(store); });
  }

  void begin_burst() {
    ClockSegment segment = segment_at(moment.now);
    segment.breaks = ++bursts;  // so that a test can set the time back
    links[0]->clock.write(segment);
    responder.begin_burst([] { return TscTicks{}; });
  }
  Grant ask(std::uint32_t count = 1, std::uint64_t argument = 0) {
    return ask(take_request(count, argument));
  }
  Grant ask(const Request& request) {
    begin_burst();
    Buffer message = datagram_of({request});
    serve_one(responder, message);
    return read_reply(message.data()).value().grant;
  }

  MemoryStore& store;
  HostState disk;
  CoreLinks links;
  Responder responder{*links[0]};
  LeaseKeeper keeper;
  Moment moment{test_time, BootTime(1h)};
  bool is_cut_off = false;
  std::uint32_t bursts = 0;
  std::size_t calls = 0;
  std::size_t refusals = 0;
  std::size_t bytes_read = 0;
};

inline StoreEditor editor_of(MemoryStore& store, const Moment& moment) {
  return StoreEditor([&](const Transaction& transaction) {
    return store.execute({.transaction = transaction}, moment.boot);
  });
}

}  // namespace snowgun
