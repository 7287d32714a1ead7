#include "dataplane/frames/frame_burst.h"

#include "dataplane/frames/classifier.h"
#include "dataplane/frames/neighbour.h"

namespace snowgun {

FrameBurst::FrameBurst(PortAddresses port, Offload offload, Vectors vectors)
    : all_{std::move(port), offload, vectors} {
  for (const Endpoint& own : all_.port.endpoints())
    (own.address.is_v4() ? all_.own_ipv4 : all_.own_ipv6).push_back(own);
}

[[gnu::flatten]] Burst& FrameBurst::classify() noexcept {
  for_each_group(
      all_.vectors, all_.burst.size,
      [this](auto group) { Classifier(all_, group).read_ethernet(); },
      [this](auto group) { Classifier(all_, group).read_ip_and_udp(); },
      [this](auto group) { Classifier(all_, group).check_udp_checksums(); });
  for (const std::size_t i : all_.faulty) look_again(i);
  return all_.burst;
}

// A frame that was at fault in a wider group goes through alone, to find the reason. One that is
// not UDP may be a neighbour's question.
[[gnu::flatten, gnu::noinline]] void FrameBurst::look_again(std::size_t i) noexcept {
  if (all_.burst.reasons[i] == DropReason::none) {
    all_.burst.live = all_.burst.live | Members::only(i);
    Classifier alone(all_, Group<1>{i});
    alone.read_ethernet();
    alone.read_ip_and_udp();
    alone.check_udp_checksums();
  }
  if (all_.burst.dropped(i) != DropReason::protocol) return;
  Frame frame{all_.frames[i], all_.reply_sizes[i]};
  all_.burst.reasons[i] = answer_as_neighbour(frame, all_.ip_offsets[i], all_.port);
  if (all_.burst.reasons[i] != DropReason::none) return;
  all_.reply_sizes[i] = static_cast<std::uint32_t>(frame.size);
  all_.resized = all_.resized | Members::only(i);
  for_neighbours_ = for_neighbours_ | Members::only(i);
}

[[gnu::flatten]] Members FrameBurst::finish() noexcept {
  for_each_group(
      all_.vectors, all_.burst.size, [this](auto group) { make_udp_checksums(group); },
      [this](auto group) { write_headers(group); });
  return all_.burst.live | for_neighbours_;
}

// A NIC starts from the pseudo-header's sum.
template <std::size_t width>
void FrameBurst::make_udp_checksums(Group<width> group) noexcept {
  Vector<width> checksums = group.load(all_.pseudo_sums);
  if (const Members ours = (all_.burst.live & group.all()) - left_to_nic()) {
    const Vector<width> sums =
        fold(group.load(all_.header_sums) + sum_payloads(group, all_.burst, ours, all_.vectors));
    const Vector<width> whole = choose(sums == 0xFFFF, sums, ~sums);  // 0 would mean none
    checksums =
        all_.offload == Offload::none ? whole : choose(group.mask_of(ours), whole, checksums);
  }
  group.store(all_.reply_second[3], group.load(all_.reply_second[3]) | checksums << 16);
}

template <std::size_t width>
void FrameBurst::write_headers(Group<width> group) noexcept {
  const Members live = all_.burst.live & group.all();
  if (!live) return;
  // In an IPv4 frame this writes rubbish, which the next covers.
  if (live & all_.ipv6)
    group.places(all_.packets, live, all_.burst.spare())
        .store(0, group.load(all_.reply_ipv6_front));
  group.places(all_.burst.data, live, all_.burst.spare())
      .store(last_headers_offset,
             Octet<width>{group.load(all_.reply_first), group.load(all_.reply_second)});
  group.places(all_.frames, live, all_.burst.spare()).store(0, group.load(all_.reply_ethernet));
}

}  // namespace snowgun
