// How much memory this process may have, by each of the limits that apply to it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace snowgun {

struct MemoryUse {
  std::uint64_t mapped = 0;
  std::uint64_t data = 0;
  std::uint64_t resident = 0;
};

MemoryUse memory_use();

struct MemoryLimit {
  std::string_view name;  // for messages
  std::uint64_t bytes = 0;
  std::uint64_t MemoryUse::*counts = nullptr;
};

std::vector<MemoryLimit> memory_limits();

}  // namespace snowgun
