// A command's typed arguments, and the texts that stand for them on the daemon's socket.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "control/os/files.h"
#include "core/base/times.h"

namespace snowgun {

struct Argument {
  // "--force", "--stream NAME", or for one that is given by its position, "NAME".
  std::string spec;
  // A plain string must be given. A vector may be repeated. A path is made absolute.
  std::variant<bool*, std::string*, std::optional<std::string>*, std::vector<std::string>*,
               std::optional<std::uint64_t>*, std::optional<Path>*, Nanos*>
      value;
  std::string help;
  // Its key on the socket, if that is not the spec's first word, as "as_id" is for "--as-id".
  std::string sent_as;
};
using Arguments = std::vector<Argument>;
using ArgumentTexts = std::map<std::string, std::string>;

// Leaves out those that were not given, so that only a daemon which is given one must know it.
ArgumentTexts write_arguments(const Arguments& arguments);

// Throws ConfigError for a text that no argument takes, since a daemon must ignore none.
void read_arguments(ArgumentTexts texts, const Arguments& arguments);

}  // namespace snowgun
