// Works out from an id's text which format it is in.
#pragma once

#include <snowgun/id.h>

#include <optional>
#include <vector>

namespace snowgun {

struct Reading {
  Format format;
  std::string_view prefix;
  IdValue value;
};

// Every way to read the text, the likeliest first; or with `only`, those in that format. Throws
// InvalidId, with the likeliest reason, if there is none.
std::vector<Reading> recognise(std::string_view text, std::optional<Format> only = std::nullopt);

}  // namespace snowgun
