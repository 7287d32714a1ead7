// An application on the production client logic, behind a network that loses, repeats, delays and
// damages a fifth of its datagrams each way. It must never see an id twice.
#pragma once

#include <snowgun/session.h>

#include <set>

#include "tests/simulation/parts/host.h"

namespace snowgun::simulation {

class Application {
 public:
  Application(World& world, const std::vector<Host*>& hosts, const StreamSpec& spec)
      : world_(world),
        hosts_(hosts),
        can_order_(can_order(spec)),
        is_counter_(std::holds_alternative<CounterSpec>(spec.kind)),
        options_(options_for(spec, world.random)),
        session_(std::vector<std::string>(hosts.size()), options_, world.random.next()) {
    if (options_.prefetch && world.random.one_in(3))
      session_.set_min_held(1 + static_cast<std::uint32_t>(world.random.below(40)));
  }

  // True if it got any.
  bool take_ids() {
    pump();
    const auto run = call();
    for (std::uint32_t i = 0; run && i < run->count; ++i) {
      if (options_.ordered && !seen_.empty() && (*run)[i] < *seen_.rbegin())
        throw Violation("an ordered client's ids went back");
      if (!seen_.insert((*run)[i]).second) throw Violation("a duplicate reached the application");
    }
    pump();
    for (const auto& [server, reason] : session_.set_aside()) world_.trace("set aside: {}", reason);
    return run.has_value();
  }

 private:
  using Packet = std::vector<std::uint8_t>;

  static bool can_order(const StreamSpec& spec) {
    const auto* snowflake = std::get_if<SnowflakeSpec>(&spec.kind);
    return snowflake != nullptr && snowflake->layout.order != FieldOrder::worker_time_sequence;
  }

  // Once the faults have ended it only takes, since that must succeed.
  std::optional<Run> call() {
    const auto count = 1 + static_cast<std::uint32_t>(world_.random.below(8));
    if (world_.calm || !world_.random.one_in(4)) return session_.try_take(count);
    if (is_counter_) return session_.try_take_block(count);
    if (!can_order_ || seen_.empty()) return session_.try_take(count);
    const Id cause = *seen_.rbegin() + world_.random.below(100);
    const auto id = session_.try_next_after(cause);
    if (id && *id <= cause) throw Violation("an id is not above the one that it was to follow");
    return id ? std::optional(Run{*id, 1}) : std::nullopt;
  }

  static ClientOptions options_for(const StreamSpec& spec, Random& random) {
    return {.stream = spec.name,
            .max_age = 10s,
            .prefetch = !random.one_in(4),
            .ordered = can_order(spec) && random.one_in(3)};
  }

  // The server then claims a link to every cluster that it is asked about.
  static void forge_links(const Packet& request, Packet& reply) {
    for (std::size_t at = 0; at < request.size(); at += message_size) {
      const Request asked = read_request(&request[at]);
      if (asked.operation == Operation::identify && asked.argument >= least_cluster_id)
        write_reply(&reply[at], asked.tag, {.count = 1});
    }
  }

  [[nodiscard]] TimePoint now() const { return TimePoint(world_.boot().time_since_epoch()); }

  void carry(Packet packet, const std::function<void(Packet&)>& arrive) {
    Random& random = world_.random;
    const auto faulty = [&] { return !world_.calm && random.one_in(5); };
    if (faulty()) return;
    if (faulty())
      packet[random.below(packet.size())] ^= static_cast<std::uint8_t>(1U << random.below(8));
    for (int copies = faulty() ? 2 : 1; copies > 0; --copies) {
      world_.after(world_.up_to(faulty() ? 500ms : Nanos(200us)),
                   [packet, arrive]() mutable { arrive(packet); });
    }
  }

  void pump() {
    while (const auto datagram = session_.next_datagram(now())) {
      carry({datagram->bytes.begin(), datagram->bytes.end()},
            [this, server = datagram->server, flow = datagram->flow](Packet& request) {
              Packet answered = request;
              if (!hosts_[server]->answer(flow, answered)) return;
              if (world_.sabotage == Sabotage::ignore_identify) forge_links(request, answered);
              carry(answered,
                    [this, server](Packet& reply) { session_.on_datagram(server, reply, now()); });
            });
    }
    // Real timers are finer, but would fill the run with retries.
    const Nanos wait = std::max(session_.next_deadline(), now() + 20ms) - now();
    if (wait < 1s)
      world_.after(wait, [this, timer = ++timers_] {
        if (timer == timers_) pump();
      });
  }

  World& world_;
  std::vector<Host*> hosts_;
  bool can_order_;
  bool is_counter_;
  ClientOptions options_;
  Session session_;
  std::set<Id> seen_;
  std::uint64_t timers_ = 0;
};

}  // namespace snowgun::simulation
