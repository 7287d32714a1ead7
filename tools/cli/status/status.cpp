#include "tools/cli/status/status.h"

#include <unistd.h>

#include <thread>

#include "core/base/text.h"
#include "tools/cli/status/cluster_view.h"
#include "tools/cli/status/host_view.h"
#include "tools/cli/status/overlaps.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

struct StatusOptions {
  std::vector<std::string> admins;
  std::optional<std::string> config;
  bool watch = false;
  bool json = false;
};

std::vector<HostStatus> hosts_to_show(const StatusOptions& options,
                                      const std::optional<Config>& config) {
  std::vector<HostStatus> hosts;
  if (config && is_shared(config->store)) {
    try {
      hosts = hosts_in_store(*config);
    } catch (const ConfigError&) {
      throw;
    } catch (const Error& error) {
      throw Error("{}; without the store, give an --admin for each host in place of --config",
                  error.what());
    }
  } else if (config) {
    hosts.push_back({config->admin.text()});
  } else if (options.admins.empty()) {
    hosts.push_back({fmt::format("127.0.0.1:{}", default_admin_port)});
  }
  for (const std::string& admin : options.admins) hosts.push_back({admin});
  if (hosts.empty()) throw Error("the store has no running host");
  return hosts;
}

std::string json_lines(const std::vector<HostStatus>& hosts) {
  std::string lines;
  for (const HostStatus& host : hosts) {
    const Json failure{{"name", host.name}, {"admin", host.admin}, {"error", host.problem}};
    lines += (host.status.is_null() ? failure : host.status).dump() + '\n';
  }
  return lines;
}

struct View {
  std::string text;
  bool all_answered;
  std::vector<std::string> overlaps;
};

View read_view_once(const StatusOptions& options, const std::optional<Config>& config) {
  std::vector<HostStatus> hosts = hosts_to_show(options, config);
  const bool is_one = hosts.size() == 1 && hosts.front().id.empty();
  read_statuses(hosts);
  const bool all_answered =
      std::ranges::none_of(hosts, [](const HostStatus& each) { return each.status.is_null(); });
  if (is_one && !all_answered) throw Error("{}", hosts.front().problem);
  try {
    const std::vector<std::string> overlaps = find_overlaps(hosts);
    return {options.json ? json_lines(hosts)
            : is_one     ? host_view(hosts.front().status)
                         : cluster_view(hosts, overlaps),
            all_answered, overlaps};
  } catch (const Json::exception&) {
    throw Error("{}", unreadable_answer(is_one ? hosts.front().admin : "one of the hosts"));
  }
}

// Hosts answer at different moments, and a range can change hands between them. So an overlap is
// believed only if a second read shows it too.
View read_view(const StatusOptions& options, const std::optional<Config>& config) {
  const View view = read_view_once(options, config);
  return view.overlaps.empty() ? view : read_view_once(options, config);
}

void show(const View& view, const StatusOptions& options) {
  write_output(view.text);
  flush_output();
  if (!options.json) return;
  for (const std::string& line : view.overlaps) complain(line);
}

// The daemon's log gives it as a URL.
std::string admin_address(std::string_view written) {
  constexpr std::string_view scheme = "http://";
  if (written.starts_with(scheme)) written.remove_prefix(scheme.size());
  return HostAndPort::parse(written.substr(0, written.find('/')), default_admin_port).text();
}

int run_status(const StatusOptions& given) {
  StatusOptions options = given;
  options.admins.clear();
  for (const std::string& list : given.admins) {
    for (const std::string_view each : split(list, ", "))
      options.admins.push_back(admin_address(each));
  }
  const auto config =
      options.config ? std::optional(load_config({.file = options.config})) : std::nullopt;
  if (!options.watch) {
    const View view = read_view(options, config);
    show(view, options);
    return view.all_answered && view.overlaps.empty() ? 0 : 1;
  }
  const char* new_page = options.json ? "" : isatty(STDOUT_FILENO) != 0 ? "\x1b[H\x1b[2J" : "\n";
  for (;; std::this_thread::sleep_for(1s)) {
    View view{};
    std::string problem;
    try {
      view = read_view(options, config);
    } catch (const Error& error) {
      problem = error.what();
    }
    write_output(new_page);
    show(view, options);
    if (!problem.empty()) complain(problem);
  }
}

}  // namespace

void add_status(Command& program) {
  Command command = program.subcommand(
      "status", "Show one daemon, or a whole cluster",
      {"snowgun status", "snowgun status --watch --admin host-a:7461 --admin host-b:7461",
       "snowgun status --config /etc/snowgun/snowgun.toml"});
  StatusOptions& options = command.keep(run_status);
  command
      .option("--admin ADDR:PORT", options.admins,
              "A daemon's admin port; may be repeated (default: 127.0.0.1:7461)")
      .option("--config FILE", options.config, "Find the hosts in this configuration's store")
      .flag("--watch", options.watch, "Read again every second")
      .flag("--json", options.json, "Print what /status returns, a line for each host");
}

}  // namespace snowgun
