// Takes an id apart, for `snowgun inspect`.
#pragma once

#include <nlohmann/json.hpp>

#include "core/ids/layout.h"
#include "core/ids/recognise.h"

namespace snowgun {

using Fields = nlohmann::ordered_json;

// Throws InvalidId for a 64-bit id that does not fit the layout.
Fields fields_of(std::string_view text, const Reading& reading, const NamedLayout& layout);

}  // namespace snowgun
