// What kind of ids a stream has, and so how they are written and read. Any thread may use it.
#pragma once

#include <snowgun/session.h>

#include <atomic>

#include "core/protocol/description.h"

namespace snowgun {

// Why ids of that stream cannot be put in order; null if they can.
const char* why_unordered(const Description& description) noexcept;

class Shape {
 public:
  explicit Shape(std::string stream) : name(std::move(stream)) {}

  // The first description stays.
  void learn(const Description& description) noexcept {
    if (is_known()) return;
    description_ = description;
    known_.store(true, std::memory_order_release);
  }
  [[nodiscard]] bool is_known() const noexcept { return known_.load(std::memory_order_acquire); }
  // Null unless it is known to be of that kind.
  template <class Kind>
  [[nodiscard]] const Kind* as() const noexcept {
    return is_known() ? std::get_if<Kind>(&description_) : nullptr;
  }
  [[nodiscard]] bool is_ordered() const noexcept {
    return is_known() && why_unordered(description_) == nullptr;
  }

  // As Session's.
  void check_format(Format format) const;
  [[nodiscard]] IdValue widen(Id id, Format format) const;
  [[nodiscard]] std::string spell(Id id, std::optional<Format> format,
                                  std::string_view prefix) const;
  [[nodiscard]] WallTime time_of(Id id) const;
  [[nodiscard]] Id first_id_at(WallTime time) const;

  const std::string name;

 private:
  [[nodiscard]] const Layout& layout_for(std::string_view purpose) const;

  Description description_;
  std::atomic<bool> known_ = false;
};

}  // namespace snowgun
