#include <snowgun/client.h>

#include "core/ids/spelling.h"
#include "tools/client/cpp/engine.h"

namespace snowgun {

struct Client::State {
  State(std::shared_ptr<Engine> shared_engine, const std::string& stream, std::uint64_t tenant,
        bool always_supplied)
      : engine(std::move(shared_engine)),
        source(engine->acquire(stream, tenant, always_supplied)),
        window(source.own->window) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { engine->release(source, this); }

  // `attempt` returns an optional, and runs under the lock.
  template <class Attempt>
  auto wait_for(Attempt&& attempt) {
    decltype(attempt()) result;
    engine->wait_for(source, [&] { return (result = attempt()).has_value(); });
    source.described.store(true, std::memory_order_release);
    return result.value();
  }

  // The stream's kind comes with its first ids. They stay held, so that none is wasted.
  const Session& described() {
    if (!source.described.load(std::memory_order_acquire))
      wait_for(
          [&] { return source.session.advance(1, false) ? std::optional(true) : std::nullopt; });
    return source.session;
  }

  // For a call that takes no id. Without prefetching, none may be left for the next call.
  const Session& only_described() {
    if (!engine->prefetches() && !source.described.load(std::memory_order_acquire))
      wait_for([&] { return source.session.try_take(1); });
    return described();
  }

  std::shared_ptr<Engine> engine;
  Source& source;
  Window& window;
};

Client::Client(const std::vector<std::string>& servers, const ClientOptions& options)
    : Client(servers, options, {}) {}

Client::Client(const std::vector<std::string>& servers, const ClientOptions& options,
               const RefillOptions& refill)
    : state_(std::make_unique<State>(std::make_shared<Engine>(servers, options, refill),
                                     options.stream, options.tenant, true)) {}

Client::Client(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Client Client::stream(const std::string& name, std::uint64_t tenant) const {
  return Client(std::make_unique<State>(state_->engine, name, tenant, tenant == 0));
}

std::uint64_t Client::next() {
  if (const auto id = state_->window.try_next()) [[likely]]
    return *id;
  return next_slowly();
}

// Under the lock.
void Client::put_back_window() noexcept {
  if (const auto rest = state_->window.take_rest(UINT32_MAX))
    state_->source.session.put_back_window(*rest);
}

// Under the lock. What has expired goes back to the session, to be checked.
std::optional<Run> Client::take_from_window(std::uint32_t most) noexcept {
  if (!state_->window.has_expired()) return state_->window.take_rest(most);
  put_back_window();
  return std::nullopt;
}

std::uint64_t Client::next_slowly() {
  return state_->wait_for([&]() -> std::optional<std::uint64_t> {
    if (const auto rest = take_from_window(1)) return rest->first;
    const auto window = state_->source.session.try_take_window();
    if (!window) return std::nullopt;
    const auto& [run, expiry] = *window;
    state_->window.replace({run[1], run.count - 1, run.step}, expiry,
                           state_->engine->wall_offset());
    return run.first;
  });
}

Run Client::take(std::uint32_t count) {
  if (count == 0) return {};
  return state_->wait_for([&] {
    const auto rest = take_from_window(count);
    return rest ? rest : state_->source.session.try_take(count);
  });
}

Run Client::take_block(std::uint32_t count) {
  if (count == 0) return {};
  return state_->wait_for([&] {
    put_back_window();
    return state_->source.session.try_take_block(count);
  });
}

IdValue Client::next(Format format) {
  const Session& session = state_->described();
  session.check_format(format);
  return session.widen(next(), format);
}

std::string Client::next_text(std::optional<Format> format, std::string_view prefix) {
  check_prefix(prefix, format.value_or(Format::decimal));
  if (format) state_->described().check_format(*format);
  return spell(next(), format, prefix);
}

std::string Client::spell(std::uint64_t id, std::optional<Format> format,
                          std::string_view prefix) const {
  return state_->source.session.spell(id, format, prefix);
}

WallTime Client::time_of(std::uint64_t id) { return state_->only_described().time_of(id); }

std::uint64_t Client::first_id_at(WallTime time) {
  return state_->only_described().first_id_at(time);
}

std::vector<SetAsideServer> Client::set_aside() const {
  return state_->engine->set_aside(state_->source);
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
