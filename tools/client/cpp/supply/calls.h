// The calls that wait for one supply's ids. They are served in order, but for those that stand
// aside.
#pragma once

#include "tools/client/cpp/cache/cache.h"
#include "tools/client/cpp/checks/used_clusters.h"

namespace snowgun {

// It must last until it has ended, or been withdrawn. None of its functions may use the supplies.
class Call {
 public:
  explicit Call(const Demand& wanted = {}, TimePoint deadline = never) noexcept
      : need(wanted), limit(deadline) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  virtual ~Call() = default;

  // Why ids of those clusters would not suit it; null if they would.
  virtual const char* objection(const UsedClusters&) noexcept { return nullptr; }
  virtual void on_ids(const Run&) noexcept {}
  // `misuse` is null unless the call or the options do not suit the stream.
  virtual void on_end(Cause cause, const char* misuse) noexcept = 0;

  Demand need;
  TimePoint limit;

 private:
  friend class Calls;

  Call* next_ = nullptr;
};

class Calls {
 public:
  // What becomes of a call.
  struct Outcome {
    Cause cause = Cause::none;
    const char* misuse = nullptr;
  };

  Calls() = default;
  Calls(const Calls&) = delete;
  Calls& operator=(const Calls&) = delete;

  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }
  void add(Call& call) noexcept {
    call.next_ = nullptr;
    *std::exchange(end_, &call.next_) = &call;
  }
  void withdraw(const Call& call) noexcept {
    for (Call** at = &first_; *at != nullptr; at = &(*at)->next_) {
      if (*at == &call) return unlink(at);
    }
  }
  void forget_all() noexcept { *(end_ = &first_) = nullptr; }

  // The first that does not stand aside; or of those before it, the one that is easiest to serve.
  [[nodiscard]] const Call* first(bool aside) const noexcept {
    const auto difficulty = [](const Demand& need) { return std::pair{!need.takes, need.after}; };
    const Call* easiest = nullptr;
    const Call* call = first_;
    for (; call != nullptr && call->need.stands_aside(); call = call->next_) {
      if (easiest == nullptr || difficulty(call->need) < difficulty(easiest->need)) easiest = call;
    }
    return aside ? easiest : call;
  }

  // Ends each in turn for which `decide` has an outcome. Returns whether it ended any.
  template <class Decide>
  bool end_in_turn(Decide&& decide) noexcept {
    bool any = false;
    for (Call** at = &first_; *at != nullptr;) {
      Call& call = **at;
      const std::optional<Outcome> outcome = decide(call);
      if (!outcome && !call.need.stands_aside()) break;
      if (!outcome) {
        at = &call.next_;
        continue;
      }
      unlink(at);
      call.on_end(outcome->cause, outcome->misuse);
      any = true;
    }
    return any;
  }

 private:
  void unlink(Call** at) noexcept {
    *at = (*at)->next_;
    if (*at == nullptr) end_ = at;
  }

  Call* first_ = nullptr;
  Call** end_ = &first_;
};

}  // namespace snowgun
