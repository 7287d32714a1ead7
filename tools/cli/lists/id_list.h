// Reads ids as people have them: one a line, in CSV, in a database's table or in JSON; in UTF-8 or
// UTF-16; with titles, headings, quotes and any line ends.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/lists/columns.h"
#include "tools/cli/lists/id_sink.h"

namespace snowgun {

// Each returns how many ids were invalid, having reported the place and the reason on standard
// error and gone on. Input that cannot be read any further throws Error, and an unclear column
// ConfigError. No files, or "-", is standard input.
std::size_t read_id_files(const std::vector<std::string>& files, const ColumnChoice& column,
                          const OnId& on_id);
// With no arguments, standard input. With `exact`, spaces and quotes are not taken off an argument.
std::size_t read_id_arguments(const std::vector<std::string>& arguments, const ColumnChoice& column,
                              const OnId& on_id, bool exact = false);

}  // namespace snowgun
