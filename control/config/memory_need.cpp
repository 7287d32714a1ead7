#include "control/config/memory_need.h"

#include <fmt/core.h>

#include "core/host/counter_holder.h"

namespace snowgun {
namespace {

constexpr std::uint64_t megabyte = 1'000'000;
// Copies of its settings, its record, its reports and its metrics.
constexpr std::uint64_t bytes_per_stream = 12'000;
constexpr std::uint64_t report_bytes_per_lane = 2'000;
constexpr std::uint64_t bytes_per_code_lane = 8'000;
// The file store keeps each record in memory, and copies them all when it compacts its log.
constexpr std::uint64_t file_store_bytes_per_tenant = 450;

}  // namespace

MemoryNeed memory_need_of(const Config& config) {
  const std::uint64_t cores = config.dataplane.core_count();
  const std::uint64_t per_tenant =
      CounterHolder::bytes_per_tenant + (is_shared(config.store) ? 0 : file_store_bytes_per_tenant);
  std::uint64_t fixed = cores * (sizeof(CoreLink) + RefillLine::ring_size * sizeof(RefillRequest));
  if (!config.access.clients.empty()) fixed += cores * sizeof(Accounts);
  std::uint64_t growth = 0;
  for (const StreamSpec& stream : config.streams) {
    const std::uint64_t tenants = limits_of(stream).max_tenants;
    const std::uint64_t source = match(
        stream.kind, [](const SnowflakeSpec&) -> std::uint64_t { return 0; },
        [&](const CounterSpec&) {
          return sizeof(CounterLane) + (tenants > 0 ? TenantTable::bytes_for(0) : 0);
        },
        [](const CodeSpec&) { return sizeof(CounterLane) + bytes_per_code_lane; });
    fixed += bytes_per_stream + cores * (sizeof(Lane) + report_bytes_per_lane + source);
    if (config.max_outage > 0ns)
      growth += std::min<std::uint64_t>(tenants, Reserves::most_tenants) * Reserves::bytes_each;
    growth += tenants * per_tenant +
              cores * (TenantTable::bytes_for(tenants) - TenantTable::bytes_for(0));
  }
  return {fixed, fixed + growth};
}

std::string describe_bytes(std::uint64_t bytes) {
  return fmt::format("{} MB", (bytes + megabyte - 1) / megabyte);
}

std::string memory_shortfall(const Config& config, const MemoryUse& program) {
  const std::uint64_t need = memory_need_of(config).at_most;
  for (const MemoryLimit& limit : memory_limits()) {
    const std::uint64_t room = limit.bytes - std::min(limit.bytes, program.*limit.counts);
    if (need > room) {
      return fmt::format(
          "the streams can need {}, and {} leaves them {}; lower max_tenants, list fewer streams, "
          "or allow more memory",
          describe_bytes(need), limit.name, describe_bytes(room));
    }
  }
  return "";
}

}  // namespace snowgun
