#include "dataplane/xdp/filter.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/if_link.h>

#include "core/base/errors.h"
#include "core/protocol/trailer.h"
#include "core/serve/dataplane_settings.h"

namespace snowgun {
namespace {

static_assert(longest_filtered_payload == max_datagram_size + trailer_size);
static_assert(most_filter_keys >= 2 * max_listen_addresses);

alignas(8) constexpr std::uint8_t filter_object[] = {
#include <dataplane/filter.inc>
};

bpf_object* open_filter() {
  // What it says at other levels is for those who write programs.
  libbpf_set_print([](libbpf_print_level level, const char* format, va_list arguments) {
    return level == LIBBPF_WARN ? std::vfprintf(stderr, format, arguments) : 0;
  });
  return bpf_object__open_mem(filter_object, sizeof filter_object, nullptr);
}

}  // namespace

XdpFilter::Key XdpFilter::key_for(const Endpoint& endpoint, const Interface& entrance) noexcept {
  FilterKey key{.port = htons(endpoint.port)};
  store(key.address, endpoint.address);
  store(key.mac, entrance.mac);
  return std::bit_cast<Key>(key);
}

XdpFilter::XdpFilter(const Interface& nic, std::size_t queues)
    : program_(open_filter(), bpf_object__close) {
  if (!program_ ||
      bpf_map__set_max_entries(bpf_object__find_map_by_name(program_.get(), "sockets"),
                               static_cast<std::uint32_t>(queues)) != 0 ||
      bpf_object__load(program_.get()) != 0) {
    throw Error("the kernel refused the XDP program: {}; it needs {}", error_text(),
                errno == EPERM ? "the host's own CAP_BPF, which a rootless container lacks"
                               : "Linux 5.9 or later");
  }

  const auto attach = [&](std::uint32_t mode) {
    const bpf_link_create_opts options{.sz = sizeof options, .flags = mode};
    return bpf_link_create(bpf_program__fd(bpf_object__next_program(program_.get(), nullptr)),
                           static_cast<int>(nic.index), BPF_XDP, &options);
  };
  int link = attach(XDP_FLAGS_DRV_MODE);
  runs_in_the_driver_ = link >= 0;
  if (link < 0) link = attach(XDP_FLAGS_SKB_MODE);
  if (link == -EBUSY || link == -EEXIST) {
    throw Error(
        "{0} has another XDP program, as `ip link show {0}` shows; stop whatever attached it, or "
        "use the io_uring driver",
        nic.name);
  }
  if (link < 0) throw Error("cannot attach the XDP program to {}: {}", nic.name, error_text(-link));
  link_ = Descriptor<::close>(link);
}

void XdpFilter::add_socket(std::uint32_t queue, int socket) {
  const int sockets = bpf_object__find_map_fd_by_name(program_.get(), "sockets");
  if (bpf_map_update_elem(sockets, &queue, &socket, BPF_ANY) != 0)
    throw Error("the XDP program cannot have the socket of queue {}: {}", queue, error_text());
}

// A key that cannot be added leaves its requests to the fallback socket.
void XdpFilter::take(const std::set<Key>& keys) {
  const int destinations = bpf_object__find_map_fd_by_name(program_.get(), "destinations");
  const std::uint8_t present = 1;
  for (const Key& key : keys) {
    if (!keys_.contains(key)) bpf_map_update_elem(destinations, key.data(), &present, BPF_ANY);
  }
  for (const Key& key : keys_) {
    if (!keys.contains(key)) bpf_map_delete_elem(destinations, key.data());
  }
  keys_ = keys;
}

}  // namespace snowgun
