// Works out the files that give a NIC to the daemon. It only reads the host.
#pragma once

#include <string>
#include <vector>

#include "dataplane/host/host_files.h"

namespace snowgun {

struct SetupWishes {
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

// Throws ConfigError if the wishes do not fit this host.
SetupPlan plan_setup(const SetupWishes& wishes, const HostFiles& host);

}  // namespace snowgun
