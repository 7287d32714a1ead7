// Machines with cover around one store in memory, and an operator's commands on that store.
#pragma once

#include <gtest/gtest.h>

#include "core/admin/advance.h"
#include "core/admin/followers.h"
#include "core/admin/store_life.h"
#include "core/store/recovery.h"
#include "tests/support/property.h"
#include "tests/support/test_host.h"

namespace snowgun {

// Its daemon can be ended and started again. Its memory outlasts that, though not a reboot.
struct TestMachine {
  RightInMemory memory;
  std::optional<TestHost> daemon;

  TestHost* operator->() { return &daemon.value(); }
};

class OutageTest : public testing::Test {
 protected:
  static constexpr Nanos cover = 60s;
  static constexpr Nanos lease = TestHost::lease;

  TestMachine& add_machine(Nanos max_outage = cover) {
    TestMachine& machine = machines.emplace_back();
    start(machine, {}, max_outage);
    run_for(lease);
    return machine;
  }
  void start(TestMachine& machine, const HostState& disk, Nanos max_outage = cover) {
    machine.daemon.emplace(store, ++seeds, disk, "memory", 1, sizes,
                           Covering{max_outage, &machine.memory});
    machine->moment = moment;
    machine->keeper.add_stream(spec);
    for (const StreamSpec& other : other_streams) machine->keeper.add_stream(other);
  }
  // After `kill -9`.
  void restart(TestMachine& machine, bool is_cut_off = false) {
    start(machine, HostState(machine->disk));
    machine->is_cut_off = is_cut_off;
    run_for(10ms);
  }
  void reboot(TestMachine& machine) {
    machine.memory.records.clear();
    restart(machine);
  }
  TestMachine& clone_disk(TestMachine& original) {
    TestMachine& clone = machines.emplace_back();
    start(clone, original->disk);
    run_for(2 * lease);
    return clone;
  }
  // Returns the hosts that have not followed.
  std::set<std::string> advance() {
    StoreEditor editor = editor_of(store, moment);
    if (std::holds_alternative<CounterSpec>(spec.kind)) {
      advance_counters(editor, spec, {{{{0, 1'000'000 * ++advances}}}});
    } else {
      advance_ceilings(editor, spec, moment.now + 1s);
    }
    return wait_for_hosts(editor, {"default"}, moment.now, [&](Nanos span) { run_for(span); });
  }
  void forget(const std::string& name) {
    StoreEditor editor = editor_of(store, moment);
    forget_host(editor, name);
  }
  void run_for(Nanos span) {
    for (Nanos interval = std::min<Nanos>(span, 50ms); span > 0ns; span -= interval) {
      moment.now += interval;
      moment.boot += interval;
      for (TestMachine& each : machines) {
        if (!each.daemon) continue;
        each->moment = moment;
        each->run();
      }
    }
  }
  static StreamReport report_of(TestMachine& machine) {
    return machine->keeper.report().streams.at("default");
  }
  static WorkerRange range_of(TestMachine& machine) { return report_of(machine).permits[0].range; }
  Nanos cover_left(TestMachine& machine) const {
    return report_of(machine).ceilings.at(0) - moment.now;
  }
  // Asks for 100 values every 100 ms, and returns how many of the requests were refused.
  int use(TestMachine& machine, Nanos span, std::uint64_t tenant = 0) {
    int refused = 0;
    for (; span > 0ns; span -= 100ms) {
      const Grant grant = machine->ask(100, tenant);
      refused += grant.status == Status::ok ? 0 : 1;
      for (std::uint32_t i = 0; i < grant.count; ++i)
        EXPECT_TRUE(issued.insert(grant.value + std::uint64_t{i} * grant.step).second);
      run_for(100ms);
    }
    return refused;
  }
  void restore(const Records& backup) {
    store = MemoryStore();
    for (const auto& [key, value] : backup)
      store.execute({.transaction = {.writes = {{key, value}}}}, moment.boot);
  }
  Recovered recover(TestMachine& machine, std::uint64_t margin = 0) {
    StoreEditor editor = editor_of(store, moment);
    const UnixTime floor = moment.now + recovery_clearance(lease, TestHost::max_offset);
    return recover_store(editor, {machine->disk, {"memory"}, moment.now},
                         {floor, margin, floor, cover});
  }

  MemoryStore store;
  StreamSpec spec{.name = "default", .kind = SnowflakeSpec{.pool = {{0, 4}}}};
  std::vector<StreamSpec> other_streams;
  ViewSizes sizes;
  Moment moment{test_time, BootTime(1h)};
  std::uint64_t seeds = 0;
  std::uint64_t advances = 0;
  std::deque<TestMachine> machines;
  std::set<std::uint64_t> issued;
};

class CounterOutageTest : public OutageTest {
 protected:
  CounterOutageTest() { spec.kind = CounterSpec{.max_tenants = 1}; }

  void stop_cleanly(TestMachine& machine) {
    machine->keeper.stop_after_cores();
    run_for(100ms);
    ASSERT_TRUE(machine->keeper.stopped());
  }
};

}  // namespace snowgun
