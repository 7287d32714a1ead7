#include <snowgun/client.h>

#include "core/ids/spelling.h"
#include "tools/client/cpp/engine.h"

namespace snowgun {

struct Client::State {
  State(std::shared_ptr<Engine> shared_engine, const std::string& stream, std::uint64_t tenant)
      : engine(std::move(shared_engine)), supply(engine->acquire(stream, tenant)) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { engine->release(supply, this); }

  // The stream's kind comes with its first ids. They stay held, so that none is wasted, unless
  // `takes` says that none may be left for the next call.
  const Shape& shape(bool takes = false) {
    if (!supply.record.shape.is_known()) engine->call(supply, {.takes = takes});
    return supply.record.shape;
  }

  // The values that this thread has kept come first, once a server has confirmed them.
  [[gnu::noinline]] Run take_slowly(std::uint32_t count) {
    if (supply.cache.has_ids_in_lane()) {
      engine->call(supply, {.takes = false});
      if (const Run run = engine->try_take(supply, count); run.count > 0) return run;
      supply.cache.drop_lane();
    }
    return engine->call(supply, {Demand::some, count});
  }

  std::shared_ptr<Engine> engine;
  Engine::Entry& supply;
  std::atomic<std::uint32_t> min_held = 0;
};

Client Engine::open(const std::vector<std::string>& servers, const ClientOptions& options,
                    const RefillOptions& refill, Interrupted interrupted) {
  return Client(std::make_unique<Client::State>(
      std::make_shared<Engine>(servers, options, refill, std::move(interrupted)), options.stream,
      options.tenant));
}

Client::Client(const std::vector<std::string>& servers, const ClientOptions& options)
    : Client(servers, options, {}) {}

Client::Client(const std::vector<std::string>& servers, const ClientOptions& options,
               const RefillOptions& refill)
    : Client(Engine::open(servers, options, refill, {})) {}

Client::Client(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Client Client::stream(const std::string& name, std::uint64_t tenant) const {
  auto state = std::make_unique<State>(state_->engine, name, tenant);
  state->min_held = state_->min_held.load();
  return Client(std::move(state));
}

[[gnu::flatten]] std::uint64_t Client::next() {
  const Run run = state_->engine->try_take(state_->supply, 1);
  if (run.count > 0) [[likely]]
    return run.first;
  return state_->take_slowly(1).first;
}

Run Client::take(std::uint32_t count) {
  if (count == 0) return {};
  const Run run = state_->engine->try_take(state_->supply, count);
  return run.count > 0 ? run : state_->take_slowly(count);
}

Run Client::take_block(std::uint32_t count) {
  if (count == 0) return {};
  state_->supply.cache.drop_lane();
  return state_->engine->call(state_->supply, {Demand::block, count});
}

std::uint64_t Client::next_after(std::uint64_t id) {
  const Run run = state_->supply.record.shape.is_ordered()
                      ? state_->engine->try_take(state_->supply, 1, id)
                      : Run{};
  return run.count > 0 ? run.first : state_->engine->call(state_->supply, {.after = id}).first;
}

void Client::set_min_held(std::uint32_t count) {
  state_->engine->set_min_held(state_->supply, count);
  state_->min_held = count;
}

void Client::warm_up() {
  if (state_->min_held > 0) set_min_held(state_->min_held);
  state_->engine->warm_up(state_->supply);
}

IdValue Client::next(Format format) {
  const Shape& shape = state_->shape();
  shape.check_format(format);
  return shape.widen(next(), format);
}

std::string Client::next_text(std::optional<Format> format, std::string_view prefix) {
  check_prefix(prefix, format.value_or(Format::decimal));
  if (format) state_->shape().check_format(*format);
  return spell(next(), format, prefix);
}

std::string Client::spell(std::uint64_t id, std::optional<Format> format,
                          std::string_view prefix) const {
  return state_->supply.record.shape.spell(id, format, prefix);
}

WallTime Client::time_of(std::uint64_t id) {
  return state_->shape(!state_->engine->prefetches()).time_of(id);
}

std::uint64_t Client::first_id_at(WallTime time) {
  return state_->shape(!state_->engine->prefetches()).first_id_at(time);
}

std::vector<SetAsideServer> Client::set_aside() const {
  return state_->engine->set_aside(state_->supply);
}

ClientStatistics Client::statistics() const { return state_->engine->statistics(); }

void Client::set_servers(const std::vector<std::string>& servers) {
  state_->engine->set_servers(servers);
}

void Client::set_key_file(const std::string& path) { state_->engine->set_key_file(path); }

void Client::on_event(EventHook hook) { state_->engine->on_event(std::move(hook), state_.get()); }

void Client::interrupt_when(std::function<bool()> interrupted) {
  state_->engine->interrupt_when(std::move(interrupted));
}

}  // namespace snowgun
