// The tables of counts, for one host or added up over several. In every row the parts add up to the
// whole, and a last row has the totals. Each throws Json::exception for a status that lacks a
// field.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tools/cli/status/host_status.h"

namespace snowgun {

using Row = std::vector<std::string>;
using Statuses = std::vector<const Json*>;

struct RequestCounts {
  std::uint64_t ok = 0;
  std::uint64_t ids = 0;
  std::map<std::string, std::uint64_t> refusals;  // by the reason, in plain words
  // Whole numbers, so that they add up as they are shown.
  std::uint64_t requests_per_s = 0;
  std::uint64_t ids_per_s = 0;

  RequestCounts& operator+=(const RequestCounts& other);
};

// Of all that a host has answered.
RequestCounts total_of(const Json& status);

std::string lanes_table(const Json& status);
std::string cores_table(const Json& status);
std::string streams_table(const Statuses& statuses);
std::string datagrams_table(const Statuses& statuses);
// The busiest come first. Both are empty if there are none.
std::string clients_table(const Statuses& statuses);
std::string sources_table(const Statuses& statuses);

// Those that are not empty, with a blank line between them.
std::string join_sections(std::vector<std::string> sections);

}  // namespace snowgun
