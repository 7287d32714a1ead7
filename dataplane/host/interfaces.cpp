#include "dataplane/host/interfaces.h"

#include <libmnl/libmnl.h>
#include <net/if.h>
// These must come after the C library's.
#include <linux/if.h>
#include <linux/if_arp.h>
#include <linux/if_bonding.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>

#include "core/base/errors.h"

namespace snowgun {
namespace {

// By their types. One that is absent is null.
using Attributes = std::map<std::uint16_t, const nlattr*>;

int keep_attribute(const nlattr* attribute, void* attributes) {
  (*static_cast<Attributes*>(attributes))[mnl_attr_get_type(attribute)] = attribute;
  return MNL_CB_OK;
}

Attributes attributes_of(const nlmsghdr& message, unsigned header_size) {
  Attributes attributes;
  mnl_attr_parse(&message, header_size, keep_attribute, &attributes);
  return attributes;
}

Attributes attributes_in(const nlattr* nest) {
  Attributes attributes;
  if (nest != nullptr) mnl_attr_parse_nested(nest, keep_attribute, &attributes);
  return attributes;
}

std::string text_of(const nlattr* attribute) {
  return attribute != nullptr ? mnl_attr_get_str(attribute) : "";
}

unsigned number_of(const nlattr* attribute) {
  return attribute != nullptr ? mnl_attr_get_u32(attribute) : 0;
}

// False if the list changed while it was being read.
bool read_all(std::uint16_t request, std::function<void(const nlmsghdr&)> take) {
  const std::unique_ptr<mnl_socket, decltype(&mnl_socket_close)> link(
      mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC), mnl_socket_close);
  std::vector<char> buffer(1 << 16);
  nlmsghdr* question = mnl_nlmsg_put_header(buffer.data());
  question->nlmsg_type = request;
  question->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
  mnl_nlmsg_put_extra_header(question, sizeof(rtgenmsg));
  const auto pass_on = [](const nlmsghdr* message, void* to) {
    (*static_cast<decltype(take)*>(to))(*message);
    return MNL_CB_OK;
  };
  int state = link && mnl_socket_sendto(link.get(), question, question->nlmsg_len) > 0
                  ? MNL_CB_OK
                  : MNL_CB_ERROR;
  while (state == MNL_CB_OK) {
    const ssize_t size = mnl_socket_recvfrom(link.get(), buffer.data(), buffer.size());
    state = size < 0 ? MNL_CB_ERROR : mnl_cb_run(buffer.data(), size, 0, 0, pass_on, &take);
  }
  if (state == MNL_CB_ERROR && errno != EINTR)
    throw Error("cannot list the host's interfaces: {}", error_text());
  return state == MNL_CB_STOP;
}

Interface interface_in(const nlmsghdr& message) {
  const auto& header = *static_cast<const ifinfomsg*>(mnl_nlmsg_get_payload(&message));
  Attributes own = attributes_of(message, sizeof header);
  Attributes kind = attributes_in(own[IFLA_LINKINFO]);
  const nlattr* state = text_of(kind[IFLA_INFO_SLAVE_KIND]) == "bond"
                            ? attributes_in(kind[IFLA_INFO_SLAVE_DATA])[IFLA_BOND_SLAVE_STATE]
                            : nullptr;
  Interface interface {
    .index = static_cast<unsigned>(header.ifi_index), .name = text_of(own[IFLA_IFNAME]),
    .kind = text_of(kind[IFLA_INFO_KIND]), .master = number_of(own[IFLA_MASTER]),
    .mtu = number_of(own[IFLA_MTU]), .is_ethernet = header.ifi_type == ARPHRD_ETHER,
    .is_backup = state != nullptr && mnl_attr_get_u8(state) != BOND_STATE_ACTIVE,
    .has_link = (header.ifi_flags & IFF_LOWER_UP) != 0,
    .xdp_program = number_of(attributes_in(own[IFLA_XDP])[IFLA_XDP_PROG_ID])
  };
  // A veth names its peer in the same way, and a parent may lie in another namespace.
  if (interface.kind != "veth" && own[IFLA_LINK_NETNSID] == nullptr)
    interface.parent = number_of(own[IFLA_LINK]);
  if (interface.is_ethernet && own[IFLA_ADDRESS] != nullptr)
    std::memcpy(interface.mac.data(), mnl_attr_get_payload(own[IFLA_ADDRESS]),
                interface.mac.size());
  return interface;
}

void add_address_in(const nlmsghdr& message, std::vector<Interface>& interfaces) {
  const auto& header = *static_cast<const ifaddrmsg*>(mnl_nlmsg_get_payload(&message));
  Attributes own = attributes_of(message, sizeof header);
  const nlattr* address = own[IFA_LOCAL] != nullptr ? own[IFA_LOCAL] : own[IFA_ADDRESS];
  const auto owner = std::ranges::find(interfaces, header.ifa_index, &Interface::index);
  if (address == nullptr || owner == interfaces.end()) return;
  const auto* bytes = static_cast<const std::uint8_t*>(mnl_attr_get_payload(address));
  if (header.ifa_family == AF_INET) owner->addresses.push_back(IpAddress::from_v4(bytes));
  if (header.ifa_family == AF_INET6 && header.ifa_scope != RT_SCOPE_LINK)
    owner->addresses.push_back(load<IpAddress>(bytes));
}

const Interface* first_of(const std::vector<Interface>& all, auto is_wanted) {
  const auto found = std::ranges::find_if(all, is_wanted);
  return found != all.end() ? &*found : nullptr;
}

}  // namespace

Interfaces::Interfaces() {
  constexpr int attempts = 20;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    all_.clear();
    if (read_all(RTM_GETLINK, [&](const auto& each) { all_.push_back(interface_in(each)); }) &&
        read_all(RTM_GETADDR, [&](const auto& each) { add_address_in(each, all_); }))
      return;
  }
  throw Error("cannot list the host's interfaces, since they keep changing");
}

const Interface* Interfaces::named(const std::string& name) const {
  return numbered(if_nametoindex(name.c_str()));
}

const Interface* Interfaces::numbered(unsigned index) const {
  return first_of(all_, [&](const Interface& each) { return each.index == index; });
}

const Interface* Interfaces::with_address(const IpAddress& address) const {
  return first_of(
      all_, [&](const Interface& each) { return std::ranges::count(each.addresses, address) > 0; });
}

std::vector<const Interface*> Interfaces::nics_under(const Interface& interface) const {
  const Interface* parent = numbered(interface.parent);
  if (interface.kind == "vlan" && parent != nullptr) {
    if (auto nics = nics_under(*parent); std::ranges::all_of(nics, &Interface::is_hardware))
      return nics;
  }
  if (interface.kind != "bond") return {&interface};
  std::vector<const Interface*> members;
  for (const Interface& each : all_) {
    if (each.master == interface.index) members.push_back(&each);
  }
  return members;
}

std::vector<const Interface*> Interfaces::users_of(const Interface& interface) const {
  std::vector<const Interface*> users{&interface};
  for (std::size_t done = 0; done < users.size(); ++done) {
    for (const Interface& each : all_) {
      const bool uses = each.parent == users[done]->index || each.index == users[done]->master;
      if (uses && std::ranges::count(users, &each) == 0) users.push_back(&each);
    }
  }
  return users;
}

}  // namespace snowgun
