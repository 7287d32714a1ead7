// A server whose every answer the test decides, and a session with a few of them.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <snowgun/session.h>

#include <set>

#include "core/base/random.h"
#include "core/protocol/description.h"
#include "core/protocol/identify.h"
#include "tests/support/fixtures.h"

namespace snowgun {

constexpr ClusterId cluster_number(std::uint64_t number) {
  return ClusterId{0xc000'0000'0000'0000 + number};
}

struct ScriptedServer {
  static ScriptedServer counter(std::uint64_t cluster, CounterSpec spec = {}) {
    return {.cluster = cluster_number(cluster), .kind = spec};
  }
  static ScriptedServer snowflake(std::uint64_t cluster, WorkerPool pool) {
    return {.cluster = cluster_number(cluster), .kind = SnowflakeSpec{.pool = std::move(pool)}};
  }
  void advance_to(std::uint64_t new_position) {
    position = new_position;
    ++revision;
  }

  void serve(Bytes datagram) {
    ++datagrams;
    for (std::size_t at = 0; at < datagram.size(); at += message_size) {
      const Request request = read_request(&datagram[at]);
      write_reply(&datagram[at], request.tag,
                  request.operation == Operation::describe   ? describe(kind)
                  : request.operation == Operation::identify ? identify(request.argument)
                                                             : take(request.count));
    }
  }

  // A Snowflake id has the last worker of the pool, and a tick of its own.
  Grant take(std::uint32_t count) {
    ++takes;
    if (take_status != Status::ok) return Grant::refusal(take_status);
    if (const auto* spec = std::get_if<SnowflakeSpec>(&kind)) {
      const IdFields fields{static_cast<Tick>(++position), spec->pool.back().first, 0};
      return {Status::ok, std::min(count, 4096U), spec->layout.compose(fields), 1};
    }
    const CounterSpec spec = StreamSpec{.kind = kind}.counter();
    if (std::holds_alternative<CodeSpec>(kind)) count = 1;
    if (count > max_batch) return {Status::too_many, 0, max_batch, 0};
    granted += count;
    position += others_take + count;
    return {Status::ok, count, spec.start + (position - count) * spec.step, spec.step};
  }

  [[nodiscard]] Grant identify(std::uint64_t part) const {
    if (identify_status != Status::ok) return Grant::refusal(identify_status);
    if (part == identify_part::cluster)
      return {Status::ok, revision, static_cast<std::uint64_t>(cluster), fingerprint};
    if (part >= identify_part::pool_summary && !has_high_parts)
      return Grant::refusal(Status::bad_request);
    if (part >= least_cluster_id) return {Status::ok, links.contains(ClusterId{part}) ? 1U : 0U};

    const std::vector<Grant> parts = pool_parts();
    if (part == identify_part::pool_summary) {
      std::uint64_t sum = 0;
      for (const Grant& each : parts) sum = mix64(mix64(sum + each.value) + each.count + each.step);
      return {Status::ok, static_cast<std::uint32_t>(parts.size()), sum};
    }
    if (part <= parts.size()) return parts[part - 1];
    return std::holds_alternative<SnowflakeSpec>(kind) ? Grant{}
                                                       : Grant::refusal(Status::bad_request);
  }

  [[nodiscard]] std::vector<Grant> pool_parts() const {
    std::vector<Grant> parts;
    if (const auto* spec = std::get_if<SnowflakeSpec>(&kind)) {
      for (const WorkerRange each : spec->pool)
        parts.push_back({Status::ok, each.count, each.first});
      return parts;
    }
    const CounterSpec spec = StreamSpec{.kind = kind}.counter();
    return {{Status::ok, 0, spec.start, spec.step}, {Status::ok, 0, spec.max}};
  }

  ClusterId cluster = ClusterId::none;
  StreamKind kind;
  std::uint32_t fingerprint = 7;
  std::uint32_t revision = 0;
  std::set<ClusterId> links;
  bool has_high_parts = true;
  bool silent = false;
  Status take_status = Status::ok;
  Status identify_status = Status::ok;
  std::uint64_t position = 0;
  std::uint32_t max_batch = 65536;
  std::uint64_t others_take = 0;  // values that go to other clients before each grant
  std::uint64_t granted = 0;
  int datagrams = 0;
  int takes = 0;
};

// The servers are named "a", "b" and so on. A reply takes no time.
class ScriptedFleet : public testing::Test {
 protected:
  struct Answer {
    std::size_t server;
    Buffer bytes;
  };

  void open(std::vector<ScriptedServer> fleet, const ClientOptions& options = {.prefetch = false}) {
    servers = std::move(fleet);
    std::vector<std::string> names(servers.size());
    for (std::size_t i = 0; i < names.size(); ++i) names[i] = static_cast<char>('a' + i);
    session = std::make_unique<Session>(names, options, 1);
  }

  // The replies to all that is due now, not yet delivered.
  std::vector<Answer> send() {
    std::vector<Answer> answers;
    while (const auto datagram = session->next_datagram(now)) {
      if (servers[datagram->server].silent) continue;
      answers.push_back({datagram->server, {datagram->bytes.begin(), datagram->bytes.end()}});
      servers[datagram->server].serve(answers.back().bytes);
    }
    return answers;
  }
  void deliver(const std::vector<Answer>& answers) {
    for (const Answer& each : answers) session->on_datagram(each.server, each.bytes, now);
  }
  void pump() {
    for (auto answers = send(); !answers.empty(); answers = send()) deliver(answers);
  }
  // As an event loop would. It fails if the session has it spin.
  void run_for(Nanos span) {
    const TimePoint end = now + span;
    for (pump(); now < end; pump()) {
      ASSERT_GT(session->next_deadline(), now);
      now = std::min(session->next_deadline(), end);
    }
  }
  // As a blocking call would. 0 if no id comes in time.
  Id next(Nanos deadline = 5s) {
    for (const TimePoint end = now + deadline; now < end;
         now = std::min(std::max(session->next_deadline(), now + 1us), end)) {
      for (int round = 0; round < 2; ++round) {
        deliver(send());
        if (const auto id = session->try_next()) return *id;
      }
    }
    session->give_up();
    return 0;
  }
  // From that server, with the others silent.
  Id next_from(std::size_t server) {
    for (std::size_t i = 0; i < servers.size(); ++i) servers[i].silent = i != server;
    return next();
  }

  [[nodiscard]] std::string set_aside() const {
    std::string lines;
    for (const SetAsideServer& each : session->set_aside())
      lines += each.server + ": " + each.reason + '\n';
    return lines;
  }

  std::vector<ScriptedServer> servers;
  TimePoint now{1h};
  std::unique_ptr<Session> session;
};

}  // namespace snowgun
