#include "tools/gateway/serving/readiness.h"

namespace snowgun {
namespace {

// A server that refuses a stream still shows, by saying so, that it is there.
bool is_refusal(const Supply& supply, Cause cause) {
  return cause != Cause::none && (cause != Cause::unavailable || supply.is_disowned());
}

}  // namespace

void Readiness::note_request(Supplies::Entry& supply, Cause cause) noexcept {
  if (is_refusal(supply, cause)) return;
  last_failed_ = cause == Cause::unavailable;
  is_forbidden_ = false;
  if (last_asked_ != nullptr) --last_asked_->holders;
  ++(last_asked_ = &supply)->holders;
}

std::vector<IdRequest> Readiness::streams() const {
  if (!named_.empty()) return named_;
  // Asking again and again for a forbidden stream would raise an alert. No stream has this name.
  if (is_forbidden_) return {IdRequest{"/readyz"}};
  if (last_asked_ == nullptr) return {IdRequest{}};
  return {IdRequest{last_asked_->record.shape.name, last_asked_->tenant}};
}

std::vector<std::pair<IdRequest, Demand>> Readiness::calls(Supplies& supplies) const {
  std::vector<std::pair<IdRequest, Demand>> calls;
  for (const IdRequest& stream : streams()) {
    const Supply* supply = supplies.find(stream.stream, stream.tenant);
    const bool is_timeless = supply != nullptr && supply->record.shape.is_known() &&
                             supply->record.shape.as<Layout>() == nullptr;
    calls.push_back({stream, {Demand::answer}});
    // A host answers questions even while it has no ids. Without a cache, only taking one shows
    // that, and a counter's is taken only to find out whether a failure has ended.
    if (supplies.link.settings.prefetch) {
      calls.emplace_back(stream, Demand::warmth(stream.count));
    } else if (!is_timeless || last_failed_) {
      calls.back().second = {};
    }
  }
  return calls;
}

bool Readiness::note_call(const Supply& supply, Cause cause, bool took_ids) noexcept {
  if (took_ids) last_failed_ = false;
  if (cause == Cause::forbidden) is_forbidden_ = true;
  // A stream that the operator has named must be served.
  return cause == Cause::none || (named_.empty() && is_refusal(supply, cause));
}

}  // namespace snowgun
