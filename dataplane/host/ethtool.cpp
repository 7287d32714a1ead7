#include "dataplane/host/ethtool.h"

#include <fmt/core.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/base/descriptor.h"

namespace snowgun {
namespace {

bool ask_ethtool(const std::string& interface, void* command) {
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = static_cast<char*>(command);
  const Descriptor<::close> any(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return ioctl(any.get(), SIOCETHTOOL, &request) >= 0;
}

// The kernel's own structures for features end in arrays of no stated size. It has 64 or so.
constexpr std::size_t most_features = 256;
struct FeatureCount {
  std::uint32_t command = ETHTOOL_GSSET_INFO;
  std::uint32_t reserved = 0;
  std::uint64_t sets = 1U << ETH_SS_FEATURES;
  std::uint32_t count = 0;
};
struct FeatureNames {
  std::uint32_t command = ETHTOOL_GSTRINGS;
  std::uint32_t set = ETH_SS_FEATURES;
  std::uint32_t count = 0;
  std::array<std::array<char, ETH_GSTRING_LEN>, most_features> names{};
};
template <std::uint32_t which, class Block>
struct FeatureBlocks {
  std::uint32_t command = which;
  std::uint32_t count = 0;
  std::array<Block, most_features / 32> blocks{};
};

}  // namespace

unsigned receive_queues_of(const std::string& interface) {
  ethtool_channels channels{.cmd = ETHTOOL_GCHANNELS};
  return ask_ethtool(interface, &channels) ? channels.rx_count + channels.combined_count : 0;
}

std::string command_to_set_queues(const std::string& interface, std::size_t queues) {
  return fmt::format("ethtool -L {0} combined {1} || ethtool -L {0} rx {1}", interface, queues);
}

bool spreads_by_addresses_alone(const std::string& interface) {
  return std::ranges::any_of(std::array{UDP_V4_FLOW, UDP_V6_FLOW}, [&](std::uint32_t flow) {
    ethtool_rxnfc hashed{.cmd = ETHTOOL_GRXFH, .flow_type = flow};
    return ask_ethtool(interface, &hashed) && (hashed.data & RXH_IP_SRC) != 0 &&
           (hashed.data & RXH_L4_B_0_1) == 0;
  });
}

bool stop_stripping_tags(const std::string& interface) {
  FeatureCount features;
  if (!ask_ethtool(interface, &features) || features.count > most_features) return false;
  FeatureNames listed{.count = features.count};
  if (!ask_ethtool(interface, &listed)) return false;

  const std::uint32_t blocks = (features.count + 31) / 32;
  FeatureBlocks<ETHTOOL_SFEATURES, ethtool_set_features_block> change{.count = blocks};
  for (std::uint32_t i = 0; i < features.count; ++i) {
    const std::string_view name = listed.names[i].data();
    if (name == "rx-vlan-hw-parse" || name == "rx-vlan-stag-hw-parse")
      change.blocks[i / 32].valid |= 1U << i % 32;
  }
  const auto strips = [&] {
    FeatureBlocks<ETHTOOL_GFEATURES, ethtool_get_features_block> state{.count = blocks};
    if (!ask_ethtool(interface, &state)) return true;
    return !std::ranges::equal(state.blocks, change.blocks, [](const auto& now, const auto& ours) {
      return (now.active & ours.valid) == 0;
    });
  };
  return !strips() || (ask_ethtool(interface, &change) && !strips());
}

}  // namespace snowgun
