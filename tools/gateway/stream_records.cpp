#include "tools/gateway/stream_records.h"

#include <algorithm>

#include "control/os/log.h"
#include "core/base/crc32c.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/ids/stream.h"

namespace snowgun {
namespace {

// Only a stream that has given ids keeps its record, so made-up names cannot fill them.
constexpr std::size_t most_records = 2 * max_streams;

}  // namespace

StreamRecords::Record& StreamRecords::record_for(const std::string& stream) {
  const std::uint32_t name = crc32c(stream);
  if (const auto found = records_.find(name); found != records_.end()) return found->second;
  if (records_.size() == most_records)
    throw Error("the gateway has served {} streams; restart it to serve another", most_records);
  return records_[name] = {quote(stream), std::make_shared<UsedClusters>(servers_.size()),
                           std::vector<std::string>(servers_.size())};
}

void StreamRecords::release(const std::string& stream) {
  const auto found = records_.find(crc32c(stream));
  if (found != records_.end() && found->second.used.use_count() == 1 && found->second.used->empty())
    records_.erase(found);
}

void StreamRecords::log_changes(Record& record) const {
  if (record.verdicts_logged == record.used->verdicts()) return;
  record.verdicts_logged = record.used->verdicts();
  for (std::size_t i = 0; i < servers_.size(); ++i) {
    const auto& why = record.used->why_set_aside(i);
    const std::string reason = why ? why->text() : "";
    if (reason == record.logged[i]) continue;
    record.logged[i] = reason;
    if (why) {
      log(LogLevel::warning, "{} is set aside for stream {}: {}", servers_[i], record.quoted_name,
          reason);
    } else {
      log(LogLevel::info, "{} is taken back for stream {}", servers_[i], record.quoted_name);
    }
  }
}

std::size_t StreamRecords::times_set_aside(std::size_t server) const {
  return std::ranges::count_if(records_, [&](const auto& entry) {
    return entry.second.used->why_set_aside(server).has_value();
  });
}

}  // namespace snowgun
