// The generator's threads and their channels, as the command line describes them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/load/report.h"
#include "bench/load/text_channel.h"
#include "core/protocol/address.h"

namespace snowgun {

class DpdkPort;
class ReplyRouter;

struct RigSettings {
  std::vector<Endpoint> servers;
  std::size_t threads = 1;
  std::size_t flows = 1;  // for each thread and server
  std::vector<unsigned> cpus;
  bool gso = false;
  Peer peer = Peer::none;
  std::vector<std::string> eal;  // with these, DPDK
  IpAddress source;
};

class Rig {
 public:
  explicit Rig(RigSettings settings);

  // Throws if a server cannot identify itself; or, without `use_up`, if one of the streams is a
  // counter or a code stream there. Takes no ids.
  void check_servers(const std::vector<std::string>& streams, const Load& load, bool use_up) const;
  // Shows progress on standard error, if that is a terminal.
  Outcome run(const Load& load, Audit& audit) const;

 private:
  Totals run_thread(std::size_t index, const Load& load, Audit& audit, Tally& progress,
                    ReplyRouter* router) const;
  void pin(std::size_t index) const;

  RigSettings settings_;
  std::shared_ptr<DpdkPort> port_;
  std::array<std::uint8_t, 6> server_mac_{};
};

}  // namespace snowgun
