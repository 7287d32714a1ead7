// Reads the ids of JSON, or of several JSON documents one after another, without holding it whole.
// A value's column is the path of keys that leads to it, such as "users.id". An array adds nothing
// to the path, unless it is inside another: then it is a row, whose places are numbered.
#pragma once

#include "tools/cli/lists/columns.h"
#include "tools/cli/lists/id_sink.h"

namespace snowgun {

// Whether an object or an array comes first. It only peeks.
bool starts_as_json(TextInput& input);

// Throws Error for JSON that is not well formed, having passed on the ids before the fault.
void read_json(TextInput& input, const ColumnChoice& choice, IdSink& sink);

}  // namespace snowgun
