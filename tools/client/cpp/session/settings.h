// What a session works from. All of it outlasts a fork.
#pragma once

#include <memory>

#include "core/base/key.h"
#include "tools/client/cpp/checks/used_clusters.h"
#include "tools/client/cpp/session/server_watch.h"

namespace snowgun {

// The same for every stream and tenant of one client.
struct SharedSettings {
  // Checks the options, and reads the key. Throws ConfigError.
  SharedSettings(std::vector<std::string> servers, const ClientOptions& options);

  // Zero gives the default. Throws ConfigError if ids would grow too old while they were held.
  void set_cushion(Nanos wanted, Nanos max_age);

  ServerWatch watch;
  std::optional<Key> key;
  Nanos cushion{};
};

struct SessionSettings {
  ClientOptions options;
  std::shared_ptr<SharedSettings> shared;
  std::shared_ptr<UsedClusters> used;  // the same for every tenant of a stream
  bool asks_ahead = options.prefetch;  // otherwise prefetching only keeps what a call leaves over
};

// Nothing for an empty path. Throws ConfigError.
std::optional<Key> key_in(const std::string& path);

// Marks the servers that are set aside for that stream as not healthy.
void note_set_aside(ClientStatistics& statistics, const std::string& stream,
                    const UsedClusters& used);

}  // namespace snowgun
