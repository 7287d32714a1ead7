#include "core/serve/tick_gate.h"

namespace snowgun {

// halt() writes the term and then reads last_admitted_; admit() does the reverse. All four accesses
// are sequentially consistent, so either halt() sees the core's tick, or the core sees the new term
// and gets no ids. That holds for a core that is frozen between any two instructions.
UnixTime TickGate::halt() noexcept {
  term_.store(term_.load() + 1);
  return last_admitted_->load();
}

std::optional<AdmittedTick> TickGate::admit(const TickIds& ids,
                                            std::uint32_t permit_term) noexcept {
  if (permit_term != term_.load()) return std::nullopt;
  // A permit of a new term shows that control has read the old term's time, so it can be dropped.
  if (ids.start > last_admitted_->load(std::memory_order_relaxed) ||
      permit_term != last_admitted_term_) {
    last_admitted_term_ = permit_term;
    last_admitted_->store(ids.start);
  }
  if (permit_term != term_.load()) return std::nullopt;
  return AdmittedTick(ids);
}

}  // namespace snowgun
