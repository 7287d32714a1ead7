#include <snowgun/session.h>

#include "control/os/entropy.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/ids/mint.h"
#include "core/ids/recognise.h"
#include "core/ids/spelling.h"
#include "tools/client/cpp/session/clocks.h"
#include "tools/client/cpp/session/entropy.h"
#include "tools/client/cpp/session/exchange.h"
#include "tools/client/cpp/session/fork_wiped.h"

namespace snowgun {
namespace {

SessionSettings settings_of_its_own(std::vector<std::string> servers,
                                    const ClientOptions& options) {
  auto used = std::make_shared<UsedClusters>(servers.size());
  return {options, std::make_shared<SharedSettings>(std::move(servers), options), std::move(used)};
}

std::string trouble_with(const ServerHealth& server, Cause cause) {
  if (server.status == Status::ok && cause == Cause::unavailable) return "no answer in time";
  if (server.status == Status::too_many)
    return fmt::format("too_many: it grants at most {} at once", server.max_batch);
  return server.status ? std::string(name_of(*server.status)) : silence_text(server.error);
}

const Layout& layout_in(const std::optional<Description>& description, std::string_view needed_by) {
  const auto* layout = described_as<Layout>(description);
  if (layout == nullptr)
    throw InvalidId(fmt::format("{} a Snowflake id, and this stream has none", needed_by));
  return *layout;
}

Run cut_from(Run& rest, std::uint32_t most) noexcept {
  const Run run{rest.first, std::min(most, rest.count), rest.step};
  rest = {run[run.count], rest.count - run.count, run.step};
  return run;
}

}  // namespace

struct Session::State {
  struct OwnProcess {
    Run current;
    Run next;  // with a clock, the one id that try_next is about to return
    bool started;
  };

  // In the child of a fork, this drops every id and tag.
  Exchange& live() noexcept {
    if (!own->started) [[unlikely]] {
      exchange.emplace(settings, servers, own->current,
                       generation == 0 ? first_seed : random_seed());
      own->started = true;
      ++generation;
    }
    return *exchange;
  }

  bool provide(std::uint32_t count, bool whole) noexcept {
    if (count == 0) return false;
    Exchange& own_exchange = live();
    if (clock) {
      const TimePoint tick = coarse_now();
      if (clock->finds_jump(tick)) own_exchange.drop_ids();
      if (!own_exchange.cache.can_give(whole ? count : 1, clock->latest_at(tick)))
        own_exchange.cache.age(clock->now());
    }
    return own_exchange.provide(count, whole);
  }

  [[nodiscard]] const std::vector<std::string>& names() const noexcept {
    return settings.shared->watch.names();
  }

  SessionSettings settings;
  std::uint64_t first_seed;
  std::vector<ServerState> servers{names().size()};
  ForkWiped<OwnProcess> own;
  std::optional<Exchange> exchange;
  std::optional<Description> description;  // set once, so that spelling an id needs no lock
  std::optional<LoopClock> clock;          // a PollingClient's, from its first poll
  std::uint64_t generation = 0;
};

Session::Session(std::vector<std::string> servers, const ClientOptions& options,
                 std::optional<std::uint64_t> seed)
    : Session(settings_of_its_own(std::move(servers), options), seed) {}

Session::Session(const SessionSettings& settings, std::optional<std::uint64_t> seed)
    : state_(new State{settings, seed.value_or(random_seed())}), current_(&state_->own->current) {
  state_->live();
}

Session::~Session() = default;

// try_next is compiled into programs, and comes here only when its run is empty. So with a clock,
// that run gets one id at a time.
bool Session::advance(std::uint32_t count, bool whole) noexcept {
  if (!state_->provide(count, whole)) return false;
  if (state_->clock) state_->own->next = cut_from(state_->own->current, 1);
  return true;
}

TimePoint Session::keep_time(TimePoint given) noexcept {
  LoopClock& clock = state_->clock ? *state_->clock : state_->clock.emplace();
  current_ = &state_->own->next;
  if (clock.finds_jump()) drop_ids();
  return clock.on_poll(given);
}

std::optional<Run> Session::try_take(std::uint32_t count) noexcept {
  if (!state_->provide(count, false)) return std::nullopt;
  return cut_from(state_->own->current, count);
}

std::optional<Run> Session::try_take_block(std::uint32_t count) noexcept {
  if (!state_->provide(count, true)) return std::nullopt;
  return cut_from(state_->own->current, count);
}

std::optional<std::pair<Run, TimePoint>> Session::try_take_window() noexcept {
  Exchange& exchange = state_->live();
  const auto run = try_take(
      exchange.asks_ahead ? static_cast<std::uint32_t>(exchange.cache.target() / 32 + 1) : 1);
  if (!run) return std::nullopt;
  return std::pair{*run, exchange.lend()};
}

void Session::put_back_window(const Run& rest) noexcept { state_->live().cache.put_back(rest); }

void Session::set_servers(std::vector<std::string> servers) {
  const Renumbering renumbering = state_->settings.shared->watch.set_servers(std::move(servers));
  state_->settings.used->renumber(renumbering);
  renumber(renumbering);
}

void Session::renumber(const Renumbering& renumbering) {
  Exchange& exchange = state_->live();
  renumbering.apply(state_->servers);
  exchange.renumber(state_->servers, renumbering);
}

void Session::set_key_file(const std::string& path) { state_->settings.shared->key = key_in(path); }

void Session::set_cushion(std::chrono::nanoseconds cushion) {
  state_->settings.shared->set_cushion(cushion, state_->settings.options.max_age);
}

void Session::on_event(EventHook hook) { state_->settings.shared->watch.hook = std::move(hook); }

ClientStatistics Session::statistics() const {
  ClientStatistics statistics = state_->settings.shared->watch.statistics();
  note_set_aside(statistics, state_->settings.options.stream, *state_->settings.used);
  statistics.ids = ids_taken();
  statistics.waits = state_->live().waits;
  statistics.failures = state_->live().refusals;
  return statistics;
}

std::uint64_t Session::ids_taken() const noexcept { return state_->live().cache.used(); }

bool Session::holds_values() const noexcept {
  const IdCache& cache = state_->live().cache;
  return cache.is_timeless() && cache.held() > 0;
}

bool Session::gather(std::uint32_t count) { return state_->live().gather(count); }

std::optional<Session::Datagram> Session::next_datagram(TimePoint now) noexcept {
  return state_->live().next_datagram(now);
}

void Session::on_datagram(std::size_t server, std::span<const std::uint8_t> bytes,
                          TimePoint now) noexcept {
  Exchange& exchange = state_->live();
  exchange.on_datagram(server, bytes, now);
  if (!state_->description && exchange.description) state_->description = exchange.description;
}

void Session::on_unreachable(std::size_t server, int error, TimePoint now) noexcept {
  if (server < state_->servers.size()) state_->live().on_unreachable(server, error, now);
}

TimePoint Session::next_deadline() const noexcept {
  const TimePoint deadline = state_->live().next_deadline();
  return state_->clock ? state_->clock->for_caller(deadline) : deadline;
}

std::uint64_t Session::generation() noexcept {
  state_->live();
  return state_->generation;
}

void Session::give_up() noexcept { state_->live().give_up(); }

void Session::drop_ids() noexcept { state_->live().drop_ids(); }

Cause Session::take_refusal() noexcept {
  return std::exchange(state_->live().refusal, Cause::none);
}

std::vector<SetAsideServer> Session::set_aside() const {
  std::vector<SetAsideServer> servers;
  for (std::size_t i = 0; i < state_->names().size(); ++i) {
    if (const auto& why = state_->settings.used->why_set_aside(i))
      servers.push_back({state_->names()[i], why->text()});
  }
  return servers;
}

ClientError Session::error(Cause cause) const {
  std::vector<std::string> troubles;
  for (std::size_t i = 0; i < state_->names().size(); ++i) {
    const auto& why = state_->settings.used->why_set_aside(i);
    troubles.push_back(
        state_->names()[i] + ": " +
        (why ? "set aside: " + why->text() : trouble_with(state_->servers[i], cause)));
  }
  const char* misuse = state_->live().misuse;
  const ClientOptions& options = state_->settings.options;
  if (cause == Cause::bad_request && options.tenant != 0)
    troubles.emplace_back("the stream's max_tenants may leave no room for it");
  if (cause == Cause::bad_request && options.ordered && ids_taken() > 0) {
    troubles.emplace_back(
        "the servers' clocks are behind the last id, as after `snowgun clock accept`; "
        "wait until they pass it, or open a new client to start a new order");
  }
  return {cause,
          fmt::format(
              "no ids from stream {}{}: {}", quote(options.stream),
              options.tenant != 0 ? fmt::format(" for tenant {}", options.tenant) : "",
              cause == Cause::bad_request && misuse != nullptr ? misuse : join(troubles, "; "))};
}

bool Session::is_code() const noexcept {
  return described_as<CodeShape>(state_->description) != nullptr;
}

void Session::check_format(Format format) const {
  if (is_wide(format) && described_as<Layout>(state_->description) == nullptr)
    layout_in(state_->description, fmt::format("{} is made from", name_of(format)));
}

IdValue Session::widen(std::uint64_t id, Format format) const {
  if (!is_wide(format)) return IdValue(id);
  check_format(format);
  return mint(format, id, *described_as<Layout>(state_->description), secure_random());
}

WallTime Session::time_of(std::uint64_t id) const {
  const Layout& layout = layout_in(state_->description, "a time is read from");
  if (!layout.holds(id))
    throw InvalidId(fmt::format("{} is not an id of this stream's layout", id));
  const WallTime time = layout.start_of(layout.decompose(id).tick);
  // Any small number, such as a ticket's, falls at the epoch.
  const bool is_early = time < layout.epoch + 1s;
  if (is_early || !has_come(unix_ms(time), std::chrono::system_clock::now())) {
    throw InvalidId(
        fmt::format("{} is not an id of stream {}, where its time would be {}; name the stream "
                    "that it came from",
                    id, quote(state_->settings.options.stream),
                    is_early ? "the very start of the epoch" : "more than a day ahead"));
  }
  return time;
}

std::uint64_t Session::first_id_at(WallTime time) const {
  const Layout& layout = layout_in(state_->description, "a time is put in");
  if (layout.order == FieldOrder::worker_time_sequence)
    throw InvalidId("this layout sorts by worker first, so a time has no first id");
  if (time >= layout.end())
    throw InvalidId(fmt::format("this stream's layout ends at {}", format_time(layout.end())));
  return layout.compose({.tick = layout.tick_at(std::max(time, layout.epoch))});
}

std::string Session::spell(std::uint64_t id, std::optional<Format> format,
                           std::string_view prefix) const {
  const auto* code = described_as<CodeShape>(state_->description);
  if (format || code == nullptr) {
    const Format chosen = format.value_or(Format::decimal);
    return to_string(widen(id, chosen), chosen, prefix);
  }
  check_prefix(prefix, Format::base62);
  return std::string(prefix) + (prefix.empty() ? "" : "_") + code->spell(id);
}

}  // namespace snowgun
