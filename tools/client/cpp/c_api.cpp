#include <snowgun/client.h>
#include <snowgun/snowgun.h>

#include <algorithm>

#include "core/base/text.h"

struct snowgun_client : snowgun::Client {
  using Client::Client;
};
struct snowgun_poller : snowgun::PollingClient {
  using PollingClient::PollingClient;
};

namespace snowgun {
namespace {

thread_local std::string last_error;

// No exception may cross into C.
template <class Call>
snowgun_result guarded(Call&& call) noexcept {
  try {
    call();
    return SNOWGUN_OK;
  } catch (const std::exception& error) {
    last_error = error.what();
    const auto* refusal = dynamic_cast<const ClientError*>(&error);
    return refusal != nullptr ? static_cast<snowgun_result>(refusal->cause()) : SNOWGUN_BAD_REQUEST;
  }
}

template <class Handle>
Handle* open_handle(const char* servers, const snowgun_options* given) noexcept {
  std::unique_ptr<Handle> handle;
  guarded([&] {
    const snowgun_options from = given != nullptr ? *given : snowgun_options{};
    ClientOptions options{
        .tenant = from.tenant, .prefetch = from.no_prefetch == 0, .ordered = from.ordered != 0};
    if (from.stream != nullptr) options.stream = from.stream;
    if (from.key_file != nullptr) options.key_file = from.key_file;
    if (from.deadline_ns != 0) options.deadline = std::chrono::nanoseconds(from.deadline_ns);
    if (from.max_age_ns != 0) options.max_age = std::chrono::nanoseconds(from.max_age_ns);
    if (from.flows != 0) options.flows = from.flows;
    const auto names = split(servers != nullptr ? servers : "", ", ");
    handle =
        std::make_unique<Handle>(std::vector<std::string>(names.begin(), names.end()), options);
  });
  return handle.release();
}

snowgun_run c_run(const Run& run) noexcept { return {run.first, run.count, run.step}; }

snowgun_result why_empty(Session& session) noexcept {
  return static_cast<snowgun_result>(std::max(session.take_refusal(), Cause::unavailable));
}

template <class Handle>
std::size_t list_set_aside(const Handle& handle, char* text, std::size_t size) noexcept {
  std::size_t count = 0;
  std::string lines;
  guarded([&] {
    const std::vector<SetAsideServer> servers = handle.set_aside();
    count = servers.size();
    for (const SetAsideServer& each : servers) lines += each.server + ": " + each.reason + '\n';
  });
  if (text != nullptr && size > 0)
    *std::copy_n(lines.data(), std::min(lines.size(), size - 1), text) = '\0';
  return count;
}

}  // namespace
}  // namespace snowgun

const char* snowgun_error() { return snowgun::last_error.c_str(); }

snowgun_client* snowgun_open(const char* servers, const snowgun_options* options) {
  return snowgun::open_handle<snowgun_client>(servers, options);
}

void snowgun_close(snowgun_client* client) { delete client; }

snowgun_result snowgun_next(snowgun_client* client, uint64_t* id) {
  return snowgun::guarded([&] { *id = client->next(); });
}

snowgun_result snowgun_take(snowgun_client* client, uint32_t count, snowgun_run* run) {
  return snowgun::guarded([&] { *run = snowgun::c_run(client->take(count)); });
}

snowgun_result snowgun_take_block(snowgun_client* client, uint32_t count, snowgun_run* run) {
  return snowgun::guarded([&] { *run = snowgun::c_run(client->take_block(count)); });
}

snowgun_result snowgun_next_text(snowgun_client* client, const char* format, const char* prefix,
                                 char text[SNOWGUN_TEXT_SIZE]) {
  return snowgun::guarded([&] {
    const auto named =
        format != nullptr ? std::optional(snowgun::format_named(format)) : std::nullopt;
    if (named == snowgun::Format::binary)
      throw snowgun::InvalidId("binary is not text; use snowgun_next");
    const std::string id = client->next_text(named, prefix != nullptr ? prefix : "");
    text[id.copy(text, SNOWGUN_TEXT_SIZE - 1)] = '\0';
  });
}

size_t snowgun_set_aside(const snowgun_client* client, char* text, size_t size) {
  return snowgun::list_set_aside(*client, text, size);
}

snowgun_poller* snowgun_poller_open(const char* servers, const snowgun_options* options) {
  return snowgun::open_handle<snowgun_poller>(servers, options);
}

void snowgun_poller_close(snowgun_poller* poller) { delete poller; }

snowgun_result snowgun_try_next(snowgun_poller* poller, uint64_t* id) {
  const auto next = poller->try_next();
  if (!next) return snowgun::why_empty(*poller);
  *id = *next;
  return SNOWGUN_OK;
}

snowgun_result snowgun_try_take(snowgun_poller* poller, uint32_t count, snowgun_run* run) {
  const auto taken = poller->try_take(count);
  if (!taken) return snowgun::why_empty(*poller);
  *run = snowgun::c_run(*taken);
  return SNOWGUN_OK;
}

int snowgun_fd(snowgun_poller* poller) { return poller->fd(); }

void snowgun_poll(snowgun_poller* poller, int64_t now_ns) {
  poller->poll(snowgun::TimePoint(std::chrono::nanoseconds(now_ns)));
}

int64_t snowgun_next_deadline(const snowgun_poller* poller) {
  return poller->next_deadline().time_since_epoch().count();
}

size_t snowgun_poller_set_aside(const snowgun_poller* poller, char* text, size_t size) {
  return snowgun::list_set_aside(*poller, text, size);
}
