// Keeps one stream or tenant supplied: serves its calls, and decides what to ask for and when.
#pragma once

#include "tools/client/cpp/supply/answers.h"
#include "tools/client/cpp/supply/calls.h"
#include "tools/client/cpp/supply/usage.h"

namespace snowgun {

class Supply {
 public:
  Supply(Link& link, Record& of_stream, std::uint64_t of_tenant) noexcept;

  // Throws ConfigError.
  void set_min_held(std::uint32_t count);
  [[nodiscard]] std::uint32_t min_held() const noexcept { return min_held_; }
  // From then on it does not allocate, until the servers or min_held change.
  void reserve();

  // Why that does not suit the options, or the stream as far as it is known; null if it does.
  [[nodiscard]] const char* misuse_of(const Demand& need) const noexcept;
  // The call may end before this returns.
  void begin(Call& call, TimePoint now) noexcept;
  void withdraw(const Call& call, TimePoint now) noexcept;
  void fail_all(Cause cause, const char* misuse) noexcept;
  // Names the stream, and how each server last answered.
  [[nodiscard]] ClientError error(Cause cause, const char* misuse) const;

  // Call this until it returns nothing, and again by due().
  std::optional<Session::Datagram> next_datagram(TimePoint now) noexcept;
  [[nodiscard]] TimePoint due(TimePoint now) const noexcept;
  // Tells callers when the engine must next hear from them.
  void set_bell(TimePoint due) noexcept;
  void on_reply(const Flight& flight, std::span<const Grant> answers, TimePoint now) noexcept;
  // The system has said that no reply will come. True if it awaited one.
  bool on_unreachable(const Server& server) noexcept;
  void forget(const Server& server) noexcept;
  void await_none() noexcept;
  // For the child of a fork, where the threads that made the calls are gone.
  void start_afresh() noexcept;

  [[nodiscard]] bool is_in_use(TimePoint now) const noexcept;
  [[nodiscard]] TimePoint used_at() const noexcept { return usage_.used_at; }
  [[nodiscard]] bool has_ids() const noexcept { return cache.held() > 0 || awaited() > 0; }
  [[nodiscard]] bool is_disowned() const noexcept { return answers_.any_disowns(); }
  [[nodiscard]] bool has_calls() const noexcept { return !calls_.empty(); }

  Record& record;
  const std::uint64_t tenant;
  Cache cache;
  bool always_in_use = false;
  bool asks_ahead;  // otherwise it holds only what calls leave over

 private:
  struct Request {
    Server* server = nullptr;
    TimePoint at = never;
    const Call* call = nullptr;  // that it is for, if any
  };

  [[nodiscard]] const Settings& settings() const noexcept { return link_.settings; }

  void serve(TimePoint now) noexcept;
  [[nodiscard]] const char* misuse_of(const Description& kind, const Demand& need) const noexcept;
  bool give(Call& call, TimePoint now) noexcept;

  [[nodiscard]] std::uint64_t awaited() const noexcept {
    return asked_.datagrams - settled_.datagrams;
  }
  [[nodiscard]] std::uint64_t coming() const noexcept { return asked_.ids - settled_.ids; }
  // Whether it asks for ids above one that a call has named.
  [[nodiscard]] bool is_for_higher_id(const Flight& flight) const noexcept {
    return flight.argument > std::max(tenant, highest_);
  }
  [[nodiscard]] std::uint64_t base() const noexcept {
    return is_running_out_ ? 0 : cache.target.ids(cache.used());
  }
  [[nodiscard]] std::pair<std::uint64_t, TimePoint> stale(TimePoint now) const noexcept;
  [[nodiscard]] std::uint64_t shortfall(TimePoint now) const noexcept;
  [[nodiscard]] std::uint64_t lack_of(const Call* call, TimePoint now) const noexcept;
  [[nodiscard]] Request next_request(TimePoint now) const noexcept;
  [[nodiscard]] std::pair<OriginId, TimePoint> next_check() const noexcept;
  Session::Datagram probe(Server& server, TimePoint now) noexcept;
  Session::Datagram ask(const Request& request, TimePoint now) noexcept;
  void size_takes(Flight& flight, const Call* call, std::uint64_t max_batch) const noexcept;

  void settle(const Flight& flight, TimePoint now) noexcept;
  void hold(const Flight& flight, std::span<const Grant> answers, TimePoint now) noexcept;
  void on_refusal(const Flight& flight, const Grant& grant, const char* misuse,
                  TimePoint now) noexcept;
  void end_first(bool aside, Calls::Outcome outcome) noexcept;

  Link& link_;
  Calls calls_;
  Answers answers_;
  Usage usage_;
  std::uint32_t min_held_ = 0;
  Id highest_ = 0;                   // that an ordered client has held
  TimePoint limited_until_ = never;  // by what refusals have taught it
  bool is_running_out_ = false;      // so it asks only for min_held, and what calls lack

  // Replies come in order, so one settles the datagrams before it. All are for one server.
  AskedFor asked_;
  AskedFor settled_;
  Server* awaited_from_ = nullptr;
  TimePoint late_at_ = never;
  std::uint64_t asked_aside_ = 0;  // the last of its datagrams for a call that stands aside
  std::uint64_t first_flight_;     // that was its own, and whose ids are still wanted
  int silences_ = 0;               // since a reply last came on time
  unsigned flow_ = 0;
};

}  // namespace snowgun
