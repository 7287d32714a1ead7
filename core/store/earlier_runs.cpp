#include "core/store/earlier_runs.h"

#include <algorithm>

#include "core/base/crc32c.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/store/stream_names.h"

namespace snowgun {
namespace {

// Empty if the host has no record, or one that states no line.
std::string recorded_line(const Ledger& ledger, const std::string& host) {
  const auto record = ledger.hosts().find(host);
  return record != ledger.hosts().end() ? record->second.line : "";
}

// The host's tenures that its present record does not speak for.
std::map<std::string, Tenure> unrecorded_tenures(const Ledger& ledger, const std::string& host) {
  const std::string line = recorded_line(ledger, host);
  std::map<std::string, Tenure> tenures;
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (tenure.host == host && !tenure.line.empty() && tenure.line != line)
      tenures.emplace(token, tenure);
  }
  return tenures;
}

std::string host_in(const std::string& key) { return key.substr(0, key.find('/')); }

// One record stands for all runs that are alike, or a host that keeps rebooting would fill the
// store.
Transaction plan_setting_aside(const Ledger& ledger, const std::string& host) {
  const HostRecord& last = ledger.hosts().at(host);
  HostRecord run{last.name, last.streams};
  const std::string entry = fmt::format("{}/{:08x}", host, crc32c(encode(run)));
  if (const auto alike = ledger.earlier().find(entry); alike != ledger.earlier().end())
    run.serves_until = alike->second.serves_until;
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (tenure.line == last.line)
      run.serves_until = std::max(run.serves_until, tenure.serves_until());
  }
  const std::string key = Ledger::earlier_prefix + entry;
  return {{ledger.unchanged(key)}, {{key, encode(run)}}};
}

}  // namespace

Transaction plan_host_record(const Ledger& ledger, const std::string& host, const std::string& line,
                             const std::optional<HostRecord>& record) {
  const std::string key = Ledger::host_key(host);
  Transaction writing{{ledger.unchanged(key)},
                      {{key, record ? std::optional(encode(*record)) : std::nullopt}}};
  if (const std::string last = recorded_line(ledger, host); !last.empty() && last != line)
    writing.join(plan_setting_aside(ledger, host));
  return writing;
}

std::string name_of_earlier_run(const std::string& host_name) {
  return printable(host_name) + " (earlier run)";
}

std::set<std::string> earlier_runs(const Ledger& ledger, UnixTime time, const std::string& stream) {
  std::set<std::string> names;
  for (const auto& [key, run] : ledger.earlier()) {
    if (!stream.empty() && !lists_stream(ledger, run, stream)) continue;
    UnixTime until = run.serves_until;
    // It may have renewed its lease since it was set aside.
    for (const auto& [token, tenure] : unrecorded_tenures(ledger, host_in(key)))
      until = std::max(until, tenure.serves_until());
    if (until > time) names.insert(name_of_earlier_run(run.name));
  }
  return names;
}

Transaction plan_forgetting_earlier_runs(const Ledger& ledger, const std::string& name) {
  Transaction forgetting;
  for (const auto& [key, run] : ledger.earlier()) {
    if (name_of_earlier_run(run.name) != name) continue;
    for (const auto& [token, tenure] : unrecorded_tenures(ledger, host_in(key))) {
      if (!ledger.is_running(token)) continue;
      throw ConfigError(
          "{} may not be dead: host {} has a lease, and another daemon has run from a copy of its "
          "state directory. Stop one of the two for good, and restart the other",
          quote(name), quote(tenure.name));
    }
    forgetting.writes.push_back({Ledger::earlier_prefix + key, std::nullopt});
  }
  return forgetting;
}

}  // namespace snowgun
