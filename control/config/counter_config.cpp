#include "control/config/counter_config.h"

#include "control/os/key_file.h"

namespace snowgun {
namespace {

constexpr std::uint64_t most_tenants = 1'000'000;

void read_source(const Table& table, const StreamContext& context, CounterSpec& counter) {
  if (context.uncoordinated && !table.has("start")) {
    throw table.error(
        "start",
        "with the file store on an address that other machines can reach, two hosts could "
        "count alike; give all hosts one step and each its own start below it, or use etcd or "
        "ZooKeeper");
  }
  counter.start = table.number("start", 0, counter.max).value_or(counter.start);
  counter.step = static_cast<std::uint32_t>(table.number("step", 1, UINT32_MAX).value_or(1));
  counter.paced = table.choice("paced", {"false", "true"}) != 0U;
}

}  // namespace

CounterSpec read_counter(const Table& table, const StreamContext& context) {
  table.allow({"kind", "aliases", "max_batch", "start", "step", "max", "max_tenants", "paced"});
  CounterSpec counter;
  counter.max = table.number("max", 1, UINT64_MAX - 1).value_or(counter.max);
  counter.max_tenants = table.number("max_tenants", 0, most_tenants).value_or(0);
  read_source(table, context, counter);
  return counter;
}

CodeSpec read_code(const Table& table, const StreamContext& context) {
  table.allow({"kind", "aliases", "max_batch", "start", "step", "max", "length", "alphabet",
               "key_file", "paced"});
  CodeSpec code;
  CodeShape& shape = code.shape;
  shape.radix = table.choice("alphabet", {"base62", "base32"}).value_or(0) == 0 ? 62 : 32;
  shape.length =
      static_cast<std::uint8_t>(table.number("length", 2, shape.longest()).value_or(shape.length));
  const auto path = table.path("key_file");
  if (!path) {
    throw table.error("key_file",
                      "a code stream needs a key; make one with `snowgun keygen --out FILE`");
  }
  code.key = table.at("key_file", [&] { return read_key_file(*path); });
  code.counter = {.start = 0,
                  .max = table.number("max", 1, shape.space() - 1).value_or(shape.space() - 1)};
  read_source(table, context, code.counter);
  return code;
}

}  // namespace snowgun
