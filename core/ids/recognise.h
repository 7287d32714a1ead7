// Works out from an id's text which format it is in. Unlike parse_id, it also takes the spellings
// of other programs.
#pragma once

#include <snowgun/id.h>

#include <optional>
#include <vector>

#include "core/ids/layout.h"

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

// Any number has a time in any layout, so where the layout is a guess, the time must vouch for it.
// It does not if it is still to come, or if it is in the layout's first weeks, where every
// counter's value and every id of 53 bits falls.
bool is_plausible(Id id, const Layout& layout, UnixTime now) noexcept;

// Allowing for a clock that is wrong by a time zone.
bool has_come(std::int64_t ms, UnixTime now) noexcept;

}  // namespace snowgun
