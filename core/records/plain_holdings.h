// A quick way through the holdings of a stream's record, which are nearly all of its text. When a
// fleet starts, each host reads and writes every record while the others wait. This handles only
// the exact text that the JSON library writes, and leaves any other to that library.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/records/records.h"

namespace snowgun {

struct SplitRecord {
  std::string rest;  // the record's text, with no holdings
  std::vector<Holding> holdings;
};

std::optional<SplitRecord> split_plain_holdings(std::string_view text);
// The reverse.
std::optional<std::string> join_plain_holdings(const SplitRecord& record);

}  // namespace snowgun
