#include "control/store/store_room.h"

#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <functional>

#include "control/os/files.h"
#include "core/base/text.h"
#include "core/protocol/address.h"

namespace snowgun {
namespace {

constexpr std::size_t largest_settings = 1 << 20;
constexpr std::string_view null_byte{"\0", 1};

bool is_this_machine(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), "0", &hints, &found) != 0) return false;
  const File probe(socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const bool is_ours = probe && bind(probe.get(), found->ai_addr, found->ai_addrlen) == 0;
  freeaddrinfo(found);
  return is_ours;
}

// From "key=value" or "key: value".
void add_setting(ServerSettings& settings, std::string_view line) {
  const std::size_t end = line.find_first_of("=:");
  if (end == std::string_view::npos) return;
  std::string value(trim(line.substr(end + 1)));
  std::erase_if(value, [](char letter) { return letter == '"' || letter == '\''; });
  settings[std::string(trim(line.substr(0, end)))] = value;
}

ServerSettings settings_in_file(const Path& process, const Path& file) {
  const std::string text =
      read_file(file.is_absolute() ? file : process / "cwd" / file, largest_settings);
  ServerSettings settings;
  for (const std::string_view line : split(text, "\n")) add_setting(settings, line);
  return settings;
}

using Words = std::vector<std::string_view>;
using ReadSettings = std::function<std::optional<ServerSettings>(const Path&, const Words&)>;

std::optional<ServerSettings> find_process(const std::string& host, const ReadSettings& read) {
  if (!is_this_machine(host)) return std::nullopt;
  std::error_code ignored;
  for (std::filesystem::directory_iterator at("/proc", ignored), end; at != end;
       at.increment(ignored)) {
    if (!to_unsigned(at->path().filename().string())) continue;
    try {
      const std::string command = read_file(at->path() / "cmdline", largest_settings);
      const Words words = split(command, null_byte);
      if (auto settings = words.empty() ? std::nullopt : read(at->path(), words)) return settings;
    } catch (const Error&) {
      // It has ended, or is another user's.
    }
  }
  return std::nullopt;
}

ServerSettings settings_of_etcd(const Path& process, const Words& words) {
  ServerSettings settings;
  const std::string environment = read_file(process / "environ", largest_settings);
  for (const std::string_view each : split(environment, null_byte)) {
    const std::size_t end = each.find('=');
    if (!each.starts_with("ETCD_") || end == std::string_view::npos) continue;
    std::string key = lower(each.substr(5, end - 5));
    std::ranges::replace(key, '_', '-');
    settings[key] = each.substr(end + 1);
  }
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with('-')) continue;
    std::string flag(word->substr(std::min(word->find_first_not_of('-'), word->size())));
    if (flag.find('=') == std::string::npos && word + 1 != words.end())
      flag.append("=").append(word[1]);
    add_setting(settings, flag);
  }
  // With a file, etcd ignores the rest.
  const auto file = settings.find("config-file");
  if (file == settings.end()) return settings;
  ServerSettings in_file = settings_in_file(process, file->second);
  in_file.insert(*file);
  return in_file;
}

std::optional<StoreRoom> room_of_zookeeper(const std::string& server) {
  auto settings = settings_of_local_zookeeper(server);
  if (!settings || purges(*settings)) return std::nullopt;
  const Path directory = (*settings)[settings->contains("dataLogDir") ? "dataLogDir" : "dataDir"];
  std::error_code failure;
  const std::filesystem::space_info disk = space(directory, failure);
  if (failure) return std::nullopt;
  const auto used = static_cast<double>(disk.capacity - disk.free);
  return StoreRoom{"the disk of ZooKeeper at " + server, used,
                   used + static_cast<double>(disk.available)};
}

}  // namespace

bool purges(const ServerSettings& zookeeper) {
  const auto interval = zookeeper.find("autopurge.purgeInterval");
  return interval != zookeeper.end() && to_unsigned(interval->second).value_or(0) > 0;
}

double sample_in(const std::string& metrics, const std::string& name) {
  const std::size_t at = metrics.find('\n' + name + ' ');
  return at == std::string::npos ? 0 : std::strtod(&metrics[at + name.size() + 2], nullptr);
}

std::optional<StoreRoom> room_in_metrics(const std::string& url, const std::string& metrics) {
  const StoreRoom room{"the quota of etcd at " + public_url(url),
                       sample_in(metrics, "etcd_mvcc_db_total_size_in_bytes"),
                       sample_in(metrics, "etcd_server_quota_backend_bytes")};
  return room.limit > 0 ? std::optional(room) : std::nullopt;
}

std::optional<StoreRoom> measure_room(const StoreSettings& store, const std::stop_token& stop) {
  std::optional<StoreRoom> room;
  match(
      store, [](const FileStoreSettings&) {},
      [&](const EtcdSettings& etcd) {
        HttpClient http(etcd.tls);
        for (const std::string& url : etcd.endpoints) {
          if (!room) room = room_in_metrics(url, http.fetch({url + "/metrics"}, stop).body);
        }
      },
      [&](const ZooKeeperSettings& zookeeper) {
        for (const std::string& server : zookeeper.servers) {
          if (!room && !stop.stop_requested()) room = room_of_zookeeper(server);
        }
      });
  return room;
}

std::optional<ServerSettings> settings_of_local_etcd(const std::string& url) {
  const std::string shown = public_url(url);
  const std::string_view rest = std::string_view(shown).substr(shown.find("://") + 3);
  const HostAndPort server = HostAndPort::parse(rest.substr(0, rest.find('/')), 2379);
  return find_process(server.host, [&](const Path& process, const Words& words) {
    if (Path(words.front()).filename() != "etcd") return std::optional<ServerSettings>();
    ServerSettings settings = settings_of_etcd(process, words);
    const std::string& urls = settings.try_emplace("listen-client-urls", ":2379").first->second;
    const bool is_it = std::ranges::any_of(split(urls, ", "), [&](std::string_view each) {
      return each.ends_with(fmt::format(":{}", server.port));
    });
    return is_it ? std::optional(settings) : std::nullopt;
  });
}

std::optional<ServerSettings> settings_of_local_zookeeper(const std::string& server) {
  const HostAndPort parts = HostAndPort::parse(server, 0);
  return find_process(parts.host, [&](const Path& process, const Words& words) {
    const auto is_main = [](std::string_view word) {
      return word.ends_with(".QuorumPeerMain") || word.ends_with(".ZooKeeperServerMain");
    };
    if (std::ranges::none_of(words, is_main)) return std::optional<ServerSettings>();
    ServerSettings settings = settings_in_file(process, words.back());
    const auto port = settings.find("clientPort");
    const bool is_it = port == settings.end() || to_unsigned(port->second) == parts.port;
    return is_it ? std::optional(settings) : std::nullopt;
  });
}

}  // namespace snowgun
