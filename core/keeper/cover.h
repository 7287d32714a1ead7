// How far past its lease a host's ceiling may lie just now, and why if that is less than was asked.
#pragma once

#include <optional>
#include <string>

#include "core/store/ledger.h"

namespace snowgun {

inline constexpr Nanos default_max_outage = 2h;
inline constexpr Nanos longest_max_outage = 24h;

class Cover {
 public:
  explicit Cover(Nanos max_outage) noexcept : max_outage_(max_outage) {}

  void review(const Ledger& ledger, bool clock_is_apart, BootTime now);
  // The write that lets this host take its cover, if one is needed and would help.
  [[nodiscard]] Transaction plan_recording(const Ledger& ledger) const;
  // The other hosts will have read that write by then. Each could be the last to know of it.
  void wait_until(BootTime time) noexcept { from_ = time; }

  [[nodiscard]] Nanos length() const noexcept { return length_; }
  [[nodiscard]] const std::string& limit() const noexcept { return limit_; }

 private:
  Nanos max_outage_;
  Nanos length_{};
  std::string limit_;
  bool has_older_host_ = false;
  BootTime from_;
};

}  // namespace snowgun
