// A value that the child of a fork finds zeroed, at no cost to its reader.
// All zeroes must be a valid T.
#pragma once

#include <sys/mman.h>

#include <new>

#include "core/base/errors.h"

namespace snowgun {

template <class T>
class ForkWiped {
 public:
  ForkWiped() {
    void* page =
        mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) throw std::bad_alloc();
    if (madvise(page, sizeof(T), MADV_WIPEONFORK) != 0) {
      munmap(page, sizeof(T));
      throw Error(
          "ids cannot be kept from a forked child without MADV_WIPEONFORK; "
          "use Linux 4.14 or later");
    }
    value_ = new (page) T{};
  }
  ForkWiped(const ForkWiped&) = delete;
  ForkWiped& operator=(const ForkWiped&) = delete;
  ~ForkWiped() { munmap(value_, sizeof(T)); }

  T* operator->() const noexcept { return value_; }
  T& operator*() const noexcept { return *value_; }

 private:
  T* value_;
};

}  // namespace snowgun
