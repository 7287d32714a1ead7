// A duty is one reason for a host to call the store. It plans a call from what the host has read,
// and takes the reply. It does no I/O. core/keeper/duties has them, and duty_table.cpp their order.
//
// A call that fails, or that finds the store no longer this host's, gets no reply. The keeper reads
// the store again and asks the duty afresh, so a write of unknown fate needs no special care.
#pragma once

#include <memory>
#include <optional>

#include "core/keeper/context.h"
#include "core/keeper/duty_table.h"

namespace snowgun {

struct DutyStep {
  const Moment& moment;
  bool has_news;  // there has been a reading since this duty last wanted nothing
  BootTime ask_again_at = BootTime::max();  // a duty that wants nothing now may set this
};

// The keeper makes any writes conditional on the Meta and the Cluster, and adds the reads that keep
// its view up to date.
struct StoreCall {
  StoreRequest request;
  Peers peers = Peers::none;
  // It is frequent, and must take no longer for all the streams that the host has. Unless the reply
  // shows some other change, it is no news, and the permits stay as they are.
  bool is_routine = false;

  static StoreCall of(Transaction transaction, Peers peers = Peers::none) {
    return {{.transaction = std::move(transaction)}, peers};
  }
  static StoreCall routine(Transaction transaction) {
    return {.request = {.transaction = std::move(transaction)}, .is_routine = true};
  }
};

struct CallReply {
  bool done = false;  // false if a condition did not hold, or the lease has ended
  LeaseId lease = LeaseId::none;
  Records records;  // counters and allowances; all else that was read is in the ledger by now
  Moment sent;
  BootTime received_at;
};

class Duty {
 public:
  explicit Duty(KeeperContext& host) noexcept : host_(host) {}
  Duty(const Duty&) = delete;
  Duty& operator=(const Duty&) = delete;
  virtual ~Duty() = default;

  virtual std::optional<StoreCall> plan(DutyStep& step) = 0;
  // The tenure has followed the reply, and may have left the state in which the call was planned.
  virtual void on_reply(const CallReply& /*reply*/) {}
  // After on_reply() for a transaction, once the host's state is on its disk. Only now may the
  // cores be given anything.
  virtual void on_saved(const CallReply& /*reply*/) {}

 protected:
  [[nodiscard]] const Ledger& ledger() const noexcept { return host_.ledger(); }

  KeeperContext& host_;
};

template <class Kind>
std::unique_ptr<Duty> DutyMaker<Kind>::make(KeeperContext& host) {
  return std::make_unique<Kind>(host);
}

}  // namespace snowgun
