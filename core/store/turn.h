// Lets hosts that start together claim one after another. A claim rewrites whole stream records,
// so of many at once all but one would be refused, and each would read them again.
// It is only a courtesy: claims are conditional, and a turn whose holder has stalled is taken over.
#pragma once

#include <optional>
#include <string>

#include "core/base/random.h"
#include "core/store/ledger.h"

namespace snowgun {

class Turn {
 public:
  explicit Turn(Nanos lease) noexcept : lease_(lease) {}

  [[nodiscard]] static bool is_held_by(const Ledger& ledger, const std::string& token);
  // A host that is alone needs none.
  [[nodiscard]] static bool is_needed(const Ledger& ledger, const std::string& token);

  // The next try for it, or the next reading of it. Nothing until next_read().
  std::optional<Transaction> plan_taking(const Ledger& ledger, const std::string& token,
                                         LeaseId lease, BootTime now, Nanos call_time,
                                         Random& random);
  [[nodiscard]] BootTime next_read() const noexcept;
  void stop_waiting() noexcept { waiting_.reset(); }

  // Both are empty unless `token` holds it. The first shows the others that it is getting on.
  [[nodiscard]] static Transaction plan_keeping(const Ledger& ledger, const std::string& token,
                                                LeaseId lease);
  [[nodiscard]] static Transaction plan_leaving(const Ledger& ledger, const std::string& token);

 private:
  struct Waiting {
    BootTime since;
    std::optional<std::string> seen;  // the record
    BootTime seen_since;
    std::optional<BootTime> next_read;
  };

  Nanos lease_;
  std::optional<Waiting> waiting_;
};

}  // namespace snowgun
