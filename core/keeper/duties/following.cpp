// A command knows that a host has followed an advance or a move from the commits that come after
// it. Making those at once spares the command a wait for our renewals.
#include <utility>

#include "core/keeper/duty.h"

namespace snowgun::duties {

class Following : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    auto digest = static_cast<std::uint64_t>(ledger().cluster().successor);
    for (const auto& [key, record] : ledger().streams()) {
      digest +=
          record.advances + static_cast<std::uint64_t>(record.floor.time_since_epoch().count());
    }
    if (std::exchange(digest_, digest) != digest) commits_owed_ = commits_to_follow;
    if (commits_owed_ == 0) return std::nullopt;
    return StoreCall::of(host_.commit({}, step.moment));
  }

  void on_reply(const CallReply& reply) override { commits_owed_ -= reply.done ? 1 : 0; }

 private:
  std::uint64_t digest_ = 0;  // of every stream's advances, when they were last seen
  int commits_owed_ = 0;
};

}  // namespace snowgun::duties

template struct snowgun::DutyMaker<snowgun::duties::Following>;
