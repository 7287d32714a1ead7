// The keeper's duties in order of priority, and when each is asked for a call.
#pragma once

#include <memory>
#include <span>

#include "core/keeper/tenure.h"

namespace snowgun {

class Duty;
struct KeeperContext;

enum class Asked : std::uint8_t {
  on_news,  // after each reading that was not routine, and at the time that it last named
  always,   // at every step, so it must be quick to find that it has nothing to do
};

struct DutyRow {
  std::unique_ptr<Duty> (*make)(KeeperContext&);
  bool (TenureMachine::*applies)() const noexcept;
  Asked asked;
};

std::span<const DutyRow> duty_table() noexcept;

// A duty's own file instantiates this, so the table needs nothing but the duty's name.
template <class Kind>
struct DutyMaker {
  static std::unique_ptr<Duty> make(KeeperContext& host);
};

}  // namespace snowgun
