// Works out the files that give a NIC to the daemon, or share one with it. It only reads the host.
#pragma once

#include <string>
#include <vector>

#include "core/serve/dataplane_settings.h"
#include "dataplane/host/host_files.h"

namespace snowgun {

struct SetupWishes {
  std::string driver = "dpdk";
  std::vector<std::string> nics;  // PCI addresses or interfaces; several make a bond
  std::vector<std::string> listen;
  std::string bond;
  std::uint64_t cores = 0;  // 0: two, or one where there is no second
  bool without_iommu = false;
};

struct PlannedFile {
  std::string name;
  std::string text;
  std::string directory;  // where it is to be installed; empty if it is not
};

struct SetupPlan {
  std::vector<PlannedFile> files;
  std::vector<std::string> to_bind;
  std::string driver;  // to bind them to
  std::vector<std::string> warnings;
};

inline constexpr std::size_t usual_cores = 2;
inline constexpr const char* drop_in_directory = "/etc/systemd/system/snowgund.service.d";

// These throw ConfigError if the wishes do not fit this host.
SetupPlan plan_for_dpdk(const SetupWishes& wishes, const HostFiles& host);
SetupPlan plan_for_xdp(const SetupWishes& wishes, const HostFiles& host);
std::vector<Endpoint> addresses_to_serve(const std::vector<std::string>& written, Driver driver);

// As `listen` is written in the daemon's file.
std::string listen_line(const std::vector<Endpoint>& endpoints);

}  // namespace snowgun
