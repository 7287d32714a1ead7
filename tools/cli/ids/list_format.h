// Some ids can be read in two formats. In a list, its other lines settle which is meant.
#pragma once

#include <functional>
#include <utility>

#include "core/base/text.h"
#include "core/ids/spelling.h"
#include "tools/cli/ids/id_reader.h"
#include "tools/common/output.h"

namespace snowgun {

class ListFormat {
 public:
  using OnValue = std::function<void(const IdValue&)>;

  ListFormat(const IdReader& reader, OnValue on_value)
      : reader_(reader), on_value_(std::move(on_value)) {}

  // Passes on the values in order, though perhaps later. Throws InvalidId for this line.
  void read(std::string_view text) {
    if (const auto uuid = as_next_uuid(text)) return on_value_(*uuid);
    const std::vector<Reading> readings = reader_.read(text);
    if (readings.size() == 1) settled_ = readings.front().format;
    if (const Reading* reading = settled_reading(readings)) {
      finish();
      return on_value_(reading->value);
    }
    doubtful_.emplace_back(text);
    if (doubtful_.size() == most_doubtful) finish();
  }

  // Whether digits alone may be read as decimal without asking.
  [[nodiscard]] bool is_decimal() const noexcept {
    return settled_ == Format::decimal && doubtful_.empty();
  }

  // Passes on what is still held back.
  void finish() {
    for (const std::string& text : std::exchange(doubtful_, {})) {
      const std::vector<Reading> readings = reader_.read(text);
      if (settled_reading(readings) == nullptr) {
        settled_ = readings[0].format;
        complain(
            fmt::format("{} is ambiguous: it is read as {}, but could be {}; say which with --as",
                        quote(text), name_of(readings[0].format), name_of(readings[1].format)));
      }
      try {
        on_value_(settled_reading(readings)->value);
      } catch (const InvalidId& error) {
        complain(fmt::format("{}: {}", quote(text), error.what()));
        ++invalid;
      }
    }
  }

  std::size_t invalid = 0;  // among those that were held back

 private:
  static constexpr std::size_t most_doubtful = 100'000;

  // In a list of UUIDs, one in the usual spelling has no other reading to look for.
  [[nodiscard]] std::optional<IdValue> as_next_uuid(std::string_view text) const {
    if (text.size() != 36 || settled_ < Format::uuid1 || settled_ > Format::uuid ||
        !doubtful_.empty())
      return std::nullopt;
    std::string why;
    return parse_body(text, reader_.format().value_or(Format::uuid), why);
  }

  [[nodiscard]] const Reading* settled_reading(const std::vector<Reading>& readings) const {
    const auto found = std::ranges::find_if(
        readings, [&](const Reading& each) { return each.format == settled_; });
    return found == readings.end() ? nullptr : &*found;
  }

  const IdReader& reader_;
  std::optional<Format> settled_;
  OnValue on_value_;
  std::vector<std::string> doubtful_;
};

}  // namespace snowgun
