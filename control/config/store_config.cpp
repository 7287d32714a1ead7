#include "control/config/store_config.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/keeper/cover.h"
#include "core/keeper/lease.h"
#include "core/protocol/address.h"
#include "core/records/cluster_id.h"

namespace snowgun {
namespace {

constexpr std::size_t max_name_size = 64;
constexpr std::size_t max_urls = 16;
constexpr std::size_t max_chroot_size = 200;
constexpr std::uint16_t zookeeper_port = 2181;

std::string readable_path(const Table& table, const std::string& key) {
  const auto path = table.path(key);
  if (!path) return "";
  if (access(path->c_str(), R_OK) != 0) {
    throw table.error(key, fmt::format("{}; check the path", FileError("read", *path).what()));
  }
  return *path;
}

void require_both(const Table& table, const std::string& one, const std::string& other) {
  if (table.has(one) == table.has(other)) return;
  throw table.error(table.has(one) ? one : other,
                    fmt::format("{} and {} go together; set both", one, other));
}

// What every shared store has.
template <class Settings>
void read_shared(const Table& table, Nanos lease, Settings& store) {
  store.name_space = table.text("namespace").value_or(store.name_space);
  table.at("namespace", [&] { check_name(store.name_space); });
  // Short enough that a dead server costs one renewal, not the lease.
  store.timeout = std::max<Nanos>(lease / renewals_per_lease, 500ms);
  require_both(table, "user", "password_file");
  store.user = table.text("user").value_or("");
  if (const auto file = table.path("password_file")) {
    store.password_file = *file;
    store.password = table.at("password_file", [&] { return read_password(*file); });
  }
}

EtcdSettings read_etcd(const Table& table, Nanos lease) {
  EtcdSettings etcd{.endpoints = read_urls(table, "etcd")};
  if (etcd.endpoints.empty()) {
    throw table.error("etcd",
                      "no endpoint is listed; list one, or remove the line for the file store");
  }
  require_both(table, "cert_file", "key_file");
  read_shared(table, lease, etcd);
  etcd.tls = {readable_path(table, "ca_file"), readable_path(table, "cert_file"),
              readable_path(table, "key_file")};
  const bool plain =
      std::ranges::any_of(etcd.endpoints, [](auto& url) { return url.starts_with("http:"); });
  if (plain && etcd.tls != TlsFiles{}) {
    throw table.error("etcd",
                      "certificates are set, but an endpoint is plain HTTP; write https://");
  }
  return etcd;
}

std::string zookeeper_server(std::string_view text) {
  const HostAndPort server = HostAndPort::parse(text, zookeeper_port);
  const bool is_name =
      lower(server.host).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") ==
      std::string::npos;
  if (!is_name && !IpAddress::parse(server.host))
    throw ConfigError("{} is not a server; write HOST:PORT, with commas between", quote(text));
  return server.text();
}

std::string zookeeper_chroot(std::string_view path) {
  std::string chroot;
  for (const std::string_view part : split(path, "/")) {
    if (part == "." || part == ".." || printable(part) != part ||
        part.find_first_of(", ") != std::string_view::npos) {
      throw ConfigError(
          "{} cannot be a chroot; write it once, after the last server, in ASCII with no spaces, "
          "commas, \".\" or \"..\"",
          quote(path));
    }
    chroot += fmt::format("/{}", part);
  }
  if (chroot.size() > max_chroot_size)
    throw ConfigError("a chroot has at most {} characters", max_chroot_size);
  return chroot;
}

// Each item is as ZooKeeper's own clients take it: "a:2181,b:2181/chroot".
ZooKeeperSettings parse_ensemble(const std::vector<std::string>& items) {
  ZooKeeperSettings zookeeper;
  std::set<std::string> chroots;
  for (const std::string_view item : items) {
    if (item.find("://") != std::string_view::npos)
      throw ConfigError("{} is a URL; write HOST:PORT", quote(public_url(std::string(item))));
    const std::size_t slash = item.find('/');
    for (const std::string_view server : split(item.substr(0, slash), ","))
      zookeeper.servers.push_back(zookeeper_server(server));
    if (slash != std::string_view::npos) chroots.insert(zookeeper_chroot(item.substr(slash)));
  }
  if (zookeeper.servers.empty())
    throw ConfigError("no server is listed; list one, or remove the line for the file store");
  if (zookeeper.servers.size() > max_urls) throw ConfigError("list at most {}", max_urls);
  if (chroots.size() > 1) throw ConfigError("the servers have different chroots; give them one");
  if (!chroots.empty()) zookeeper.chroot = *chroots.begin();
  return zookeeper;
}

ZooKeeperSettings read_zookeeper(const Table& table, Nanos lease) {
  if (SNOWGUN_HAS_ZOOKEEPER == 0) throw table.error("zookeeper", ZooKeeperSettings::not_built);
  const std::vector<std::string> items = table.list("zookeeper");
  ZooKeeperSettings zookeeper = table.at("zookeeper", [&] { return parse_ensemble(items); });
  read_shared(table, lease, zookeeper);
  if (zookeeper.name_space == "." || zookeeper.name_space == "..")
    throw table.error("namespace", "ZooKeeper has no node of this name; choose another");
  if ((zookeeper.root() + '/').starts_with("/zookeeper/")) {
    throw table.error(zookeeper.chroot.empty() ? "namespace" : "zookeeper",
                      "/zookeeper is ZooKeeper's own; choose another path");
  }
  if (table.has("user") &&
      (zookeeper.user.empty() || zookeeper.user.find(':') != std::string::npos))
    throw table.error("user", "ZooKeeper takes no name that is empty or has a colon");
  return zookeeper;
}

void refuse_keys(const Table& table, const std::vector<std::string>& keys, const char* why) {
  for (const std::string& key : keys) {
    if (table.has(key)) throw table.error(key, why);
  }
}

}  // namespace

void read_store(const Table& table, Config& config) {
  const std::vector<std::string> shared_keys{"namespace", "user", "password_file", "max_outage"};
  const std::vector<std::string> tls_keys{"ca_file", "cert_file", "key_file"};
  std::vector<std::string> keys{"etcd", "zookeeper", "cluster", "lease"};
  keys.insert(keys.end(), shared_keys.begin(), shared_keys.end());
  keys.insert(keys.end(), tls_keys.begin(), tls_keys.end());
  table.allow(keys);
  if (const auto pinned = table.text("cluster"))
    config.cluster = table.at("cluster", [&] { return parse_cluster_id(*pinned); });

  // etcd grants no less than 2 s, and an election in either store can take about as long.
  const auto shared_lease = [&] {
    return table.duration("lease", 2s, longest_lease).value_or(30s);
  };
  if (table.has("etcd") || table.has("zookeeper")) {
    config.max_outage = std::chrono::ceil<std::chrono::milliseconds>(
        table.duration("max_outage", 0s, longest_max_outage).value_or(default_max_outage));
  }
  if (table.has("etcd")) {
    refuse_keys(table, {"zookeeper"}, "etcd is set too, and a host has one store; remove either");
    config.lease = shared_lease();
    config.store = read_etcd(table, config.lease);
  } else if (table.has("zookeeper")) {
    refuse_keys(table, tls_keys, "only etcd takes this: ZooKeeper is reached without TLS");
    config.lease = shared_lease();
    config.store = read_zookeeper(table, config.lease);
  } else {
    config.store = FileStoreSettings{};
    config.lease = table.duration("lease", 100ms, longest_lease).value_or(2s);
    refuse_keys(table, shared_keys,
                "only a shared store takes this; set etcd or zookeeper, or remove the line");
    refuse_keys(table, tls_keys, "only etcd takes this; set etcd, or remove the line");
  }
}

std::vector<std::string> read_urls(const Table& table, const std::string& key) {
  std::vector<std::string> urls = table.list(key);
  if (urls.size() > max_urls) throw table.error(key, fmt::format("list at most {}", max_urls));
  for (std::string& url : urls) {
    while (url.ends_with('/')) url.pop_back();
    const std::size_t scheme_end = url.find("://");
    const std::string scheme = lower(url.substr(0, scheme_end));
    if (scheme_end == std::string::npos || (scheme != "http" && scheme != "https") ||
        printable(url) != url || url.find(' ') != std::string::npos) {
      throw table.error(key,
                        fmt::format("{} is not a URL; write http://HOST:PORT or https://HOST:PORT",
                                    quote(public_url(url))));
    }
    url.replace(0, scheme_end, scheme);
  }
  return urls;
}

void check_name(const std::string& name) {
  const bool plain = std::ranges::all_of(lower(name), [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '_' ||
           letter == '-' || letter == '.' || letter == ':';
  });
  if (!plain || name.empty() || name.size() > max_name_size) {
    throw ConfigError(
        "{} cannot be a name; use 1 to {} letters, digits, \"_\", \"-\", \".\" and \":\"",
        quote(name), max_name_size);
  }
}

}  // namespace snowgun
