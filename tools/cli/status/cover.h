// What a host's status says of its cover. One that asks for none, or states none, has none to show.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/status/host_status.h"

namespace snowgun {

std::string seconds_in_words(double seconds);
// Joins the first five, and counts the rest.
std::string first_few(std::vector<std::string> names);

bool asks_for_cover(const Json& status);
// Of the stream that would stop first. Nothing if none is in use.
std::optional<std::string> least_cover(const Json& status);
// The streams that have less than was asked for, by the reason.
std::map<std::string, std::vector<const Json*>> short_of_cover(const Json& status);

}  // namespace snowgun
