#include "core/serve/core_link.h"

#include "core/base/check.h"

namespace snowgun {
namespace {

std::shared_ptr<const AccessPolicy> open_policy() {
  static const auto shared = std::make_shared<const AccessPolicy>();
  return shared;
}

}  // namespace

CoreLink::CoreLink(Vectors chosen) : vectors(chosen), policy(open_policy()) {}

void CoreLink::set_policy(std::shared_ptr<const AccessPolicy> next) {
  if (next->has_clients() && !accounts_) {
    accounts_ = std::make_unique<Accounts>();
    shown_accounts_.store(accounts_.get(), std::memory_order_release);
  }
  policy.offer(std::move(next));
}

Lane& CoreLink::add_lane(const StreamSpec& spec, Nanos max_offset, std::uint64_t seed) {
  SNOWGUN_CHECK(lanes_.size() < max_streams);
  const RefillLine line{refill_requests, static_cast<std::uint16_t>(lanes_.size())};
  Lane& lane =
      *lanes_.emplace_back(std::make_unique<Lane>(spec, gate_, line, max_offset, seed, vectors));
  for (const std::string& name : spec.names()) {
    SNOWGUN_CHECK(find(crc32c(name)) == nullptr);
    route(crc32c(name), &lane);
  }
  return lane;
}

void CoreLink::route(std::uint32_t wire_name, Lane* lane) {
  const std::uint64_t name = Slot::used | wire_name;
  std::size_t slot = wire_name % table_.size();
  while (table_[slot].name != 0 && table_[slot].name != name) slot = (slot + 1) % table_.size();
  if (table_[slot].name == 0) {
    SNOWGUN_CHECK(room_for_names() > 0);
    ++slots_used_;
  }
  table_[slot].lane.store(lane, std::memory_order_release);
  table_[slot].name.store(name, std::memory_order_release);
}

const ServerIdentity* CoreLink::keep(ServerIdentity server_identity) {
  return server_identity_.emplace_back(std::make_unique<ServerIdentity>(std::move(server_identity)))
      .get();
}

void CoreLink::publish(Lane& lane, Permit permit) noexcept {
  permit.term = gate_.term();
  lane.permit.write(permit);
  version_.store(version() + 1, std::memory_order_release);
}

UnixTime CoreLink::halt() noexcept {
  const UnixTime last_admitted = gate_.halt();
  version_.store(version() + 1, std::memory_order_release);
  return last_admitted;
}

CoreLinks make_core_links(std::size_t count, Vectors vectors) {
  CoreLinks links(count);
  for (auto& link : links) link = std::make_unique<CoreLink>(vectors);
  return links;
}

}  // namespace snowgun
