// `snowgun leases`: who holds which workers, and until when.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "control/commands/command.h"
#include "core/admin/store_life.h"
#include "core/base/text.h"
#include "core/records/cluster_id.h"
#include "core/store/claims.h"
#include "core/store/earlier_runs.h"
#include "core/store/tenures.h"

namespace snowgun {

struct LeasesCommand {
  bool as_json = false;

  static CommandInfo info() {
    return {.words = "leases",
            .summary = "List who holds which workers, and until when",
            .examples = {"snowgun leases --config /etc/snowgun/snowgun.toml"}};
  }

  Arguments arguments() { return {{"--json", &as_json, "Print an object a line"}}; }

  [[nodiscard]] std::string run(const StoreContext& context) const;
};
template AdminCommand make_command<LeasesCommand>();

std::string LeasesCommand::run(const StoreContext& context) const {
  const Ledger ledger = context.read_checked();
  const UnixTime now = wall_now();
  const UnixTime soon =
      now + recovery_clearance(ledger, context.config.lease, context.config.clock.max_offset);
  const auto absent = hosts_out_of_touch(ledger, now);
  std::vector<std::vector<std::string>> rows{{"STREAM", "WORKERS", "STATE", "HOST", "CEILING"}};
  for (const auto& [name, record] : ledger.streams()) {
    for (const Holding& holding : record.holdings) {
      const Tenure* owner = ledger.tenure(holding.owner);
      const bool held = ledger.is_held(holding);
      const UnixTime ceiling = std::max(ledger.ceiling_of(holding), stream_floor(ledger, name));
      // Its host may be serving it with no lease.
      const bool is_covered = !held && owner != nullptr && absent.contains(owner->host) &&
                              ledger.ceiling_of(holding) > now;
      rows.push_back({printable(name), holding.range.text(),
                      is_covered                              ? "covered"
                      : !held && ceiling > soon               ? "resting"
                      : !held                                 ? "free"
                      : holding.owner == Holding::other_store ? "elsewhere"
                      : ledger.is_live(holding.owner)         ? "held"
                                                              : "expired",
                      (held || is_covered) && owner != nullptr ? printable(owner->name) : "-",
                      holding.owner == Holding::other_store
                          ? "-"
                          : format_time(std::chrono::ceil<std::chrono::milliseconds>(ceiling))});
    }
  }
  if (!as_json) {
    const auto earlier = earlier_runs(ledger);
    return format_table(rows) +
           (earlier.empty() ? "" : fmt::format("Not known to be dead: {}.\n", join(earlier))) +
           (ledger.cluster().sealed ? fmt::format("The store has been handed over to cluster {}.\n",
                                                  format_cluster_id(ledger.cluster().successor))
            : ledger.meta().rolled_back
                ? "The store is marked as rolled back; run `snowgun store recover`.\n"
                : "");
  }
  std::string lines;
  for (std::size_t row = 1; row < rows.size(); ++row) {
    nlohmann::json object;
    for (std::size_t i = 0; i < rows[0].size(); ++i) object[lower(rows[0][i])] = rows[row][i];
    lines += object.dump() + '\n';
  }
  return lines;
}

}  // namespace snowgun
