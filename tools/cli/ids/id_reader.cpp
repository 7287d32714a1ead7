#include "tools/cli/ids/id_reader.h"

#include "tools/cli/ids/format_flags.h"

namespace snowgun {
namespace {

// Above this, a negative number is likelier a mark such as -1 than an id.
constexpr std::int64_t highest_likely_negative = -1'000'000'000'000'000;

std::optional<Format> input_format(const std::optional<std::string>& name) {
  const auto format = FormatFlags{name}.format();
  if (format == Format::binary)
    throw ConfigError(
        "--as: ids are read as text; turn binary ones into hex first, as with `xxd -p -c 16`");
  return format;
}

}  // namespace

void InputFlags::add_to(Command& command, std::string_view more_formats) {
  list.add_to(command);
  command
      .option("--as F", as,
              fmt::format("Read the ids in this format{}, instead of recognising it", more_formats))
      .option("--byte-order ORDER", byte_order,
              "Of a UUID in hex, base64 or binary: rfc (default), dotnet or mysql");
  layout.add_to(command);
}

IdReader::IdReader(const InputFlags& flags)
    : format_(input_format(flags.as)),
      byte_order_(byte_order_named(flags.byte_order.value_or("rfc"))),
      layout_(flags.layout.is_stated() ? std::optional(flags.layout.layout()) : std::nullopt) {}

std::vector<Reading> IdReader::read(std::string_view text) const {
  // Stored bytes have their version in another place, so it is checked once they are in order.
  const bool is_reordered = byte_order_ != ByteOrder::rfc;
  const bool has_version = format_ && uuid_version_of(*format_) != 0;
  std::vector<Reading> readings =
      recognise(text, is_reordered && has_version ? Format::uuid : format_);
  const bool has_dash = text.find('-') != std::string_view::npos;
  for (Reading& reading : readings) {
    if (reading.format == Format::decimal && has_dash) check_negative(text, reading.value.number());
    if (spells_bytes(reading.format) || (reading.format == Format::uuid && !has_dash))
      reading.value = from_stored_order(reading.value, byte_order_);
    if (is_reordered && has_version) parse_id(to_string(reading.value, Format::uuid), *format_);
  }
  if (readings.size() > 1 && readings[0].format == Format::decimal && is_padded(text))
    std::swap(readings[0], readings[1]);
  return readings;
}

void IdReader::check_negative(std::string_view text, Id id) const {
  if (layout_ && layout_->layout.width() < 64) {
    throw InvalidId(
        fmt::format("{} is not an id: it is negative, and the {} layout has only {} bits",
                    quote(text), layout_->name, layout_->layout.width()));
  }
  if (!layout_ && static_cast<std::int64_t>(id) > highest_likely_negative) {
    throw InvalidId(fmt::format(
        "{} is not an id: it is negative; if it is of a 64-bit layout, name that with --layout",
        quote(text)));
  }
}

}  // namespace snowgun
