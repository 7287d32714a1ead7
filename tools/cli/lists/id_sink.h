// Hands the ids of one source to a command, and reports the invalid ones with their place.
#pragma once

#include <snowgun/id.h>

#include <functional>
#include <string>

#include "tools/cli/lists/rounding.h"
#include "tools/cli/lists/text_input.h"
#include "tools/common/output.h"

namespace snowgun {

// Throws InvalidId for an id that it cannot use.
using OnId = std::function<void(std::string_view id)>;

class IdSink {
 public:
  // `invalid` counts on from one source to the next.
  IdSink(const std::string& source, const OnId& on_id, std::size_t& invalid)
      : source_(source), on_id_(on_id), invalid_(invalid) {}

  void take(std::size_t line, std::string_view id) {
    if (id.size() > max_id_bytes) {
      return reject(line, fmt::format("the id is longer than {} bytes; put one id on each line",
                                      max_id_bytes));
    }
    try {
      on_id_(id);
      rounding_.see(id);
    } catch (const InvalidId& error) {
      reject(line, error.what());
    }
  }

  void reject(std::size_t line, std::string_view why) {
    if (++invalid_ <= max_complaints) complain(fmt::format("{}:{}: {}", source_, line, why));
    if (invalid_ == max_complaints + 1) complain("further invalid ids are only counted");
  }

  void finish() const {
    if (const std::string warning = rounding_.warning(); !warning.empty()) {
      flush_output();
      complain(fmt::format("warning: {}: {}", source_, warning));
    }
  }

 private:
  static constexpr std::size_t max_complaints = 100;

  const std::string& source_;
  const OnId& on_id_;
  std::size_t& invalid_;
  RoundingWatch rounding_;
};

}  // namespace snowgun
