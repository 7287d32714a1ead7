#include "control/config/store_config.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/keeper/lease.h"
#include "core/ledger/cluster_id.h"

namespace snowgun {
namespace {

constexpr std::size_t max_name_size = 64;
constexpr std::size_t max_urls = 16;

std::string readable_path(const Table& table, const std::string& key) {
  const auto path = table.path(key);
  if (!path) return "";
  if (access(path->c_str(), R_OK) != 0) {
    throw table.error(key, fmt::format("{}; check the path", FileError("read", *path).what()));
  }
  return *path;
}

EtcdSettings read_etcd(const Table& table, Nanos lease) {
  EtcdSettings etcd{.endpoints = read_urls(table, "etcd")};
  if (etcd.endpoints.empty()) {
    throw table.error("etcd",
                      "no endpoint is listed; list one, or remove the line for the file store");
  }
  etcd.name_space = table.text("namespace").value_or(etcd.name_space);
  table.at("namespace", [&] { check_name(etcd.name_space); });
  // Short enough that a dead endpoint costs one renewal, not the lease.
  etcd.timeout = std::max<Nanos>(lease / renewals_per_lease, 500ms);

  for (const auto& [one, other] : {std::pair{"cert_file", "key_file"}, {"user", "password_file"}}) {
    if (table.has(one) != table.has(other)) {
      throw table.error(table.has(one) ? one : other,
                        fmt::format("{} and {} go together; set both", one, other));
    }
  }
  etcd.tls = {readable_path(table, "ca_file"), readable_path(table, "cert_file"),
              readable_path(table, "key_file")};
  const bool plain =
      std::ranges::any_of(etcd.endpoints, [](auto& url) { return url.starts_with("http:"); });
  if (plain && etcd.tls != TlsFiles{}) {
    throw table.error("etcd",
                      "certificates are set, but an endpoint is plain HTTP; write https://");
  }
  etcd.user = table.text("user").value_or("");
  if (const auto file = table.path("password_file")) {
    etcd.password_file = *file;
    etcd.password = table.at("password_file", [&] { return read_password(*file); });
  }
  return etcd;
}

}  // namespace

void read_store(const Table& table, Config& config) {
  const std::vector<std::string> etcd_keys{"namespace", "ca_file", "cert_file",
                                           "key_file",  "user",    "password_file"};
  std::vector<std::string> keys{"etcd", "cluster", "lease"};
  keys.insert(keys.end(), etcd_keys.begin(), etcd_keys.end());
  table.allow(keys);
  if (const auto pinned = table.text("cluster"))
    config.cluster = table.at("cluster", [&] { return parse_cluster_id(*pinned); });

  if (table.has("etcd")) {
    // etcd grants no less than 2 s.
    config.lease = table.duration("lease", 2s, longest_lease).value_or(30s);
    config.store = read_etcd(table, config.lease);
    return;
  }
  config.store = FileStoreSettings{};
  config.lease = table.duration("lease", 100ms, longest_lease).value_or(2s);
  for (const std::string& key : etcd_keys) {
    if (table.has(key))
      throw table.error(key, "only etcd takes this; set etcd, or remove the line");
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
