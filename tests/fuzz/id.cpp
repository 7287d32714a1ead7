// Any text is refused with a reason, or read as an id that survives being written again.
#include "core/base/check.h"
#include "core/ids/code.h"
#include "core/ids/recognise.h"
#include "core/ids/spelling.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace snowgun;
  if (size == 0 || size > 128) return 0;
  const std::string_view text(reinterpret_cast<const char*>(data) + 1, size - 1);
  const std::size_t choice = data[0] % (format_names.size() + 3);
  try {
    if (choice > format_names.size()) {
      const CodeShape shape{7, static_cast<std::uint8_t>(choice % 2 == 0 ? 62 : 32)};
      SNOWGUN_CHECK(shape.spell(shape.parse(text)) == text);
      return 0;
    }
    const auto only =
        choice < format_names.size() ? std::optional(static_cast<Format>(choice)) : std::nullopt;
    for (const auto& [format, prefix, value] : recognise(text, only)) {
      std::string why;
      SNOWGUN_CHECK(parse_body(to_string(value, format), format, why) == value);
    }
  } catch (const InvalidId& error) {
    SNOWGUN_CHECK(*error.what() != '\0');
  }
  return 0;
}
