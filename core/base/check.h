// Assertions for our own bugs. They stay on in release builds; no outside input may reach one.
#pragma once

namespace snowgun {

[[noreturn]] void check_failed(const char* condition, const char* file, int line) noexcept;

}  // namespace snowgun

#define SNOWGUN_CHECK(condition)                          \
  (__builtin_expect(static_cast<bool>(condition), 1) != 0 \
       ? void()                                           \
       : ::snowgun::check_failed(#condition, __FILE__, __LINE__))
