#include "core/kv/memory_store.h"

#include <algorithm>

namespace snowgun {

StoreReply MemoryStore::execute(const StoreRequest& request, BootTime now, const Persist& persist) {
  for (auto at = leases_.begin(); at != leases_.end();) {
    const auto [id, lease] = *at++;
    if (lease.ends <= now) revoke(id);
  }
  if (request.kind == StoreRequest::Kind::transact) return transact(request.transaction, persist);
  if (request.kind == StoreRequest::Kind::grant_lease) {
    const LeaseId lease{++leases_granted_};
    leases_[lease] = {request.ttl, now + request.ttl};
    return {.lease = lease};
  }
  const auto found = leases_.find(request.lease);
  if (found == leases_.end()) return {.outcome = StoreReply::Outcome::refused};
  found->second.ends = now + found->second.ttl;
  return {};
}

StoreReply MemoryStore::transact(const Transaction& transaction, const Persist& persist) {
  const auto& [conditions, writes, reads, pages] = transaction;
  if (auto excess = transaction.excess()) return StoreReply::failure(std::move(*excess));
  StoreReply reply;
  if (std::ranges::all_of(conditions, [&](const Condition& each) { return holds(each); })) {
    for (const Write& write : writes) {
      if (write.lease != LeaseId::none && !leases_.contains(write.lease)) {
        return StoreReply::failure("the lease has ended");
      }
    }
    if (persist && !writes.empty()) persist(writes);
    for (const Write& write : writes) apply(write);
  } else {
    reply.outcome = StoreReply::Outcome::refused;
  }
  const auto read = [&](const std::string& key, Records::const_iterator at, std::size_t left) {
    for (; left > 0 && at != records_.end() && is_read_by(key, at->first); ++at, --left)
      reply.records.insert(reply.records.end(), *at);
  };
  for (const std::string& key : reads) read(key, records_.lower_bound(key), SIZE_MAX);
  for (const Page& page : pages)
    read(page.prefix, records_.upper_bound(page.prefix + page.after), page.most);
  return reply;
}

bool MemoryStore::holds(const Condition& condition) const {
  const auto found = records_.find(condition.key);
  return found == records_.end() ? !condition.value : found->second == condition.value;
}

void MemoryStore::apply(const Write& write) {
  leased_.erase(write.key);
  if (!write.value) {
    records_.erase(write.key);
    return;
  }
  records_[write.key] = *write.value;
  if (write.lease != LeaseId::none) leased_[write.key] = write.lease;
}

void MemoryStore::revoke(LeaseId lease) {
  leases_.erase(lease);
  for (const auto& [key, holder] : leased_) {
    if (holder == lease) records_.erase(key);
  }
  std::erase_if(leased_, [&](const auto& entry) { return entry.second == lease; });
}

std::vector<LeaseId> MemoryStore::leases() const {
  std::vector<LeaseId> ids;
  ids.reserve(leases_.size());
  for (const auto& [id, lease] : leases_) ids.push_back(id);
  return ids;
}

}  // namespace snowgun
