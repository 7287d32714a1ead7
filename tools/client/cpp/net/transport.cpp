#include "tools/client/cpp/net/transport.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

namespace snowgun {
namespace {

// A socket's buffer holds the replies to this many, and they are read before more are sent.
constexpr int most_in_a_turn = 64;

}  // namespace

Transport::Transport(Supplies& supplies, const ServerNames& names)
    : supplies_(supplies), flows_(supplies.link.settings.flows), names_(names) {
  if (fd() < 0) throw Error("cannot make an epoll descriptor: {}", error_text());
  set_names(names);
}

Transport::~Transport() {
  if (!*opened_here_) abandon();
}

// A forked child may have closed the inherited descriptors, and reused their numbers. So they are
// left alone, to close at its exec or exit. Nor does it have the thread of a lookup.
void Transport::abandon() noexcept {
  for (Socket& socket : sockets_) socket.udp.release();
  epoll_.release();
  lookup_ = {};
}

int Transport::fd() noexcept {
  if (!std::exchange(*opened_here_, true)) {
    abandon();
    epoll_ = Descriptor<::close>(epoll_create1(EPOLL_CLOEXEC));
  }
  return epoll_.get();
}

bool Transport::watch(int operation, std::size_t place) noexcept {
  epoll_event event{.events = EPOLLIN, .data = {.u64 = place}};
  return epoll_ctl(epoll_.get(), operation, sockets_[place].udp.get(), &event) == 0;
}

void Transport::close(Socket& socket) noexcept {
  // Closing it would not end the watch, since a forked child may hold it too.
  if (socket.udp) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, socket.udp.get(), nullptr);
  socket = {};
}

void Transport::set_names(const ServerNames& names, std::future<ServerNames> lookup) {
  fd();
  names_ = names;
  lookup_ = std::move(lookup);
  names_due_ = long_ago;
  const auto before = std::exchange(addresses_, names.addresses());
  if (before == addresses_) return;
  supplies_.set_servers(names.texts());
  auto old = std::exchange(sockets_, std::vector<Socket>(addresses_.size() * flows_));
  for (std::size_t from = 0; from < old.size(); ++from) {
    const auto kept = std::ranges::find(addresses_, before[from / flows_]);
    if (kept == addresses_.end()) close(old[from]);
    if (!old[from].udp) continue;
    const std::size_t to = (kept - addresses_.begin()) * flows_ + from % flows_;
    sockets_[to] = std::move(old[from]);
    watch(EPOLL_CTL_MOD, to);
  }
  if (on_new_addresses) on_new_addresses();
}

void Transport::follow_names(TimePoint now) {
  const Takers takers = supplies_.link.settings.takers;
  const bool follows =
      (takers == Takers::background || takers == Takers::gateway) && names_.can_change();
  looked_up_at_ = std::min(looked_up_at_, now);
  if (lookup_.valid() && lookup_.wait_for(0s) == std::future_status::ready) {
    looked_up_at_ = now;
    set_names(lookup_.get());
  }
  // While a server is down, its name may have moved.
  const bool hurries =
      !names_.all_resolve() ||
      std::ranges::any_of(supplies_.link.servers(), [](const auto& each) { return each->down; });
  if (follows && !lookup_.valid() && now >= looked_up_at_ + (hurries ? 1s : 10s))
    lookup_ = names_.resolve_in_a_thread();
  names_due_ = lookup_.valid() ? now + 20ms : follows ? now + 1s : never;
}

void Transport::receive(TimePoint now) noexcept {
  std::array<epoll_event, 16> events;
  std::array<std::uint8_t, max_datagram_size + trailer_size + 1> bytes;
  for (int round = 0, count = 1; round < most_in_a_turn && count > 0; ++round) {
    count = epoll_wait(fd(), events.data(), events.size(), 0);
    for (int i = 0; i < count; ++i) {
      const std::size_t server = events[i].data.u64 / flows_;
      Socket& socket = sockets_[events[i].data.u64];
      const ssize_t size = recv(socket.udp.get(), bytes.data(), bytes.size(), 0);
      if (size >= 0) {
        if (supplies_.on_datagram(server, {bytes.data(), static_cast<std::size_t>(size)}, now))
          socket.unanswered_since = never;
      } else if (errno != EAGAIN) {
        supplies_.on_unreachable(server, errno, now);
        close(socket);
      }
    }
  }
}

void Transport::send(TimePoint now) noexcept {
  fd();
  try {
    if (now >= names_due_) follow_names(now);
  } catch (const std::exception&) {
    names_due_ = now + 1s;  // it is out of threads
  }
  if (supplies_.due() <= now) supplies_.link.keys.look(now);
  for (int sent = 0; sent < most_in_a_turn; ++sent) {
    const auto datagram = supplies_.next_datagram(now);
    if (!datagram) return;
    if (const int error = transmit(*datagram, now); error != 0) {
      close(sockets_[datagram->server * flows_ + datagram->flow]);
      supplies_.on_unreachable(datagram->server, error, now);
    }
  }
}

// Returns an errno, or name_unresolved.
int Transport::transmit(const Session::Datagram& datagram, TimePoint now) noexcept {
  const auto& endpoint = addresses_[datagram.server].endpoint;
  if (!endpoint) return name_unresolved;
  const std::size_t place = datagram.server * flows_ + datagram.flow;
  Socket& socket = sockets_[place];
  // A reply that takes longer than max_age is of no use.
  const Nanos longest_silence =
      std::clamp<Nanos>(supplies_.link.settings.max_age, 1s, 4500ms) + 500ms;
  if (socket.unanswered_since <= now - longest_silence) close(socket);
  if (!socket.udp) {
    socket = {connect_udp(*endpoint)};
    if (!socket.udp || !watch(EPOLL_CTL_ADD, place)) return errno;
  }
  socket.unanswered_since = std::min(socket.unanswered_since, now);
  const ssize_t sent = ::send(socket.udp.get(), datagram.bytes.data(), datagram.bytes.size(), 0);
  // A full buffer only loses the datagram, as the network might have.
  return sent >= 0 || errno == EAGAIN || errno == ENOBUFS ? 0 : errno;
}

void wait_on(std::initializer_list<int> descriptors, TimePoint until) noexcept {
  std::array<pollfd, 2> wanted{};
  std::ranges::transform(descriptors, wanted.begin(), [](int each) {
    return pollfd{each, POLLIN};
  });
  const TimePoint now = std::chrono::steady_clock::now();
  const Nanos wait = std::clamp(until, now, now + 1h) - now;
  const timespec span{wait / 1s, (wait % 1s).count()};
  ppoll(wanted.data(), descriptors.size(), &span, nullptr);
}

}  // namespace snowgun
