// Holds back a stream whose first claim took ranges that covered hosts were counting on, until they
// have given cover back. So after a power cut, a pool has a range for every core that was serving.
#include <utility>

#include "core/keeper/duty.h"
#include "core/store/claims.h"

namespace snowgun::duties {

class AwaitingRoom : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    const BootTime now = step.moment.boot;
    std::vector<std::string> waiting;
    std::uint64_t claims = 0;
    bool has_released = false;
    for (RangeStream& stream : host_.ranges.streams()) {
      if (!stream.report.awaits_room) continue;
      const StreamSpec& spec = stream.entry.stored;
      const StreamRecord* record = ledger().stream(spec.name);
      if (record != nullptr &&
          room_in(ledger(), spec.snowflake(), record->holdings, host_.lease().token,
                  host_.latest_worth_waiting(step.moment.now))
              .is_worth_waiting_for()) {
        waiting.push_back(Ledger::stream_key(spec.name));
        claims += record->claims;
      } else {
        stream.report.awaits_room = false;
        has_released = true;
      }
    }
    if (std::exchange(claims_seen_, claims) != claims && !waiting.empty())
      host_.awaits_room_until = now + host_.patience_for_room();
    if (!has_released) {
      if (waiting.empty()) return std::nullopt;
      if (now < next_read_) {
        step.ask_again_at = next_read_;
        return std::nullopt;
      }
      waiting.resize(1);  // the rest are read when it has room, since pools fill together
    }
    next_read_ = now + host_.patience_for_room() / 10;
    for (const std::string& key : waiting) host_.view.read_again(key);
    // The cores are given their permits after the reply.
    return StoreCall::of(host_.view.catch_up());
  }

 private:
  std::uint64_t claims_seen_ = 0;
  BootTime next_read_;
};

}  // namespace snowgun::duties

template struct snowgun::DutyMaker<snowgun::duties::AwaitingRoom>;
