// Whether a shared store will fill up. Both stores keep every old write, unless told otherwise.
#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "control/config/store_settings.h"

namespace snowgun {

struct StoreRoom {
  std::string name;  // as in "the quota of etcd at ..."
  double used = 0;   // in bytes
  double limit = 0;
};

// etcd's database against its quota. ZooKeeper tells neither, and its files are closed to other
// users. So it is the whole disk of a server on this machine that does not purge. Nothing if there
// is nothing to measure.
std::optional<StoreRoom> measure_room(const StoreSettings& store, const std::stop_token& stop = {});
std::optional<StoreRoom> room_in_metrics(const std::string& url, const std::string& metrics);
// A line of etcd's /metrics, or 0.
double sample_in(const std::string& metrics, const std::string& name);

// Neither store tells its settings, so they are read from its process. The keys are as in its file.
// Nothing unless it runs on this machine, and this user may see them.
using ServerSettings = std::map<std::string, std::string>;
std::optional<ServerSettings> settings_of_local_etcd(const std::string& url);
std::optional<ServerSettings> settings_of_local_zookeeper(const std::string& server);
bool purges(const ServerSettings& zookeeper);

}  // namespace snowgun
