// --format and --prefix, and printing ids as they ask.
#pragma once

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/ids/spelling.h"
#include "tools/common/command_line.h"
#include "tools/common/output.h"

namespace snowgun {

// For a call whose InvalidId can only be the fault of the flags.
template <class Call>
auto as_usage(Call&& call) {
  try {
    return call();
  } catch (const InvalidId& error) {
    throw ConfigError("{}", error.what());
  }
}

struct FormatFlags {
  std::optional<std::string> name;
  std::optional<std::string> prefix;

  void add_to(Command& command,
              const std::string& formats = join({format_names.begin(), format_names.end()})) {
    command.option("--format F", name, formats)
        .option("--prefix P", prefix, "Write \"ord\" as ord_...");
  }

  [[nodiscard]] std::optional<Format> format() const {
    return as_usage([&] {
      const auto named = name ? std::optional(format_named(*name)) : std::nullopt;
      check_prefix(prefix.value_or(""), named.value_or(Format::decimal));
      return named;
    });
  }
};

// Binary ids follow each other with nothing between.
inline void write_id(std::string_view text, std::optional<Format> format) {
  write_output(text);
  if (format != Format::binary) write_output("\n");
}

}  // namespace snowgun
