#include "core/ids/stream.h"

#include <fmt/core.h>

#include "core/base/check.h"
#include "core/base/text.h"
#include "core/ids/permutation.h"

namespace snowgun {
namespace {

template <class Source>
const Source& source_of(const StreamSpec& spec) noexcept {
  const Source* found = spec.match_source([](const Source& source) { return &source; },
                                          [](const auto&) -> const Source* { return nullptr; });
  SNOWGUN_CHECK(found != nullptr);
  return *found;
}

}  // namespace

StreamIdentity SnowflakeSpec::identity() const {
  return {{"layout", layout.shape()}, {"epoch", format_time(layout.epoch)}};
}

StreamIdentity CounterSpec::identity() const {
  return {{"start", std::to_string(start)}, {"step", std::to_string(step)}};
}

StreamIdentity CodeSpec::identity() const {
  StreamIdentity fields = counter.identity();
  fields.insert({{"length", std::to_string(shape.length)},
                 {"alphabet", fmt::format("base{}", shape.radix)},
                 {"key_fingerprint", Permutation(key, shape.space()).fingerprint()}});
  return fields;
}

std::vector<std::string> StreamSpec::names() const {
  std::vector<std::string> all{name};
  all.insert(all.end(), aliases.begin(), aliases.end());
  return all;
}

StreamIdentity StreamSpec::identity() const {
  return match(kind, [](const auto& each) {
    StreamIdentity fields = each.identity();
    fields["kind"] = each.kind;
    return fields;
  });
}

const SnowflakeSpec& StreamSpec::snowflake() const noexcept {
  return source_of<SnowflakeSpec>(*this);
}

const CounterSpec& StreamSpec::counter() const noexcept { return source_of<CounterSpec>(*this); }

std::string compare_identities(const StreamIdentity& stored, const StreamIdentity& configured) {
  std::vector<std::string> differences;
  for (const auto& [field, value] : configured) {
    const auto found = stored.find(field);
    // Streams of different kinds have different fields, and then the kind says it all.
    if (found != stored.end() && found->second != value) {
      differences.push_back(fmt::format("its {} is recorded as {} but configured as {}", field,
                                        quote(found->second), quote(value)));
    }
  }
  return join(differences, "; ");
}

}  // namespace snowgun
