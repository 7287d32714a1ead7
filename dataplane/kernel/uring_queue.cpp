#include "dataplane/kernel/uring_queue.h"

#include <liburing.h>
#include <poll.h>

#include <utility>

#include "core/base/check.h"
#include "core/base/errors.h"
#include "core/serve/dataplane_settings.h"

namespace snowgun {
namespace {

constexpr unsigned ring_entries = 256;  // a burst's sends, and a receive for every address
constexpr std::uint64_t is_send = std::uint64_t{1} << 63;
constexpr std::uint64_t is_stop = std::uint64_t{1} << 62;
constexpr unsigned name_room = 32;  // sockaddr_in6, rounded up so that control messages align
constexpr std::size_t head_room = sizeof(io_uring_recvmsg_out) + name_room + control_room;

}  // namespace

struct UringQueue::Ring {
  struct alignas(cache_line) Buffer {
    std::array<std::uint8_t, head_room + payload_room> bytes;
  };

  Ring() : buffers(buffer_count) {
    // Completions are made only when we ask for them, so nothing interrupts a burst.
    const int made = io_uring_queue_init(ring_entries, &uring,
                                         IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                                             IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_SUBMIT_ALL);
    if (made < 0) {
      throw Error("{}", made == -EINVAL ? "it needs Linux 6.1 or later" : error_text(-made));
    }
    io_uring_buf_reg registration{.ring_addr = reinterpret_cast<std::uint64_t>(offers.data()),
                                  .ring_entries = buffer_count};
    if (const int error = io_uring_register_buf_ring(&uring, &registration, 0); error < 0) {
      io_uring_queue_exit(&uring);
      throw Error("its buffers cannot be registered: {}", error_text(-error));
    }
    for (std::uint16_t id = 0; id < buffer_count; ++id) offer(id);
  }
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() {
    // Now, not in the kernel's own time: the buffers are about to go, and a restart wants the port.
    io_uring_sync_cancel_reg everything{.flags = IORING_ASYNC_CANCEL_ANY, .timeout = {1, 0}};
    io_uring_register_sync_cancel(&uring, &everything);
    io_uring_get_events(&uring);
    io_uring_queue_exit(&uring);
  }

  void offer(std::uint16_t id) noexcept {
    auto* ring = reinterpret_cast<io_uring_buf_ring*>(offers.data());
    io_uring_buf_ring_add(ring, buffers[id].bytes.data(), sizeof buffers[id].bytes, id,
                          io_uring_buf_ring_mask(buffer_count), 0);
    io_uring_buf_ring_advance(ring, 1);
  }

  io_uring_sqe* next_entry() noexcept {
    io_uring_sqe* entry = io_uring_get_sqe(&uring);
    SNOWGUN_CHECK(entry != nullptr);
    return entry;
  }

  // Aligned for the largest page size that Linux uses.
  alignas(65536) std::array<io_uring_buf, buffer_count> offers{};
  std::vector<Buffer> buffers;
  msghdr shape{.msg_namelen = name_room, .msg_controllen = control_room};
  io_uring uring{};
};

std::string UringQueue::obstacle() {
  try {
    std::ignore = std::make_unique<Ring>();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

UringQueue::UringQueue(const CoreSockets& sockets, int stop_event, CoreStats& stats)
    : ring_(std::make_unique<Ring>()), outbox_(stats, stats.datagrams) {
  for (const Socket& socket : sockets) listeners_.push_back({socket.get()});
  io_uring_sqe* entry = ring_->next_entry();
  io_uring_prep_poll_add(entry, stop_event, POLLIN);
  io_uring_sqe_set_data64(entry, is_stop);
}

UringQueue::~UringQueue() = default;

bool UringQueue::receive() noexcept {
  reap();
  if (sends_in_flight_ > 0) return false;
  release_burst();
  arm();
  return arrived_ != released_;
}

void UringQueue::reap() noexcept {
  io_uring* uring = &ring_->uring;
  if (io_uring_sq_ready(uring) > 0 ||
      (IO_URING_READ_ONCE(*uring->sq.kflags) & (IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW)) != 0) {
    io_uring_submit_and_get_events(uring);
  }
  unsigned head = 0;
  unsigned count = 0;
  io_uring_cqe* completion = nullptr;
  io_uring_for_each_cqe(uring, head, completion) {
    ++count;
    if (completion->user_data == is_stop) continue;
    if ((completion->user_data & is_send) == 0) {
      on_received(*completion);
      continue;
    }
    --sends_in_flight_;
    if (completion->res < 0) {
      outbox_.on_send_failed(completion->user_data - is_send, -completion->res);
    }
  }
  io_uring_cq_advance(uring, count);
}

void UringQueue::on_received(const io_uring_cqe& completion) noexcept {
  Listener& listener = listeners_[completion.user_data];
  // A multishot receive ends when the buffers run out. Its datagrams wait in the socket.
  listener.armed = (completion.flags & IORING_CQE_F_MORE) != 0;
  if ((completion.flags & IORING_CQE_F_BUFFER) == 0) return;

  const auto id = static_cast<std::uint16_t>(completion.flags >> IORING_CQE_BUFFER_SHIFT);
  if (completion.res < static_cast<int>(head_room)) return ring_->offer(id);
  std::uint8_t* buffer = ring_->buffers[id].bytes.data();
  const auto out = load<io_uring_recvmsg_out>(buffer);
  const msghdr header{.msg_name = buffer + sizeof out,
                      .msg_namelen = out.namelen,
                      .msg_control = buffer + sizeof out + name_room,
                      .msg_controllen = out.controllen};
  const Bytes payload(buffer + head_room, buffer + completion.res);
  inbox_[arrived_++ % buffer_count] = {Arrival::from(listener.socket, header, payload), id};
}

void UringQueue::release_burst() noexcept {
  for (; in_use_ > 0; --in_use_) ring_->offer(inbox_[released_++ % buffer_count].buffer);
  outbox_.clear();
}

void UringQueue::arm() noexcept {
  for (std::size_t i = 0; i < listeners_.size(); ++i) {
    if (std::exchange(listeners_[i].armed, true)) continue;
    io_uring_sqe* entry = ring_->next_entry();
    io_uring_prep_recvmsg_multishot(entry, listeners_[i].socket, &ring_->shape, 0);
    entry->flags |= IOSQE_BUFFER_SELECT;
    entry->buf_group = 0;
    io_uring_sqe_set_data64(entry, i);
  }
}

void UringQueue::send(std::span<mmsghdr> sends) noexcept {
  for (std::size_t i = 0; i < sends.size(); ++i) {
    io_uring_sqe* entry = ring_->next_entry();
    io_uring_prep_sendmsg(entry, outbox_.socket_of(i), &sends[i].msg_hdr, MSG_DONTWAIT);
    io_uring_sqe_set_data64(entry, is_send + i);
  }
  sends_in_flight_ = sends.size();
  io_uring_submit_and_get_events(&ring_->uring);
}

void UringQueue::sleep() noexcept {
  __kernel_timespec limit{0, longest_sleep.count()};
  io_uring_cqe* completion = nullptr;
  io_uring_submit_and_wait_timeout(&ring_->uring, &completion, 1, &limit, nullptr);
}

}  // namespace snowgun
