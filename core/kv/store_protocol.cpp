#include "core/kv/store_protocol.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

namespace snowgun {
namespace {

template <class Operation>
std::size_t bytes_in(const std::vector<Operation>& operations) noexcept {
  std::size_t bytes = 0;
  for (const Operation& each : operations)
    bytes += each.key.size() + (each.value ? each.value->size() : 0);
  return bytes;
}

}  // namespace

void Transaction::join(Transaction other) {
  std::ranges::move(other.conditions, std::back_inserter(conditions));
  std::ranges::move(other.writes, std::back_inserter(writes));
  std::ranges::move(other.reads, std::back_inserter(reads));
  std::ranges::move(other.pages, std::back_inserter(pages));
}

std::size_t Transaction::bytes() const noexcept { return bytes_in(conditions) + bytes_in(writes); }

std::optional<std::string> Transaction::excess() const {
  const std::size_t operations =
      std::max(conditions.size(), writes.size() + reads.size() + pages.size());
  if (operations > max_transaction_size) {
    return fmt::format("a transaction has {} operations, and the limit is {}", operations,
                       max_transaction_size);
  }
  for (const auto& [size, limit] : {std::pair{bytes(), max_transaction_bytes},
                                    std::pair{bytes_in(writes), max_written_bytes}}) {
    if (size > limit)
      return fmt::format("a transaction has {} bytes, and the limit is {}", size, limit);
  }
  return std::nullopt;
}

}  // namespace snowgun
