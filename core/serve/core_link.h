// All that control and one poll core share. Every value in it has one writer.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/clients/accounts.h"
#include "core/clients/policy.h"
#include "core/clients/source_sampler.h"
#include "core/clock/segment.h"
#include "core/protocol/drop_reason.h"
#include "core/protocol/server_identity.h"
#include "core/serve/lane.h"
#include "core/serve/tick_gate.h"
#include "core/sync/handover.h"
#include "core/sync/published.h"
#include "core/vectors/widths.h"

namespace snowgun {

struct alignas(cache_line) CoreStats {
  Tally passes;  // turns of the poll loop, empty ones included
  Tally datagrams;
  Tally fallback_datagrams;  // more, that the xdp driver had from its ordinary sockets
  Tally busy_ticks;          // TSC ticks spent in passes that had work
  Tally longest_pass_ticks;  // over the last 2^35 to 2^36 ticks
  Tally unknown_stream;      // requests that no lane can count
  Tally bad_version;
  std::array<Tally, drop_reason_names.size()> drops;
  std::array<Tally, key_slots + 1> keyed_requests;  // by slot, `no_key` too, while there are keys

  void count_drop(DropReason reason, std::uint64_t count = 1) noexcept {
    drops[static_cast<std::size_t>(reason)].add(count);
  }
};

class CoreLink {
 public:
  // Until it is given a policy, anyone may ask.
  explicit CoreLink(Vectors chosen);

  // For the thread that keeps the leases.
  Lane& add_lane(const StreamSpec& spec, Nanos max_offset, std::uint64_t seed);
  // Requests for this name go to the lane; with none, the name is unknown again.
  void route(std::uint32_t wire_name, Lane* lane);
  // A name that has been dropped keeps its slot, so there is a limit to how many can come and go.
  [[nodiscard]] std::size_t room_for_names() const noexcept {
    return table_.size() * 3 / 4 - slots_used_;
  }
  // A core may read what a permit points to at any later time, so it is kept here for good.
  const ServerIdentity* keep(ServerIdentity server_identity);
  void publish(Lane& lane, Permit permit) noexcept;
  // Voids every permit, and returns a time that no id issued under them exceeds. It does not wait
  // for the core: see TickGate.
  UnixTime halt() noexcept;
  void keep_last_tick_in(std::atomic<UnixTime>& memory) noexcept {
    gate_.keep_last_tick_in(memory);
  }

  // For the thread that takes operators' commands.
  void set_draining(bool draining) noexcept { draining_.store(draining); }
  // For whoever is reloading.
  void set_policy(std::shared_ptr<const AccessPolicy> next);

  // For any thread. None until a policy has had named clients.
  [[nodiscard]] Accounts* accounts() const noexcept {
    return shown_accounts_.load(std::memory_order_acquire);  // pairs with the store in set_policy
  }

  // For the core.
  [[nodiscard]] Lane* find(std::uint32_t wire_name) const noexcept {
    for (std::size_t slot = wire_name;; ++slot) {  // ends, because the table is never full
      // Each load pairs with a release in route.
      const Slot& entry = table_[slot % table_.size()];
      const std::uint64_t name = entry.name.load(std::memory_order_acquire);
      if (name == (Slot::used | wire_name)) return entry.lane.load(std::memory_order_acquire);
      if (name == 0) return nullptr;
    }
  }
  // Changes after every change of a permit. Pairs with the stores in publish and halt.
  [[nodiscard]] std::uint64_t version() const noexcept {
    return version_.load(std::memory_order_acquire);
  }
  [[nodiscard]] bool draining() const noexcept { return draining_.load(std::memory_order_relaxed); }

  const Vectors vectors;  // the widest that the core may use
  CoreStats stats;
  alignas(cache_line) Published<ClockSegment> clock;  // written by the clock's thread
  alignas(cache_line) Handover<AccessPolicy> policy;
  alignas(cache_line) SourceSampler sources;
  Ring<RefillRequest> refill_requests{RefillLine::ring_size};

 private:
  struct Slot {
    static constexpr std::uint64_t used = std::uint64_t{1} << 32;

    std::atomic<std::uint64_t> name{0};  // `used`, with a wire name
    std::atomic<Lane*> lane{nullptr};
  };

  std::atomic<std::uint64_t> version_{1};
  std::atomic<bool> draining_{false};
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::vector<std::unique_ptr<const ServerIdentity>> server_identity_;
  std::unique_ptr<Accounts> accounts_;
  std::atomic<Accounts*> shown_accounts_{nullptr};
  std::size_t slots_used_ = 0;
  std::array<Slot, 2 * max_stream_names> table_{};
  TickGate gate_;
};

using CoreLinks = std::vector<std::unique_ptr<CoreLink>>;

CoreLinks make_core_links(std::size_t count, Vectors vectors = widest_vectors());

}  // namespace snowgun
