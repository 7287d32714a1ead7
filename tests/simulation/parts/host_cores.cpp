// A simulated host's poll cores. Every datagram goes through serve(), which checks each grant.
#include <algorithm>

#include "tests/simulation/parts/host.h"

namespace snowgun::simulation {

bool Host::is_frozen(std::size_t core) const {
  return process_->frozen_until[first_core_thread + core] > world_.now();
}

void Host::begin_burst(std::size_t core) {
  process_->burst_began[core] = world_.now();
  process_->responders[core].begin_burst([&] { return read_clocks().tsc; });
}

bool Host::serve(std::size_t core, Bytes datagram) {
  Responder& responder = process_->responders[core];
  const std::vector<std::uint8_t> asked(datagram.begin(), datagram.end());
  Burst burst;
  burst.add(datagram);
  responder.serve(burst);
  if (!burst.live) return false;

  for (std::size_t at = 0; at < asked.size(); at += message_size) {
    const Request request = read_request(&asked[at]);
    const Grant grant = read_reply(&datagram[at]).value().grant;
    const auto named = std::ranges::find_if(process_->file.streams, [&](const StreamSpec& each) {
      return each.wire_name() == request.stream ||
             std::ranges::any_of(each.aliases, [&](const std::string& name) {
               return crc32c(name) == request.stream;
             });
    });
    if (named == process_->file.streams.end()) continue;
    const StreamSpec& spec = *named;
    world_.trace("host {} core {} {}: {} {}+{}", plan_.number, core, spec.name,
                 name_of(grant.status), grant.value, grant.count);
    if (request.operation != Operation::take || grant.status != Status::ok) continue;
    checker_.on_grant(plan_.number, core, spec, request, grant, responder.now(),
                      process_->burst_began[core]);
    last_seen_[spec.name] = grant.last();
  }
  return true;
}

Request Host::make_request(const StreamSpec& spec) {
  Random& random = world_.random;
  Request request{.stream = spec.wire_name()};
  if (world_.calm) return request;
  if (random.one_in(2)) {
    request.count =
        random.one_in(2) ? spec.max_batch : 1 + static_cast<std::uint32_t>(random.below(300));
  }
  request.argument = spec.match_source(
      [&](const SnowflakeSpec& snowflake) -> Id {
        if (!random.one_in(4)) return 0;
        // Either our own last id, or one from a host whose clock is a little ahead.
        const Layout& layout = snowflake.layout;
        const Tick ahead = layout.tick_at(moment().now + world_.up_to(plan_.clock.max_offset));
        return random.one_in(2) ? last_seen_[spec.name] : layout.compose({.tick = ahead});
      },
      [&](const CounterSpec& counter) { return random.below(counter.max_tenants + 2); });
  return request;
}

bool Host::serve_burst(std::size_t core) {
  Random& random = world_.random;
  bool all_grant = true;
  for (const StreamSpec& spec : process_->file.streams) {
    for (bool again = true; again; again = !world_.calm && random.one_in(3)) {
      const Request request = make_request(spec);
      const std::size_t alike = !world_.calm && random.one_in(8) ? 2 + random.below(3) : 1;
      std::vector<std::uint8_t> datagram(alike * message_size);
      for (std::size_t i = 0; i < alike; ++i) write_request(&datagram[i * message_size], request);
      serve(core, datagram);
      all_grant = all_grant && read_reply(datagram.data()).value().grant.status == Status::ok;
    }
  }
  return all_grant;
}

bool Host::take_ids() {
  bool all_grant = process_ != nullptr;
  for (std::size_t core = 0; process_ && core < plan_.cores; ++core) {
    if (is_frozen(core)) {
      all_grant = false;
      continue;
    }
    begin_burst(core);
    // A core can also freeze between reading its clock and serving.
    if (world_.random.one_in(16) && world_.strikes(Fault::freeze)) {
      process_->frozen_until[first_core_thread + core] =
          world_.now() + world_.up_to(2 * plan_.lease);
      on_thread(first_core_thread + core, 0ns, [this, core, accepts = accepts_] {
        serve_burst(core);
        // This burst belongs to the time before the operator gave up the order.
        if (accepts != accepts_) checker_.on_clock_accepted(plan_.number);
      });
    } else if (!serve_burst(core)) {
      all_grant = false;
    }
  }
  return all_grant;
}

bool Host::answer(std::size_t flow, Bytes datagram) {
  const std::size_t core = flow % plan_.cores;
  if (!process_ || is_frozen(core)) return false;
  begin_burst(core);
  return serve(core, datagram);
}

// Runs an event of the keeper's while the cores are in the middle of a burst. If it halts them,
// they finish that burst, and serve another, before any new permit is published.
void Host::amid_bursts(const std::function<void()>& event) {
  const CoreLink& link = *process_->links.front();
  const std::uint64_t version = link.version();
  for (std::size_t core = 0; core < plan_.cores; ++core) {
    if (!is_frozen(core)) begin_burst(core);
  }
  event();
  if (link.version() == version) return;
  for (std::size_t core = 0; core < plan_.cores; ++core) {
    if (!is_frozen(core)) serve_burst(core);
  }
  take_ids();
}

void Host::rewrite_permits(const std::function<void(Permit&)>& change) {
  for (const auto& link : process_->links) {
    for (const StreamSpec& spec : process_->file.streams) {
      Lane& lane = *link->find(spec.wire_name());
      if (lane.has_counter()) continue;
      Permit permit;
      lane.permit.try_read(permit);
      change(permit);
      link->publish(lane, permit);
    }
  }
}

}  // namespace snowgun::simulation
