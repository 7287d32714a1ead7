// How a command is told the layout: by name, or by a stream of a configuration.
#pragma once

#include <optional>
#include <string>

#include "core/ids/layout.h"
#include "tools/common/command_line.h"

namespace snowgun {

struct LayoutFlags {
  std::optional<std::string> name;
  std::optional<std::string> epoch;
  std::optional<std::string> config;
  std::optional<std::string> stream;

  void add_to(Command& command);
  [[nodiscard]] bool is_stated() const noexcept { return name || epoch || config || stream; }
  [[nodiscard]] NamedLayout layout() const;
};

}  // namespace snowgun
