// A large value that never changes, which one thread replaces now and then and one other thread
// reads. Neither waits, the reader frees nothing, and at most two versions are kept.
#pragma once

#include <atomic>
#include <memory>
#include <utility>

namespace snowgun {

template <class T>
class Handover {
 public:
  explicit Handover(std::shared_ptr<const T> first) { offer(std::move(first)); }

  // For the writer.
  void offer(std::shared_ptr<const T> next) noexcept {
    // Pairs with the exchange in take. If the last offer is gone, the reader has moved on to it.
    if (offered_.exchange(next.get(), std::memory_order_acq_rel) == nullptr)
      in_use_ = std::move(last_offer_);
    last_offer_ = std::move(next);
  }

  // For the reader. What take() returns lasts until its next call.
  [[nodiscard]] bool has_offer() const noexcept {
    return offered_.load(std::memory_order_relaxed) != nullptr;
  }
  const T& take() noexcept {
    if (const T* offer = offered_.exchange(nullptr, std::memory_order_acq_rel)) taken_ = offer;
    return *taken_;
  }

 private:
  std::atomic<const T*> offered_{nullptr};
  const T* taken_ = nullptr;
  std::shared_ptr<const T> last_offer_;
  std::shared_ptr<const T> in_use_;
};

}  // namespace snowgun
