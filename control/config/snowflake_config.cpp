#include "control/config/snowflake_config.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/base/text.h"

namespace snowgun {
namespace {

void read_epoch(const Table& table, UnixTime now, Layout& layout) {
  if (const auto written = table.text("epoch")) {
    layout.epoch = table.at("epoch", [&] { return parse_unpacked_time(*written); });
    if (layout.epoch > now) {
      throw table.error("epoch", fmt::format("{} has not come yet, by this host's clock; "
                                             "use an earlier time",
                                             format_time(layout.epoch)));
    }
  }
}

Layout read_custom_layout(const Table& table, UnixTime now) {
  table.allow({"order", "bits", "tick", "epoch"});
  Layout layout = find_layout("snowflake").layout;
  if (table.has("order")) {
    const std::string order = join(table.list("order"));
    layout.order = table.at("order", [&] { return parse_field_order(order); });
  }
  std::array<std::uint8_t*, 3> fields{&layout.time_bits, &layout.worker_bits,
                                      &layout.sequence_bits};
  const auto missing_bits = [&] {
    return table.error("bits",
                       "give three widths, high to low, such as [41, 10, 12], or "
                       "{ time = 41, worker = 10, sequence = 12 }");
  };
  std::vector<std::string> widths;
  if (table.has_table("bits")) {
    const std::vector<std::string> names{"time", "worker", "sequence"};
    table.table("bits").allow(names);
    for (const std::string& name : names)
      widths.push_back(table.table("bits").text(name).value_or(""));
  } else {
    widths = table.list("bits");
    if (layout.order == FieldOrder::time_sequence_worker) std::swap(fields[1], fields[2]);
    if (layout.order == FieldOrder::worker_time_sequence) std::swap(fields[0], fields[1]);
  }
  if (widths.size() != fields.size()) throw missing_bits();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto width = to_unsigned(widths[i]);
    if (!width || *width > 64) throw missing_bits();
    *fields[i] = static_cast<std::uint8_t>(*width);
  }
  layout.tick = table.duration("tick", 10ns, 1s).value_or(layout.tick);
  read_epoch(table, now, layout);
  return layout;
}

NamedLayout read_layout(const Table& table, UnixTime now) {
  NamedLayout named{"custom", {}, false};
  if (table.has_table("layout")) {
    named.layout = read_custom_layout(table.table("layout"), now);
    if (table.has("epoch") && table.table("layout").has("epoch")) {
      throw table.error("epoch", "the layout states its epoch too; remove one");
    }
  } else {
    const std::string name = table.text("layout").value_or("snowflake");
    named = table.at("layout", [&] { return find_layout(name); });
  }
  if (named.layout.worker_bits == 0 && named.foreign) {
    throw table.error("layout", fmt::format("the {} layout has no worker bits, so nothing could "
                                            "keep two issuers apart; it is only for `snowgun "
                                            "inspect` and `bounds`",
                                            named.name));
  }
  const bool needs_epoch = named.name == "baidu";
  if (needs_epoch && !table.has("epoch")) {
    throw table.error("layout", fmt::format("with its default epoch, the baidu layout ended at {}; "
                                            "set epoch to the one that your fleet uses",
                                            format_time(named.layout.end())));
  }
  if (named.foreign && !needs_epoch && table.has("epoch")) {
    throw table.error("epoch", fmt::format("the {} layout has its own epoch; remove the line, or "
                                           "write the layout as a table",
                                           named.name));
  }
  read_epoch(table, now, named.layout);
  table.at(table.has("layout") ? "layout" : "epoch", [&] { named.layout.validate(); });
  return named;
}

WorkerPool read_pool(const Table& table, const std::string& stream, const NamedLayout& named,
                     const StreamContext& context) {
  if (table.has("workers")) {
    const std::string written = join(table.list("workers"));
    return table.at("workers",
                    [&] { return parse_worker_pool(written, named.layout.worker_count()); });
  }
  if (named.foreign) {
    throw table.error("workers", fmt::format("the {} layout joins a fleet that is already running; "
                                             "set workers to ids that it does not use",
                                             named.name));
  }
  if (context.uncoordinated) {
    throw table.error("workers", fmt::format("with the file store on an address that other "
                                             "machines can reach, two hosts could give out "
                                             "the same ids; in the configuration, under "
                                             "[streams.{}], set workers to ids that no other "
                                             "host has, such as \"0-63\", or use etcd or ZooKeeper",
                                             stream));
  }
  return {{0, named.layout.worker_count()}};
}

std::uint32_t read_range_size(const Table& table, const SnowflakeSpec& spec, std::size_t cores) {
  // Only then are a range's ids one unbroken run.
  const bool adjacent = spec.layout.order == FieldOrder::time_worker_sequence;
  const std::uint32_t workers = spec.layout.worker_count();
  std::uint32_t size = adjacent ? std::max(workers / 64, 1U) : 1;
  while (size > 1 && count_ranges(spec.pool, size) < cores) size /= 2;
  size = static_cast<std::uint32_t>(table.number("workers_per_core", 1, workers).value_or(size));

  if (!std::has_single_bit(size)) {
    throw table.error("workers_per_core",
                      fmt::format("{} is not a power of two; use {} or {}", size,
                                  std::bit_floor(size), std::bit_ceil(size)));
  }
  if (!adjacent && size > 1) {
    throw table.error("workers_per_core",
                      "in this layout a core can use only one worker; set it to 1");
  }
  if (const std::uint32_t ranges = count_ranges(spec.pool, size); ranges < cores) {
    throw table.error(table.has("workers_per_core") ? "workers_per_core" : "workers",
                      fmt::format("workers {} hold {} aligned ranges of {}, and the cores need {}; "
                                  "widen workers, or lower workers_per_core",
                                  format_worker_pool(spec.pool), ranges, size, cores));
  }
  return size;
}

// Twelve digits are a date and a time to some, and Unix milliseconds of the 1970s to others.
std::string doubt_about_epoch(const Table& stream, const Layout& layout) {
  const Table table =
      stream.has_table("layout") && !stream.has("epoch") ? stream.table("layout") : stream;
  const std::string written(trim(table.text("epoch").value_or("")));
  const auto meant = as_packed_date(written);
  if (!meant) return "";
  return fmt::format(
      "epoch = {} could be {}, or in Unix milliseconds, {}. An epoch can never change, so write "
      "the one that you mean in that form",
      written, format_time(*meant), format_time(layout.epoch));
}

}  // namespace

SnowflakeSpec read_snowflake(const std::string& stream, const Table& table,
                             const StreamContext& context) {
  table.allow({"kind", "aliases", "max_batch", "layout", "epoch", "workers", "workers_per_core"});
  const NamedLayout named = read_layout(table, context.now);
  SnowflakeSpec spec{.layout = named.layout, .pool = read_pool(table, stream, named, context)};
  spec.workers_per_core = read_range_size(table, spec, context.cores);
  spec.doubt = doubt_about_epoch(table, spec.layout);
  return spec;
}

}  // namespace snowgun
