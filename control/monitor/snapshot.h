// The whole daemon at one instant. Readiness, /status, metrics and alerts all derive from it.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "control/config/config.h"
#include "control/monitor/room_watch.h"
#include "control/monitor/traffic.h"
#include "control/services/heartbeat.h"
#include "core/keeper/report.h"
#include "core/protocol/drop_reason.h"
#include "core/serve/port_report.h"

namespace snowgun {

struct LaneSnapshot : Traffic {
  double capacity_used = 0;      // the share of the range's rate, over the last few seconds
  Status shortage = Status::ok;  // how a counter last answered with its cache empty
};

struct StreamSnapshot {
  const StreamSpec* spec;
  const StreamReport* report;
  std::uint16_t number;                // of its lanes
  std::vector<LaneSnapshot> lanes;     // one a core
  std::optional<double> seconds_left;  // of a counter that is moving, at its present pace
};

struct AccountSnapshot : Traffic {
  std::string stream;  // empty for unknown streams, and for those that a core had no room to count
};

struct ClientSnapshot {
  const ClientSpec* spec;
  std::uint32_t number;
  std::map<std::uint16_t, AccountSnapshot> accounts;  // by lane, each over all cores
  bool forbidden_goes_on = false;

  [[nodiscard]] Traffic total() const noexcept;
};

// Estimated from a sample.
struct SourceSnapshot {
  IpAddress address;
  double datagrams_per_s = 0;
  double dropped_per_s = 0;
  double without_key_per_s = 0;  // dropped for their signatures, or answered without one
};

struct CoreSnapshot {
  std::uint64_t datagrams = 0;
  std::uint64_t fallback_datagrams = 0;
  Traffic strays;  // requests that reached no stream
  std::array<std::uint64_t, drop_reason_names.size()> drops{};
  double busy_seconds = 0;
  double longest_pass_seconds = 0;
  bool stalled = false;
  // Over the last few seconds.
  double datagrams_per_s = 0;
  double dropped_per_s = 0;
  double load = 0;  // the share of its time that had work

  [[nodiscard]] std::uint64_t dropped() const noexcept;
};

struct Snapshot {
  std::shared_ptr<const Config> config;
  std::shared_ptr<const KeeperReport> keeper;
  Moment moment;
  ClockReport clock;
  Driver driver = Driver::automatic;
  bool has_real_tsc = false;
  bool draining = false;
  std::optional<PortReport> port;
  std::optional<XdpReport> xdp;
  std::optional<RoomOutlook> store_room;
  std::uint64_t log_lines_dropped = 0;
  std::vector<Stall> stalls;  // of control threads
  std::map<std::uint32_t, std::uint64_t> requests_by_key;
  std::vector<CoreSnapshot> cores;
  std::vector<StreamSnapshot> streams;
  std::vector<ClientSnapshot> clients;
  std::vector<SourceSnapshot> sources;
  std::uint64_t unsigned_requests = 0;  // that were answered while the host had keys
  bool unsigned_requests_go_on = false;
  bool bad_signatures_go_on = false;

  [[nodiscard]] std::uint64_t drops(DropReason reason) const noexcept;
};

// Why some core cannot issue this stream's ids now; empty if all can.
std::string stream_obstacle(const Snapshot& snapshot, const StreamSnapshot& stream);

// How long the stream would go on without the store. Nothing for a counter that is not in use.
std::optional<Nanos> cover_left(const Snapshot& snapshot, const StreamSnapshot& stream);
// Why a stream's cover is less than `max_outage`, though the store answers; empty if it is not.
std::string cover_limit(const Snapshot& snapshot, const StreamSnapshot& stream);

// Why the daemon is not ready; empty if it is.
std::string obstacle(const Snapshot& snapshot);

// What is wrong with a link that does not work, to follow its name.
std::string_view link_trouble(LinkState state);

// Why the port may serve less well than its settings say, though its link is up.
std::vector<std::string> port_warnings(const PortReport& port);

// To follow the advice for a rollback; empty unless it could be a move.
std::string hint_of_move(const KeeperReport& keeper);

// What is wrong with the wall clock, in words; empty if nothing is.
std::string clock_trouble(const Snapshot& snapshot);

}  // namespace snowgun
