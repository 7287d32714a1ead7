// Works out from an id's text which format it is in. Unlike parse_id, it also takes the spellings
// of other programs.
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

bool is_recognised(std::string_view text);

}  // namespace snowgun
