// What a probe of the gateway's readiness asks for, and what the answers mean.
#pragma once

#include "tools/client/cpp/supply/supplies.h"
#include "tools/gateway/serving/id_request.h"

namespace snowgun {

class Readiness {
 public:
  // It then depends on that stream or tenant having that many ids.
  void depend_on(const IdRequest& stream) { named_.push_back(stream); }
  void note_request(Supplies::Entry& supply, Cause cause) noexcept;

  // The calls that make up one probe.
  [[nodiscard]] std::vector<std::pair<IdRequest, Demand>> calls(Supplies& supplies) const;
  // Whether one that ended so leaves the gateway ready.
  bool note_call(const Supply& supply, Cause cause, bool took_ids) noexcept;

 private:
  [[nodiscard]] std::vector<IdRequest> streams() const;

  std::vector<IdRequest> named_;
  Supplies::Entry* last_asked_ = nullptr;  // that a server may have
  bool last_failed_ = false;
  bool is_forbidden_ = false;
};

}  // namespace snowgun
