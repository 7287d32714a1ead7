// The daemon's whole configuration, checked (docs/configuration.md).
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "control/config/store_settings.h"
#include "control/os/files.h"
#include "control/os/log.h"
#include "control/os/system_clock.h"
#include "core/ids/stream.h"
#include "core/protocol/access.h"
#include "core/serve/dataplane_settings.h"
#include "core/store/standing.h"

namespace snowgun {

inline constexpr std::uint16_t default_admin_port = 7461;

struct AlertSettings {
  std::vector<std::string> alertmanagers;
  Nanos repeat = 1min;
  Nanos sustained = 1min;  // how long traffic must go on before it raises an alert
  std::string runbook_url = "file:///usr/share/doc/snowgun/runbook.md";
  bool operator==(const AlertSettings&) const = default;
};

struct ClientSpec {
  std::string name;
  std::vector<Key> keys;
  std::vector<std::string> streams;  // none: all
  std::optional<std::uint64_t> max_ids_per_s;
  bool operator==(const ClientSpec&) const = default;
};

struct AccessSettings {
  std::vector<Network> allow;  // none: everyone
  std::vector<Key> keys;       // those of no client
  bool allow_unsigned = false;
  std::vector<ClientSpec> clients;

  [[nodiscard]] std::size_t key_count() const noexcept;
  bool operator==(const AccessSettings&) const = default;
};

struct Config {
  std::string name;  // of this host, in `snowgun leases` and in alerts
  Path state_dir;
  bool is_demonstration = false;  // there is no file
  DataplaneSettings dataplane;
  AccessSettings access;
  Endpoint admin;
  std::vector<Network> admin_allow;  // besides loopback; none: everyone
  std::string advertised_admin;      // where other machines reach it
  StoreSettings store;
  ClusterId cluster{};  // the only one that the store may have, if the file pins it
  Nanos lease{};
  Nanos max_outage{};
  ClockPolicy clock;
  TscChoice tsc = TscChoice::automatic;  // the key clock.counter
  AlertSettings alerts;
  LogSettings log;
  std::vector<StreamSpec> streams;

  // By other machines.
  [[nodiscard]] bool is_reachable() const;
  [[nodiscard]] StoreChoice store_choice() const;
  // By its name or an alias. Throws ConfigError if there is none.
  [[nodiscard]] const StreamSpec& stream(const std::string& wanted) const;

  // `reload` relies on this to notice a change of any field.
  bool operator==(const Config&) const = default;
};

// The command line's part. Each flag that is given wins over the file.
struct ConfigSource {
  std::optional<std::string> file;
  std::vector<std::string> listen;
  std::optional<std::string> admin;
  std::optional<std::string> state_dir;
};

inline constexpr const char* system_state_dir = "/var/lib/snowgun";

// The value of dataplane.listen. Throws ConfigError.
std::vector<Endpoint> parse_listen(const std::vector<std::string>& written, Driver driver);

// $XDG_STATE_HOME/snowgun, or ~/.local/state/snowgun.
Path default_state_dir();

// Throws ConfigError.
Config load_config(const ConfigSource& source);

// The same for a file that is to be served, which must also say who may ask.
Config load_config_to_serve(const ConfigSource& source);

// By the flag, or else by the file. It reads only that key, so that a daemon can be reached while
// the rest of its file is wrong.
std::optional<Path> stated_state_dir(const ConfigSource& source);

}  // namespace snowgun
