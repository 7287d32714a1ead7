// Results, on standard output. A write that fails throws, so that a full disk cannot pass for done.
#pragma once

#include <fmt/core.h>

#include <string_view>

namespace snowgun {

void write_output(std::string_view text);
void flush_output();

template <class... Args>
void print(fmt::format_string<Args...> format, Args&&... args) {
  write_output(fmt::format(format, std::forward<Args>(args)...));
}

// A line on standard error.
void complain(std::string_view text);

}  // namespace snowgun
