#include "control/commands/stored_streams.h"

#include <algorithm>

#include "control/os/log.h"
#include "core/admin/stream_life.h"
#include "core/base/text.h"
#include "core/store/stream_names.h"
#include "core/store/tenures.h"

namespace snowgun {
namespace {

// What a store that is not the host's own has recorded is none of the host's business.
std::optional<Ledger> read_as_member(const Config& config, Store& store,
                                     const HostState& host_state) {
  auto ledger = try_to_read(store, host_state.host);
  if (ledger && standing_in(*ledger, host_state, config.store_choice()) != Standing::member)
    ledger.reset();
  return ledger;
}

bool is_split(const Ledger& ledger, const StreamSpec& spec) {
  return keys_of(ledger, spec.names()).size() > 1;
}

std::string unite(StoreEditor& store, const Config& config, const StreamSpec& spec) {
  // The stream that is kept waits for the other's ceilings, so none may be a dead host's cover.
  const UnixTime now = wall_now();
  const Nanos bearable =
      recovery_clearance(store.read({Ledger::tenure_key("")}), std::max<Nanos>(config.lease, 30s),
                         config.clock.max_offset);
  std::string text;
  for (const std::string& key :
       unite_names(store, spec.names(), spec.identity(), {now, now + bearable})) {
    text += fmt::format(
        "{} was stored as a separate stream, and is now merged with the other names of {}. Ids "
        "that they gave while apart may be equal. ",
        quote(key), quote(spec.name));
  }
  return text;
}

}  // namespace

std::optional<Ledger> check_stored_state(const Config& config, Store& store,
                                         const HostState& host_state) {
  const auto earlier = read_earlier_address(config, host_state);
  auto ledger = read_as_member(config, store, host_state);
  if (!ledger) return ledger;
  if (earlier && earlier->cluster().id == host_state.cluster &&
      ledger->cluster().id == host_state.cluster &&
      lacks_commits_of(editor_for(store).read({Ledger::prefix, Ledger::retired_prefix}),
                       *earlier)) {
    throw ConfigError(
        "the store {} is a copy of {}, which has gone on since, so the two would repeat each "
        "other's ids; put [store] back, and move the fleet to an empty store with `snowgun store "
        "adopt`",
        config.store_choice().describe({}),
        StoreChoice{host_state.store, host_state.address}.describe(host_state.cluster));
  }
  for (const StreamSpec& spec : config.streams) check_servable(*ledger, spec);
  return ledger;
}

void merge_at_start(const Config& config, Store& store, const HostState& host_state,
                    const std::function<UnixTime()>& give_up_right) {
  if (std::ranges::all_of(config.streams,
                          [](const StreamSpec& spec) { return spec.aliases.empty(); }))
    return;
  const auto ledger = read_as_member(config, store, host_state);
  if (!ledger) return;
  StoreEditor editor = editor_for(store);
  for (const StreamSpec& spec : config.streams) {
    if (!is_split(*ledger, spec)) continue;
    // After a crash, the last process still seems to be serving.
    const UnixTime ceiling = give_up_right();
    const std::string line = ceiling != UnixTime::max() ? host_state.line : "";
    editor.change(StoreEditor::everything(), [&](const Ledger& now) {
      return plan_leaving_store(now, host_state, line, ceiling);
    });
    log(LogLevel::warning, "{}", trim(unite(editor, config, spec)));
  }
}

std::string prepare_reload(const Config& next, const std::vector<Renaming>& renamed, Store& store,
                           const HostState& host_state) {
  const auto ledger = read_as_member(next, store, host_state);
  if (!ledger && !renamed.empty()) {
    throw Error("stream {} cannot be renamed until this host can use its store",
                quote(renamed.front().known_as));
  }
  if (!ledger) return "";
  for (const StreamSpec& spec : next.streams) check_servable(*ledger, spec);
  StoreEditor editor = editor_for(store);
  std::string text;
  for (const Renaming& renaming : renamed) {
    // One that the store does not have is the keeper's to store, or to hold back.
    if (!keys_of(*ledger, renaming.with_all_names.names()).empty())
      text += unite(editor, next, renaming.with_all_names);
  }
  const Ledger after = renamed.empty() ? *ledger : editor.read();
  for (const StreamSpec& spec : next.streams) {
    if (is_split(after, spec)) text += unite(editor, next, spec);
  }
  return text;
}

}  // namespace snowgun
