#include "control/config/access_config.h"

#include <map>
#include <set>

#include "control/config/store_config.h"
#include "control/os/key_file.h"
#include "core/base/text.h"
#include "core/clients/rate_limit.h"

namespace snowgun {
namespace {

// An empty list could be meant as nobody, or as everybody.
std::vector<std::string> read_list(const Table& table, const std::string& key, std::size_t most) {
  std::vector<std::string> list = table.list(key);
  if (table.has(key) && (list.empty() || list.size() > most))
    throw table.error(key, fmt::format("list 1 to {}, or remove the line", most));
  return list;
}

// Holds all of a file's keys to one limit, and keeps them apart.
class KeyReader {
 public:
  std::vector<Key> read(const Table& table, const std::string& owner) {
    std::vector<Key> keys;
    for (const std::string& path : read_list(table, "key_files", max_keys)) {
      table.at("key_files",
               [&] { admit(keys.emplace_back(read_key_file(table.resolve(path))), owner); });
    }
    return keys;
  }

 private:
  void admit(const Key& key, const std::string& owner) {
    if (const auto [first, fresh] = by_number_.emplace(key.number, owner); !fresh) {
      throw ConfigError(
          "two keys have the number {}, the other in {}; list a key once, or make another with "
          "`snowgun keygen --number N`",
          key.number, first->second);
    }
    // Whoever held one could sign as the other.
    if (const auto first = by_secret_.emplace(key.secret, owner).first; first->second != owner) {
      throw ConfigError("key {} has the secret of a key in {}; make another with `snowgun keygen`",
                        key.number, first->second);
    }
    if (by_number_.size() > max_keys) throw ConfigError("keep at most {} keys in all", max_keys);
  }

  std::map<std::uint32_t, std::string> by_number_;
  std::map<decltype(Key::secret), std::string> by_secret_;
};

ClientSpec read_client(const std::string& name, const Table& table, const Config& config,
                       const std::set<std::string>& stream_names, KeyReader& keys) {
  table.at("", [&] { check_name(name); });
  if (table.has("allow_unsigned"))
    throw table.error("allow_unsigned", "it applies to the whole host; move it to [dataplane]");
  table.allow({"key_files", "streams", "max_ids_per_s"});
  if (table.list("key_files").empty())
    throw table.error("", "a client is known by its keys; list at least one in key_files");
  ClientSpec client{name, keys.read(table, fmt::format("[clients.{}]", name)),
                    read_list(table, "streams", max_stream_names),
                    table.number("max_ids_per_s", 1, highest_rate_limit)};
  for (const std::string& stream : client.streams) {
    if (stream.find('*') != std::string::npos)
      throw table.error("streams", "patterns are not read; list each, or for all remove the line");
    if (!stream_names.contains(stream)) table.at("streams", [&] { return config.stream(stream); });
  }
  for (const StreamSpec& stream : config.streams) {
    const auto* code = std::get_if<CodeSpec>(&stream.kind);
    if (code != nullptr && std::ranges::count(client.keys, code->key.secret, &Key::secret) > 0) {
      throw table.error("key_files",
                        fmt::format("this is the key of the codes in stream {}, which must stay on "
                                    "the servers; make another with `snowgun keygen`",
                                    quote(stream.name)));
    }
  }
  return client;
}

}  // namespace

std::vector<Network> read_networks(const Table& table) {
  std::vector<Network> networks;
  for (const std::string& text : read_list(table, "allow", max_networks))
    networks.push_back(table.at("allow", [&] { return Network::parse(text); }));
  return networks;
}

AccessSettings read_access(const Table& root, const Config& config) {
  const Table dataplane = root.table("dataplane");
  AccessSettings access{.allow = read_networks(dataplane)};
  KeyReader keys;
  access.keys = keys.read(dataplane, "[dataplane]");
  access.allow_unsigned = dataplane.choice("allow_unsigned", {"false", "true"}) == 1U;

  std::set<std::string> stream_names;
  for (const StreamSpec& stream : config.streams) {
    for (std::string& name : stream.names()) stream_names.insert(std::move(name));
  }
  if (root.has("clients") && !root.has_table("clients"))
    throw root.error("clients", "write a table for each client: [clients.NAME]");
  for (const auto& [name, table] : root.table("clients").tables())
    access.clients.push_back(read_client(name, table, config, stream_names, keys));
  return access;
}

}  // namespace snowgun
