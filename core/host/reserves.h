// A counter's cover: values that the host has reserved in the store, and not yet given to a core.
// Cores' blocks are cut from the front, so the store is not needed while the reserve lasts.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "core/kv/store_protocol.h"
#include "core/records/resume_right.h"

namespace snowgun {

// Invariant: its blocks are in order, and above every value that the host has used.
class Reserve {
 public:
  Reserve() = default;
  explicit Reserve(ReserveRecord record) : record_(std::move(record)) {}

  [[nodiscard]] const ReserveRecord& record() const noexcept { return record_; }
  [[nodiscard]] bool empty() const noexcept { return record_.blocks.empty(); }
  // Whether a later process would miss it: its use tells how much to reserve.
  [[nodiscard]] bool is_worth_keeping() const noexcept {
    return !empty() || record_.use.current + record_.use.previous > 0;
  }
  [[nodiscard]] std::uint64_t held() const noexcept;

  void add(Block block);
  // About `size` positions below `limit`, and at least `least`. What lies before the first stretch
  // of that length becomes a gap. If there is none, the block is empty and nothing has changed.
  Block cut(std::uint64_t size, std::uint64_t least, std::uint64_t limit);
  // For a block that goes straight to a core. It takes with it what is left just below it.
  Block give_way_to(Block block);
  // These end where the last block that a core was given does.
  void take_back(Block unused);
  Block take_top();
  void clear() noexcept { record_.blocks.clear(); }

  void forget_use() noexcept { record_.use = {}; }
  void note_use(std::uint64_t count, BootTime from, BootTime to) noexcept;
  // What would be used in `span`, at the mean rate of the last ten minutes, and a tenth more.
  [[nodiscard]] double use_in(Nanos span, BootTime now) const noexcept;
  // How long it would last at the rate of late. Nothing if it is not in use.
  [[nodiscard]] std::optional<Nanos> lasts(BootTime now) const noexcept;

  std::uint64_t handed_end = 0;    // of the last block that a core was given
  std::uint64_t block_wanted = 0;  // by the core that asked last
  BootTime wanted_at;

 private:
  [[nodiscard]] double used_lately(BootTime now) const noexcept;

  ReserveRecord record_;
};

// Those of one stream, by tenant. The stream's own counter always has one, if only an empty one.
class Reserves {
 public:
  static constexpr std::size_t most_tenants = 100'000;
  // Here, and twice over in the right to resume, with the most blocks that one usually has.
  static constexpr std::size_t bytes_each = 2000;

  [[nodiscard]] const Reserve* find(std::uint64_t tenant) const noexcept;
  [[nodiscard]] const std::map<std::uint64_t, Reserve>& all() const noexcept { return all_; }
  // Makes it if there is room. It will be in the next save.
  Reserve* edit(std::uint64_t tenant);
  void clear();
  void forget_use();
  struct Survey {
    std::optional<Nanos> shortest;     // how long it would last
    std::vector<std::uint64_t> empty;  // the tenants that are in use, and hold nothing
  };
  // It also forgets the tenants that hold nothing and are idle.
  Survey survey(BootTime now);

  // For the right to resume, under that prefix.
  void restore(const Records& right, const std::string& prefix);
  [[nodiscard]] bool has_changes() const noexcept { return !changed_.empty(); }
  void save(std::vector<Write>& writes, const std::string& prefix, bool whole);

 private:
  std::map<std::uint64_t, Reserve> all_{{0, {}}};
  std::set<std::uint64_t> changed_;
};

}  // namespace snowgun
