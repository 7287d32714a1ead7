// Works out from the first lines of a list or a table where its ids are:
//
// - The separator is the one that gives the most rows of one width.
// - The rows above the first id are its title and heading. They are skipped, and counted.
// - No cell that could be one of the ids is skipped. Where that leaves a doubt, or where two
//   columns could be meant, it asks.
#pragma once

#include "tools/cli/lists/id_list.h"
#include "tools/cli/lists/rows.h"

namespace snowgun {

struct TableTop {
  char separator = '\n';
  bool has_border = false;
  std::size_t width = 1;
  std::size_t column = 0;
  std::size_t first_line = 0;        // of the data
  std::vector<std::string> heading;  // empty if it could be mistaken for data
  std::string first_id;
  bool has_codes = false;
};

// Throws ConfigError, which names the flag to give.
TableTop read_top(const std::vector<std::string>& lines, const IdList& list);

}  // namespace snowgun
