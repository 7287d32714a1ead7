// Some ids can be read in two formats. In a list, its other lines settle which is meant.
#pragma once

#include <functional>
#include <set>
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
    // 0000000000000005 is 5 in hex too, so it says nothing of the list.
    const bool is_either =
        readings.size() == 1 && readings[0].format == Format::decimal && is_padded(text);
    if (is_either && doubtful_.empty()) return on_value_(readings[0].value);
    if (readings.size() == 1 && !is_either) settled_ = readings[0].format;
    if (const Reading* reading = is_either ? nullptr : settled_reading(text, readings)) {
      finish();
      return pass_on(*reading);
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
      if (settled_reading(text, readings) == nullptr) {
        settled_ = readings[0].format;
        guessed_bytes = readings[0].value.bytes().size();
        complain(
            fmt::format("{} is ambiguous: it is read as {}, but could be {}; say which with --as",
                        quote(text), name_of(readings[0].format), name_of(readings[1].format)));
      }
      try {
        pass_on(*settled_reading(text, readings));
      } catch (const InvalidId& error) {
        complain(fmt::format("{}: {}", quote(text), error.what()));
        ++invalid;
      }
    }
  }

  std::size_t invalid = 0;                           // among those that were held back
  std::size_t guessed_bytes = 0;                     // of the ids whose format no line settled
  std::set<std::pair<std::size_t, Format>> formats;  // that were read, with their ids' bytes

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

  [[nodiscard]] const Reading* settled_reading(std::string_view text,
                                               const std::vector<Reading>& readings) const {
    if (readings.size() == 1) return readings.data();
    if (settled_ == Format::decimal && is_padded(text)) return nullptr;
    const auto found = std::ranges::find(readings, settled_, &Reading::format);
    return found == readings.end() ? nullptr : &*found;
  }

  void pass_on(const Reading& reading) {
    formats.emplace(reading.value.bytes().size(), reading.format);
    on_value_(reading.value);
  }

  const IdReader& reader_;
  std::optional<Format> settled_;
  OnValue on_value_;
  std::vector<std::string> doubtful_;
};

}  // namespace snowgun
