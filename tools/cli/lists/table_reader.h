// Reads the ids of a list, a CSV file or a database's table.
#pragma once

#include "tools/cli/lists/columns.h"
#include "tools/cli/lists/id_sink.h"

namespace snowgun {

void read_table(TextInput& input, const ColumnChoice& choice, IdSink& sink);

}  // namespace snowgun
