// How each server last answered one supply, and so which it should ask next.
#pragma once

#include "tools/client/cpp/supply/record.h"

namespace snowgun {

class Answers {
 public:
  static constexpr std::uint32_t usual_max_batch = 65536;

  struct Last {
    const Server* server;
    std::optional<Status> status;  // none if it has been silent since

    std::uint32_t max_batch = usual_max_batch;
    TimePoint tried_at = long_ago;
    // The second of each is for calls that stand aside, whose refusal says nothing of other takes.
    std::array<bool, 2> refuses_for_good{};  // since the last ids, and the last reported refusal
    std::array<Backoff, 2> backoff{};
  };

  Answers(const Link& link, const Record& record) noexcept : link_(link), record_(record) {}

  void reserve() { all_.reserve(link_.servers().size()); }
  void forget(const Server& server) noexcept;
  Last& of(const Server& server) noexcept;

  [[nodiscard]] bool has_refused(const Server& server) const noexcept {
    return last_of(server).status.value_or(Status::ok) != Status::ok;
  }
  // The first that is not being avoided; or else the one that can be tried soonest, and when.
  [[nodiscard]] std::pair<Server*, TimePoint> next_server(bool aside, bool call_waits,
                                                          TimePoint now) const noexcept;
  // One server may lack a stream that the others have, as while it is being rolled out.
  [[nodiscard]] bool all_refuse_for_good(bool aside, bool or_are_silent) const noexcept;
  void forget_refusals(bool aside) noexcept;
  // Whether any has last said that it lacks the stream, or forbids it.
  [[nodiscard]] bool any_disowns() const noexcept;
  void forget_limits() noexcept;
  // A phrase for each server.
  [[nodiscard]] std::vector<std::string> explain(Cause cause) const;

 private:
  [[nodiscard]] Last last_of(const Server& server) const noexcept;

  const Link& link_;
  const Record& record_;
  std::vector<Last> all_;  // of those that it has asked
};

}  // namespace snowgun
