// Making 128-bit ids, and writing and reading them.
#include <benchmark/benchmark.h>
#include <snowgun/client.h>

#include "core/ids/mint.h"
#include "tools/client/cpp/process/entropy.h"

namespace snowgun {
namespace {

void mint_uuid7(benchmark::State& state) {
  const Layout layout = find_layout("snowflake").layout;
  for (Id id = Id{1} << 58; state.KeepRunning(); ++id)
    benchmark::DoNotOptimize(mint(Format::uuid7, id, layout, secure_random()));
}
BENCHMARK(mint_uuid7);

void write_id(benchmark::State& state, Format format) {
  const IdValue id = new_id(format);
  while (state.KeepRunning()) benchmark::DoNotOptimize(to_string(id, format));
}
BENCHMARK_CAPTURE(write_id, uuid7, Format::uuid7);
BENCHMARK_CAPTURE(write_id, ulid, Format::ulid);
BENCHMARK_CAPTURE(write_id, ksuid, Format::ksuid);

void read_id(benchmark::State& state, Format format) {
  // Too many for the processor to learn their digits by heart.
  std::vector<std::string> texts(4096);
  for (std::string& text : texts) text = to_string(new_id(format), format);
  for (std::size_t i = 0; state.KeepRunning(); ++i)
    benchmark::DoNotOptimize(parse_id(texts[i % 4096], format));
}
BENCHMARK_CAPTURE(read_id, uuid7, Format::uuid7);
BENCHMARK_CAPTURE(read_id, ksuid, Format::ksuid);

}  // namespace
}  // namespace snowgun
