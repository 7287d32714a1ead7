// `snowgun whose`: the host that issued a Snowflake id. It fails if the store does not know.
#include <nlohmann/json.hpp>

#include "control/commands/command.h"
#include "core/base/text.h"
#include "core/ids/recognise.h"
#include "core/store/history.h"
#include "core/store/stream_names.h"

namespace snowgun {

struct WhoseCommand {
  std::string id_text;
  std::optional<std::string> stream_name;
  bool as_json = false;

  static CommandInfo info() {
    return {
        .words = "whose",
        .summary = "Name the host that issued a Snowflake id",
        .examples = {
            "snowgun whose 209715200000151557 --config /etc/snowgun/snowgun.toml --stream orders"}};
  }

  Arguments arguments() {
    return {{"ID", &id_text, "The id"},
            {"--stream NAME", &stream_name, "Its stream, if the file has several"},
            {"--json", &as_json, "Print an object"}};
  }

  [[nodiscard]] std::string run(const StoreContext& context) const;
};
template AdminCommand make_command<WhoseCommand>();

namespace {

constexpr std::size_t most_streams_to_try = 16;

struct Finding {
  const StreamSpec* stream;
  UnixTime time;
  std::uint32_t worker;
  Provenance provenance;
};

Id parse_id(const std::string& text) {
  try {
    const IdValue value = recognise(trim(text)).front().value;
    if (value.bytes().size() == 8) return value.number();
  } catch (const InvalidId& error) {
    throw ConfigError("{}", error.what());
  }
  throw ConfigError(
      "{} is wider than 64 bits. Nothing in such an id shows that a host had any part in it, so "
      "only a Snowflake id can be traced",
      quote(text));
}

std::vector<const StreamSpec*> streams_to_try(const Config& config,
                                              const std::optional<std::string>& name, Id id) {
  const StreamSpec* named = name ? &config.stream(*name) : nullptr;
  std::vector<const StreamSpec*> streams;
  bool any_has_workers = false;
  for (const StreamSpec& stream : config.streams) {
    const auto* snowflake = std::get_if<SnowflakeSpec>(&stream.kind);
    if (snowflake == nullptr || (named != nullptr && named != &stream)) continue;
    any_has_workers = true;
    if (snowflake->layout.holds(id)) streams.push_back(&stream);
  }
  if (!any_has_workers)
    throw ConfigError("only Snowflake ids can be traced; counters and codes keep no history");
  if (streams.empty())
    throw ConfigError("{} does not fit the layout of {} stream", id, named ? "that" : "any");
  if (streams.size() > most_streams_to_try)
    throw ConfigError("an id does not say which stream it is of; name that with --stream");
  return streams;
}

// Only a host's file says how to take a stream's ids apart, so no other stream can be ruled out.
void require_no_other_stream(const Config& config, const Ledger& ledger) {
  std::set<std::string> others;
  for (const auto& [key, record] : ledger.streams()) {
    if (record.has_ranges()) others.insert(key);
  }
  for (const auto& [key, why] : ledger.unreadable()) {
    if (key.starts_with(Ledger::stream_key("")))
      others.insert(key.substr(Ledger::stream_key("").size()));
  }
  for (const StreamSpec& stream : config.streams) {
    for (const std::string& key : keys_of(ledger, stream.names())) others.erase(key);
  }
  if (others.empty()) return;
  throw ConfigError(
      "the id could be of the stream {}, which the store has and this file lacks; name its stream "
      "with --stream, and use the file of a host that serves it",
      quote(*others.begin()));
}

Finding trace(const StoreEditor& store, const Ledger& ledger, const StreamSpec& stream, Id id) {
  const std::set<std::string> keys = keys_of(ledger, stream.names());
  if (keys.size() > 1)
    throw Error("the store has not yet merged the names of stream {}", quote(stream.name));
  StreamSpec stored = stream;
  if (!keys.empty()) stored.name = *keys.begin();
  check_identity(ledger, stored);
  const Layout& layout = stream.snowflake().layout;
  const IdFields fields = layout.decompose(id);
  const StreamHistory history(ledger, store.read_all(Ledger::history_prefix(stored.name)), stored);
  Provenance provenance = history.trace(id);
  // A ceiling lies hours ahead, and no id has been issued there yet.
  if (layout.start_of(fields.tick) > wall_now() + 1min) provenance.span.reset();
  // With no lease, its host may go on until the ceiling.
  provenance.is_held |= provenance.span && provenance.span->until > wall_now();
  return {&stream, layout.start_of(fields.tick), fields.worker, std::move(provenance)};
}

std::string in_ms(UnixTime time) { return format_unix_ms(unix_ms(time)); }

std::string why_unknown(const Finding& finding, const Ledger& ledger, Id id) {
  if (!ledger.cluster().sealed && !ledger.meta().rolled_back &&
      !is_plausible(id, finding.stream->snowflake().layout, wall_now())) {
    return fmt::format(
        "the host is not known: in stream {}, the id has a time {}, so it may be a counter's value "
        "or of another layout",
        finding.stream->name,
        finding.time > wall_now() ? "that has not come" : "in the layout's first weeks");
  }
  const std::optional<UnixTime>& reach = finding.provenance.reaches_back;
  const std::string why =
      ledger.cluster().sealed            ? "the store has been handed over"
      : ledger.meta().rolled_back        ? "the store has been rolled back"
      : finding.time > wall_now() + 1min ? "that time has not come, so it may be of another layout"
      : !reach                           ? "the history has no holder of that worker"
      : finding.time <= *reach
          ? "the history does not reach back that far, but only to " + in_ms(*reach)
          : "the history has no holder of that worker at that time";
  return fmt::format("the host is not known: in stream {}, the id is of worker {} at {}, and {}",
                     finding.stream->name, finding.worker, format_time(finding.time), why);
}

std::string describe(const Finding& finding, const Span& span, bool as_json) {
  const bool is_held = finding.provenance.is_held;
  if (as_json) {
    const nlohmann::ordered_json object{
        {"host", span.name},
        {"stream", finding.stream->name},
        {"time", format_time(finding.time)},
        {"worker", finding.worker},
        {"workers", span.range.text()},
        {"from", in_ms(span.after)},
        {"until", is_held ? nlohmann::ordered_json() : nlohmann::ordered_json(in_ms(span.until))}};
    return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
  }
  return format_table(
      {{"host", printable(span.name)},
       {"stream", finding.stream->name},
       {"time", format_time(finding.time)},
       {"worker", std::to_string(finding.worker)},
       {"range", fmt::format("{}, held from {} until {}", span.range.text(), in_ms(span.after),
                             is_held ? "now" : in_ms(span.until))}});
}

}  // namespace

std::string WhoseCommand::run(const StoreContext& context) const {
  const Id id = parse_id(id_text);
  const std::vector<const StreamSpec*> streams = streams_to_try(context.config, stream_name, id);
  const StoreEditor store = context.editor();
  const Ledger ledger = context.read_checked();
  if (!stream_name) require_no_other_stream(context.config, ledger);

  std::vector<Finding> findings;
  std::vector<std::string> names;
  for (const StreamSpec* stream : streams) {
    Finding finding = trace(store, ledger, *stream, id);
    // In that stream's layout it has a time that no host has reached.
    if (!finding.provenance.span && finding.time > latest_sound_ceiling() && streams.size() > 1)
      continue;
    findings.push_back(std::move(finding));
    names.push_back(stream->name);
  }
  if (findings.empty()) throw Error("in every stream, the id has a time that has not come");
  const auto host_of = [](const Finding& each) {
    return each.provenance.span ? each.provenance.span->name : "";
  };
  if (std::ranges::count(findings, host_of(findings.front()), host_of) != std::ssize(findings)) {
    throw ConfigError("the answer depends on the id's stream; name one of {} with --stream",
                      join(names));
  }
  std::vector<std::string> parts;
  for (const Finding& finding : findings) {
    const std::optional<Span>& span = finding.provenance.span;
    parts.push_back(span ? describe(finding, *span, as_json) : why_unknown(finding, ledger, id));
  }
  if (!findings.front().provenance.span) throw Error("{}", join(parts, "; "));
  return join(parts, as_json ? "" : "\n");
}

}  // namespace snowgun
