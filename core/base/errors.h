// The exceptions that decide a program's exit status.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace snowgun {

// Something failed: exit status 1.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// The user asked for something that cannot be right: exit status 2.
class ConfigError : public Error {
 public:
  using Error::Error;
};

inline std::string error_text(int code = errno) { return std::generic_category().message(code); }

}  // namespace snowgun
