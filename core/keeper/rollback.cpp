#include "core/keeper/rollback.h"

#include "core/base/text.h"

namespace snowgun {

bool shows_rollback(const Ledger& ledger, const HostMemory& memory) {
  if (ledger.meta().rolled_back) return true;
  const std::uint64_t generation = ledger.has_meta() ? ledger.meta().generation : 0;
  return generation < memory.generation ||
         (generation == memory.generation && ledger.commits_of(memory.host) < memory.commits);
}

Transaction plan_rollback_mark(const Ledger& ledger, const std::string& noticed_by) {
  if (ledger.meta().rolled_back) return {};
  Meta marked = ledger.meta();
  marked.rolled_back = true;
  marked.noticed_by = printable(noticed_by);
  return {.writes = {{Ledger::meta_key, encode(marked)}}};
}

}  // namespace snowgun
