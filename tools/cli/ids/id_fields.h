// Takes an id apart, for `snowgun inspect`.
#pragma once

#include <nlohmann/json.hpp>

#include "core/ids/layout.h"
#include "core/ids/recognise.h"

namespace snowgun {

using Fields = nlohmann::ordered_json;

// With no layout, a 64-bit id is tried in the default one. A time that rests on a guess is given
// only if it is plausible. Throws InvalidId for a 64-bit id that does not fit the layout.
Fields fields_of(std::string_view text, const Reading& reading,
                 const std::optional<NamedLayout>& layout, UnixTime now);

}  // namespace snowgun
