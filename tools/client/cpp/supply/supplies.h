// All of a client's logic, with no I/O: its link, a record for each stream, and a supply for each
// stream or tenant. For one thread at a time. Only the supplies that are due cost any work.
#pragma once

#include <list>
#include <map>

#include "tools/client/cpp/supply/supply.h"

namespace snowgun {

class Supplies {
 public:
  class Entry : public Supply {
   public:
    using Supply::Supply;

    std::size_t holders = 0;  // it is not forgotten while it has any, or a call, or min_held

   private:
    friend class Supplies;

    std::uint32_t stream_ = 0;
    std::multimap<TimePoint, Entry*>::iterator by_due_;
    std::list<Entry*>::iterator by_use_;
  };

  Supplies(const Settings& settings, std::uint64_t seed) : link(settings, seed) {}

  // Throws Error past the bound on streams. It may forget another, which has no holders.
  Entry& supply_of(const std::string& stream, std::uint64_t tenant);
  // Null if there is none yet.
  Entry* find(std::string_view stream, std::uint64_t tenant) noexcept;
  // Makes it due. Call it after any change to a supply, or to what its cache holds.
  void wake(Entry& supply) noexcept { schedule(supply, long_ago); }

  std::optional<Session::Datagram> next_datagram(TimePoint now) noexcept;
  [[nodiscard]] TimePoint due() const noexcept {
    return by_due_.empty() ? never : by_due_.begin()->first;
  }
  // True if it was a reply that was awaited.
  bool on_datagram(std::size_t server, ConstBytes bytes, TimePoint now) noexcept;
  void on_unreachable(std::size_t server, int error, TimePoint now) noexcept;

  void set_servers(std::vector<std::string> names);
  // Those that are held, and those on their way.
  void drop_ids() noexcept;
  // For the child of a fork.
  void start_afresh(std::uint64_t seed) noexcept;
  void fail_all(const char* why) noexcept;

  // The ids, the failovers and the servers.
  [[nodiscard]] ClientStatistics statistics() const;
  // For how many streams that server is set aside.
  [[nodiscard]] std::size_t times_set_aside(std::size_t server) const;
  [[nodiscard]] std::size_t in_use(TimePoint now) const;

  Link link;

 private:
  void schedule(Entry& supply, TimePoint due) noexcept;
  void pass_on_news(std::uint32_t stream, Record& record) noexcept;
  void forget_the_oldest() noexcept;

  // Both are by the stream's name on the wire, as servers know it.
  std::map<std::uint32_t, Record> records_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, Entry> supplies_;
  std::multimap<TimePoint, Entry*> by_due_;
  std::list<Entry*> by_use_;  // those with no ids, and then the one that was used longest ago
  std::uint64_t ids_of_forgotten_ = 0;
};

}  // namespace snowgun
