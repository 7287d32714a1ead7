// A DPDK bond. It is made after DPDK has started, of those members that are there, so that one
// lost card does not stop the daemon.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/serve/dataplane_settings.h"
#include "core/serve/port_report.h"
#include "dataplane/dpdk/ethdev.h"

namespace snowgun {

class Bond {
 public:
  // Nothing if the settings name none. The bond has its members, and so knows what it can do.
  static std::optional<Bond> make(const DataplaneSettings& settings);

  [[nodiscard]] PortId id() const noexcept { return id_; }
  [[nodiscard]] std::string_view mode() const;
  [[nodiscard]] bool is_lacp() const;
  [[nodiscard]] const std::vector<PortId>& members() const noexcept { return members_; }
  [[nodiscard]] const std::vector<std::string>& absent_members() const noexcept { return absent_; }

  // Of a member whose link has a signal.
  [[nodiscard]] LinkState state_of(PortId member) const;

  // Lets in what the bond must hear. For a bond that has started, and after each failover.
  void open_filters() const;

 private:
  Bond() = default;

  PortId id_ = 0;
  std::vector<PortId> members_;
  std::vector<std::string> absent_;
};

}  // namespace snowgun
