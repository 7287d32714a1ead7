#include "core/keeper/duty_table.h"

#include <array>

namespace snowgun::duties {

template <class Kind, class... States>
constexpr DutyRow row(Asked asked = Asked::on_news) {
  return {&DutyMaker<Kind>::make, &TenureMachine::is<States...>, asked};
}

// A duty, and the states in which it is asked. The first that wants a call gets it.
constexpr std::array table{
    row<class LeaseRequest, Unleased>(),
    row<class Renewal, Opening, Serving>(Asked::always),
    row<class Announcement, Serving>(),  // so that no stream is served before the store says so
    row<class Covering, Serving>(),
    row<class NameBinding, Serving>(),
    row<class CounterRaising, Serving>(),
    row<class Tidying, Serving>(),  // it frees the ranges of dead hosts
    row<class Claiming, Serving>(),
    row<class AwaitingRoom, Serving>(),
    row<class Following, Serving>(),
    row<class Reporting, Serving>(),
    row<class Forgetting, Serving>(),
    row<class UnnamedStreams, Serving>(),
    row<class Refilling, Serving>(Asked::always),  // last, since under load it never rests
    row<class TenureClosing, Closing>(),
    row<class AwaitingOperator, RolledBack, Refusing>(),
    row<class GivingBack, Stopping>(),
    row<class Leaving, Stopping>(),
};

}  // namespace snowgun::duties

std::span<const snowgun::DutyRow> snowgun::duty_table() noexcept { return duties::table; }
