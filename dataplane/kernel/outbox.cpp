#include "dataplane/kernel/outbox.h"

#include <netinet/udp.h>

#include <cerrno>

#include "core/base/check.h"

namespace snowgun {
namespace {

bool same_route(const Arrival& a, const Arrival& b) noexcept {
  return a.socket == b.socket && a.segment_size == b.segment_size &&
         std::memcmp(&a.peer.any, &b.peer.any, a.peer.size()) == 0 &&
         std::memcmp(&a.local, &b.local, sizeof a.local) == 0;
}

template <class Value>
void append_control(msghdr& header, int level, int type, const Value& value) noexcept {
  std::uint8_t* at = static_cast<std::uint8_t*>(header.msg_control) + header.msg_controllen;
  store(at, cmsghdr{CMSG_LEN(sizeof value), level, type});
  store(at + CMSG_LEN(0), value);
  header.msg_controllen += CMSG_SPACE(sizeof value);
}

}  // namespace

Arrival Arrival::from(int socket, msghdr header, Bytes payload) noexcept {
  Arrival arrival{.socket = socket, .payload = payload, .segment_size = payload.size()};
  std::memcpy(&arrival.peer, header.msg_name,
              std::min<std::size_t>(header.msg_namelen, sizeof arrival.peer));
  for (cmsghdr* item = CMSG_FIRSTHDR(&header); item != nullptr; item = CMSG_NXTHDR(&header, item)) {
    if (item->cmsg_level == SOL_UDP && item->cmsg_type == UDP_GRO) {
      arrival.segment_size = std::max(load<int>(CMSG_DATA(item)), 1);
    } else if (item->cmsg_level == IPPROTO_IP && item->cmsg_type == IP_PKTINFO) {
      store(arrival.local.ipi6_addr.s6_addr, load<in_pktinfo>(CMSG_DATA(item)).ipi_spec_dst);
      arrival.has_local = true;
    } else if (item->cmsg_level == IPPROTO_IPV6 && item->cmsg_type == IPV6_PKTINFO) {
      arrival.local.ipi6_addr = load<in6_pktinfo>(CMSG_DATA(item)).ipi6_addr;
      arrival.has_local = true;
    }
  }
  return arrival;
}

void Outbox::take(const Arrival& arrival) noexcept {
  SNOWGUN_CHECK(arrival_count_ < kernel_burst);
  const IpAddress source = arrival.peer.address();
  Datagram* const first = &datagrams_[datagram_count_];
  std::size_t count = 0;
  Bytes rest = arrival.payload;
  do {  // once even for an empty datagram, which is counted too
    const std::size_t size = std::min(arrival.segment_size, rest.size());
    if (count < max_joined) first[count] = {source, rest.first(size)};
    ++count;
    rest = rest.subspan(size);
  } while (!rest.empty());
  taken_.add(count);
  if (count > max_joined) stats_.count_drop(DropReason::length, count - max_joined);
  arrivals_[arrival_count_++] = {arrival, {first, std::min(count, max_joined)}};
  datagram_count_ += std::min(count, max_joined);
}

void Outbox::add(const Arrival& arrival, Bytes replies) noexcept {
  if (replies.empty()) return;
  const std::size_t size = arrival.segment_size;
  const std::size_t limit = std::clamp<std::size_t>(max_send_bytes / size, 1, max_segments) * size;
  while (!replies.empty()) {
    const Bytes piece = replies.first(std::min(limit, replies.size()));
    replies = replies.subspan(piece.size());
    SNOWGUN_CHECK(piece_count_ < capacity);
    // Replies to one client share a trip through the stack. Only the last may be short.
    Send* send = send_count_ > 0 ? &sends_[send_count_ - 1] : nullptr;
    if (send == nullptr || !same_route(send->to, arrival) || send->bytes % size != 0 ||
        send->bytes + piece.size() > limit) {
      send = &sends_[send_count_++];
      *send = {arrival, piece_count_};
    }
    pieces_[piece_count_++] = {piece.data(), piece.size()};
    ++send->pieces;
    send->bytes += piece.size();
  }
}

msghdr Outbox::header_for(Send& send, bool segmented) noexcept {
  msghdr header{.msg_name = &send.to.peer,
                .msg_namelen = send.to.peer.size(),
                .msg_iov = &pieces_[send.first_piece],
                .msg_iovlen = send.pieces,
                .msg_control = send.control.data()};
  if (segmented) {
    append_control(header, SOL_UDP, UDP_SEGMENT, static_cast<std::uint16_t>(send.to.segment_size));
  }
  if (send.to.has_local && send.to.peer.any.sa_family == AF_INET) {
    append_control(header, IPPROTO_IP, IP_PKTINFO,
                   in_pktinfo{.ipi_spec_dst = load<in_addr>(send.to.local.ipi6_addr.s6_addr)});
  } else if (send.to.has_local) {
    append_control(header, IPPROTO_IPV6, IPV6_PKTINFO, send.to.local);
  }
  return header;
}

std::span<mmsghdr> Outbox::gather_replies() noexcept {
  for (const auto& [arrival, datagrams] : std::span(arrivals_.data(), arrival_count_)) {
    std::uint8_t* kept_end = arrival.payload.data();
    for (const Datagram& datagram : datagrams) {
      if (datagram.dropped != DropReason::none) [[unlikely]] {
        stats_.count_drop(datagram.dropped);
        continue;
      }
      // GSO needs the replies side by side, so they close up over a dropped one.
      const Bytes bytes = datagram.bytes;
      if (kept_end != bytes.data()) std::memmove(kept_end, bytes.data(), bytes.size());
      kept_end += bytes.size();
    }
    add(arrival, {arrival.payload.data(), kept_end});
  }
  for (std::size_t i = 0; i < send_count_; ++i) {
    headers_[i].msg_hdr = header_for(sends_[i], sends_[i].bytes > sends_[i].to.segment_size);
  }
  return {headers_.data(), send_count_};
}

void Outbox::on_send_failed(std::size_t index, int error) noexcept {
  Send& send = sends_[index];
  const std::size_t size = send.to.segment_size;
  // A device without checksum offload, or a path whose MTU is below the segment size.
  const bool retry = send.bytes > size && (error == EIO || error == EINVAL || error == EMSGSIZE);
  msghdr header = header_for(send, false);
  for (const iovec& piece : std::span(header.msg_iov, header.msg_iovlen)) {
    for (std::size_t at = 0; at < piece.iov_len; at += size) {
      iovec one{static_cast<std::uint8_t*>(piece.iov_base) + at,
                std::min(size, piece.iov_len - at)};
      header.msg_iov = &one;
      header.msg_iovlen = 1;
      if (!retry || sendmsg(send.to.socket, &header, MSG_DONTWAIT) < 0) {
        stats_.count_drop(DropReason::send_failed);
      }
    }
  }
}

}  // namespace snowgun
