// `snowgun get` and `snowgun new`
#include <snowgun/client.h>

#include <set>

#include "tools/cli/ids/commands.h"
#include "tools/cli/ids/format_flags.h"
#include "tools/common/output.h"
#include "tools/common/server_list.h"

namespace snowgun {
namespace {

struct GetOptions {
  std::vector<std::string> servers;
  // It takes exactly what it prints, from one core, so a counter has no gap between two runs.
  ClientOptions client{.max_age = std::chrono::hours(24), .prefetch = false, .flows = 1};
  std::optional<std::string> tenant;
  FormatFlags format;
  std::uint64_t count = 1;
};

void warn_of_servers_set_aside(const Client& client, std::set<std::string>& warned) {
  for (const auto& [server, reason] : client.set_aside()) {
    const std::string warning = fmt::format("warning: {} is set aside: {}", server, reason);
    if (warned.insert(warning).second) complain(warning);
  }
}

int run_get(const GetOptions& options) {
  const auto format = options.format.format();
  const std::string prefix = options.format.prefix.value_or("");
  if (format == Format::uuid) throw ConfigError("--format: name a version, such as uuid7");
  ClientOptions settings = options.client;
  if (options.tenant) as_usage([&] { settings.tenant = tenant_number(*options.tenant); });
  Client client(server_list(options.servers), settings);
  std::set<std::string> warned;
  for (std::uint64_t left = options.count; left > 0;) {
    const Run run = client.take(static_cast<std::uint32_t>(std::min<std::uint64_t>(left, 65536)));
    warn_of_servers_set_aside(client, warned);
    as_usage([&] {
      for (std::uint32_t i = 0; i < run.count; ++i)
        write_id(client.spell(run[i], format, prefix), format);
    });
    left -= run.count;
  }
  return 0;
}

int run_new(const GetOptions& options) {
  const Format format = options.format.format().value_or(Format::uuid7);
  // Spellings of any width get a UUIDv7.
  const Format made = format == Format::decimal || is_wide(format) ? format : Format::uuid7;
  const std::string prefix = options.format.prefix.value_or("");
  as_usage([&] {
    for (std::uint64_t i = 0; i < options.count; ++i)
      write_id(to_string(new_id(made), format, prefix), format);
  });
  return 0;
}

}  // namespace

void add_get(Command& program) {
  Command get = program.subcommand(
      "get", "Print new ids, one a line",
      {"snowgun get",
       "snowgun get --server host-a:7460 --server host-b:7460 --stream orders -n 1000",
       "snowgun get --format ksuid --prefix ord"});
  GetOptions& getting = get.keep(run_get);
  get.option("--server ADDR:PORT", getting.servers, server_help)
      .option("--stream NAME", getting.client.stream, "The stream")
      .number("-n,--count COUNT", getting.count, "How many")
      .option("--tenant N", getting.tenant,
              "The tenant's number or name, for a counter that has them")
      .option("--key-file FILE", getting.client.key_file, key_file_help)
      .option("--timeout TIME", getting.client.deadline, "How long to keep trying without a grant");
  getting.format.add_to(get);

  Command make = program.subcommand(
      "new", "Print 128-bit ids made here, with no server",
      {"snowgun new --format uuid7", "snowgun new --format typeid --prefix user -n 3"});
  GetOptions& making = make.keep(run_new);
  make.number("-n,--count COUNT", making.count, "How many");
  making.format.add_to(make);
}

}  // namespace snowgun
