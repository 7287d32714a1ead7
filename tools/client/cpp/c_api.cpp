#include <snowgun/client.h>
#include <snowgun/snowgun.h>

#include <algorithm>

#include "core/base/text.h"
#include "tools/client/cpp/engine.h"

struct snowgun_client {
  explicit snowgun_client(snowgun::Client client) : cpp(std::move(client)) {}
  snowgun::Client cpp;
};
struct snowgun_poller {
  snowgun_poller(const std::vector<std::string>& servers, const snowgun::ClientOptions& options)
      : cpp(servers, options) {}
  snowgun::PollingClient cpp;
};

namespace snowgun {
namespace {

// Programs that are already built pass this much. A new field takes the place of a reserved one.
static_assert(sizeof(snowgun_options) == 120 && offsetof(snowgun_options, context) == 88);

thread_local std::string last_error;

// Stands in for a snowgun_failure, in the calls that leave their error for snowgun_error().
struct ForThread {};

void copy_text(std::string_view text, std::span<char> to) noexcept {
  if (!to.empty()) to[text.copy(to.data(), to.size() - 1)] = '\0';
}

void note(ForThread, snowgun_result, const char* text) { last_error = text; }

void note(snowgun_failure* failure, snowgun_result result, const char* text) noexcept {
  if (failure == nullptr) return;
  failure->result = result;
  copy_text(text, failure->text);
}

// No exception may cross into C.
template <class Failure, class Call>
snowgun_result guarded(Failure failure, Call&& call) noexcept {
  try {
    call();
    return SNOWGUN_OK;
  } catch (const std::exception& error) {
    const auto* refusal = dynamic_cast<const ClientError*>(&error);
    const snowgun_result result =
        refusal != nullptr ? static_cast<snowgun_result>(refusal->cause()) : SNOWGUN_BAD_REQUEST;
    note(failure, result, error.what());
    return result;
  }
}

const char* or_empty(const char* text) noexcept { return text != nullptr ? text : ""; }

std::vector<std::string> names_in(const char* servers) {
  const auto names = split(or_empty(servers), ", ");
  return {names.begin(), names.end()};
}

ClientOptions options_in(const snowgun_options& from) {
  ClientOptions options{
      .tenant = from.tenant, .prefetch = from.no_prefetch == 0, .ordered = from.ordered != 0};
  if (from.stream != nullptr) options.stream = from.stream;
  options.key_file = or_empty(from.key_file);
  if (from.deadline_ns != 0) options.deadline = std::chrono::nanoseconds(from.deadline_ns);
  if (from.max_age_ns != 0) options.max_age = std::chrono::nanoseconds(from.max_age_ns);
  if (from.flows != 0) options.flows = from.flows;
  return options;
}

template <class Handle, class Failure>
Handle* open_handle(const char* servers, const snowgun_options* given, Failure failure) noexcept {
  std::unique_ptr<Handle> made;
  const snowgun_result result = guarded(failure, [&] {
    const snowgun_options from = given != nullptr ? *given : snowgun_options{};
    const std::chrono::nanoseconds cushion(from.cushion_ns);
    if constexpr (std::is_same_v<Handle, snowgun_client>) {
      std::function<bool()> interrupted;
      if (from.interrupted != nullptr)
        interrupted = [from] { return from.interrupted(from.context) != 0; };
      made = std::make_unique<Handle>(Engine::open(names_in(servers), options_in(from),
                                                   {from.background != 0, cushion}, interrupted));
    } else {
      if (from.background != 0) throw std::invalid_argument("a poller has no background thread");
      made = std::make_unique<Handle>(names_in(servers), options_in(from));
      made->cpp.set_cushion(cushion);
    }
    if (from.on_event != nullptr) {
      made->cpp.on_event([from](const ClientEvent& event) {
        from.on_event(from.context, static_cast<snowgun_event>(event.kind), event.server.c_str(),
                      event.text.c_str());
      });
    }
    made->cpp.set_min_held(
        static_cast<std::uint32_t>(std::min<uint64_t>(from.min_held, UINT32_MAX)));
  });
  return result == SNOWGUN_OK ? made.release() : nullptr;
}

snowgun_run c_run(const Run& run) noexcept { return {run.first, run.count, run.step}; }

void next_text(Client& client, const char* format, const char* prefix, char* text) {
  const auto named = format != nullptr ? std::optional(format_named(format)) : std::nullopt;
  if (named == Format::binary) throw InvalidId("binary is not text; use snowgun_next");
  copy_text(client.next_text(named, or_empty(prefix)), {text, SNOWGUN_TEXT_SIZE});
}

snowgun_result why_empty(Session& session) noexcept {
  return static_cast<snowgun_result>(std::max(session.take_refusal(), Cause::unavailable));
}

snowgun_result give(std::optional<Id> next, Session& from, std::uint64_t* id) noexcept {
  if (!next) return why_empty(from);
  *id = *next;
  return SNOWGUN_OK;
}

template <class Handle>
std::size_t list_set_aside(const Handle& handle, char* text, std::size_t size) noexcept {
  std::size_t count = 0;
  std::string lines;
  guarded(ForThread{}, [&] {
    const std::vector<SetAsideServer> servers = handle.cpp.set_aside();
    count = servers.size();
    for (const SetAsideServer& each : servers) lines += each.server + ": " + each.reason + '\n';
  });
  if (text != nullptr) copy_text(lines, {text, size});
  return count;
}

template <class Handle>
std::size_t fill_statistics(const Handle& handle, snowgun_totals* totals, snowgun_server* servers,
                            std::size_t room) noexcept {
  ClientStatistics all;
  guarded(nullptr, [&] { all = handle.cpp.statistics(); });
  if (totals != nullptr) *totals = {all.ids, all.waits, all.failures, all.failovers};
  for (std::size_t i = 0; i < std::min(room, all.servers.size()); ++i) {
    const ServerStatistics& each = all.servers[i];
    servers[i] = {{},          {}, each.healthy ? 1 : 0, each.round_trip.count(), each.requests,
                  each.replies};
    copy_text(each.server, servers[i].name);
    copy_text(each.trouble, servers[i].trouble);
  }
  return all.servers.size();
}

}  // namespace
}  // namespace snowgun

using snowgun::ForThread;
using snowgun::guarded;

const char* snowgun_error() { return snowgun::last_error.c_str(); }

snowgun_result snowgun_tenant_number(const char* name, uint64_t* tenant, snowgun_failure* failure) {
  return guarded(failure, [&] { *tenant = snowgun::tenant_number(snowgun::or_empty(name)); });
}

snowgun_client* snowgun_open(const char* servers, const snowgun_options* options) {
  return snowgun::open_handle<snowgun_client>(servers, options, ForThread{});
}

snowgun_client* snowgun_open_r(const char* servers, const snowgun_options* options,
                               snowgun_failure* failure) {
  return snowgun::open_handle<snowgun_client>(servers, options, failure);
}

snowgun_client* snowgun_open_stream(const snowgun_client* client, const char* stream,
                                    uint64_t tenant, snowgun_failure* failure) {
  snowgun_client* made = nullptr;
  guarded(failure, [&] {
    made = std::make_unique<snowgun_client>(
               client->cpp.stream(stream != nullptr ? stream : "default", tenant))
               .release();
  });
  return made;
}

void snowgun_close(snowgun_client* client) { delete client; }

snowgun_result snowgun_next(snowgun_client* client, uint64_t* id) {
  return guarded(ForThread{}, [&] { *id = client->cpp.next(); });
}

snowgun_result snowgun_next_r(snowgun_client* client, uint64_t* id, snowgun_failure* failure) {
  return guarded(failure, [&] { *id = client->cpp.next(); });
}

snowgun_result snowgun_take(snowgun_client* client, uint32_t count, snowgun_run* run) {
  return guarded(ForThread{}, [&] { *run = snowgun::c_run(client->cpp.take(count)); });
}

snowgun_result snowgun_take_r(snowgun_client* client, uint32_t count, snowgun_run* run,
                              snowgun_failure* failure) {
  return guarded(failure, [&] { *run = snowgun::c_run(client->cpp.take(count)); });
}

snowgun_result snowgun_take_block(snowgun_client* client, uint32_t count, snowgun_run* run) {
  return guarded(ForThread{}, [&] { *run = snowgun::c_run(client->cpp.take_block(count)); });
}

snowgun_result snowgun_take_block_r(snowgun_client* client, uint32_t count, snowgun_run* run,
                                    snowgun_failure* failure) {
  return guarded(failure, [&] { *run = snowgun::c_run(client->cpp.take_block(count)); });
}

snowgun_result snowgun_next_text(snowgun_client* client, const char* format, const char* prefix,
                                 char text[SNOWGUN_TEXT_SIZE]) {
  return guarded(ForThread{}, [&] { snowgun::next_text(client->cpp, format, prefix, text); });
}

snowgun_result snowgun_next_text_r(snowgun_client* client, const char* format, const char* prefix,
                                   char text[SNOWGUN_TEXT_SIZE], snowgun_failure* failure) {
  return guarded(failure, [&] { snowgun::next_text(client->cpp, format, prefix, text); });
}

snowgun_result snowgun_next_after(snowgun_client* client, uint64_t after, uint64_t* id,
                                  snowgun_failure* failure) {
  return guarded(failure, [&] { *id = client->cpp.next_after(after); });
}

snowgun_result snowgun_warm_up(snowgun_client* client, snowgun_failure* failure) {
  return guarded(failure, [&] { client->cpp.warm_up(); });
}

snowgun_result snowgun_time_of(snowgun_client* client, uint64_t id, int64_t* unix_ns,
                               snowgun_failure* failure) {
  return guarded(failure, [&] { *unix_ns = client->cpp.time_of(id).time_since_epoch().count(); });
}

snowgun_result snowgun_first_id_at(snowgun_client* client, int64_t unix_ns, uint64_t* id,
                                   snowgun_failure* failure) {
  const snowgun::WallTime time{std::chrono::nanoseconds(unix_ns)};
  return guarded(failure, [&] { *id = client->cpp.first_id_at(time); });
}

snowgun_result snowgun_set_servers(snowgun_client* client, const char* servers,
                                   snowgun_failure* failure) {
  return guarded(failure, [&] { client->cpp.set_servers(snowgun::names_in(servers)); });
}

snowgun_result snowgun_set_key_file(snowgun_client* client, const char* path,
                                    snowgun_failure* failure) {
  return guarded(failure, [&] { client->cpp.set_key_file(snowgun::or_empty(path)); });
}

size_t snowgun_set_aside(const snowgun_client* client, char* text, size_t size) {
  return snowgun::list_set_aside(*client, text, size);
}

size_t snowgun_statistics(const snowgun_client* client, snowgun_totals* totals,
                          snowgun_server* servers, size_t room) {
  return snowgun::fill_statistics(*client, totals, servers, room);
}

snowgun_poller* snowgun_poller_open(const char* servers, const snowgun_options* options) {
  return snowgun::open_handle<snowgun_poller>(servers, options, ForThread{});
}

snowgun_poller* snowgun_poller_open_r(const char* servers, const snowgun_options* options,
                                      snowgun_failure* failure) {
  return snowgun::open_handle<snowgun_poller>(servers, options, failure);
}

void snowgun_poller_close(snowgun_poller* poller) { delete poller; }

snowgun_result snowgun_try_next(snowgun_poller* poller, uint64_t* id) {
  return snowgun::give(poller->cpp.try_next(), poller->cpp, id);
}

snowgun_result snowgun_try_take(snowgun_poller* poller, uint32_t count, snowgun_run* run) {
  const auto taken = poller->cpp.try_take(count);
  if (!taken) return snowgun::why_empty(poller->cpp);
  *run = snowgun::c_run(*taken);
  return SNOWGUN_OK;
}

snowgun_result snowgun_try_next_after(snowgun_poller* poller, uint64_t after, uint64_t* id) {
  return snowgun::give(poller->cpp.try_next_after(after), poller->cpp, id);
}

snowgun_result snowgun_poller_warm_up(snowgun_poller* poller, snowgun_failure* failure) {
  return guarded(failure, [&] { poller->cpp.warm_up(); });
}

int snowgun_fd(snowgun_poller* poller) { return poller->cpp.fd(); }

void snowgun_poll(snowgun_poller* poller, int64_t now_ns) {
  poller->cpp.poll(snowgun::TimePoint(std::chrono::nanoseconds(now_ns)));
}

int64_t snowgun_next_deadline(const snowgun_poller* poller) {
  return poller->cpp.next_deadline().time_since_epoch().count();
}

void snowgun_poller_explain(const snowgun_poller* poller, snowgun_result result,
                            snowgun_failure* failure) {
  guarded(failure, [&] { throw poller->cpp.error(static_cast<snowgun::Cause>(result)); });
}

snowgun_result snowgun_poller_set_servers(snowgun_poller* poller, const char* servers,
                                          snowgun_failure* failure) {
  return guarded(failure, [&] { poller->cpp.set_servers(snowgun::names_in(servers)); });
}

snowgun_result snowgun_poller_set_key_file(snowgun_poller* poller, const char* path,
                                           snowgun_failure* failure) {
  return guarded(failure, [&] { poller->cpp.set_key_file(snowgun::or_empty(path)); });
}

size_t snowgun_poller_set_aside(const snowgun_poller* poller, char* text, size_t size) {
  return snowgun::list_set_aside(*poller, text, size);
}

size_t snowgun_poller_statistics(const snowgun_poller* poller, snowgun_totals* totals,
                                 snowgun_server* servers, size_t room) {
  return snowgun::fill_statistics(*poller, totals, servers, room);
}
