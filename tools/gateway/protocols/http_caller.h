// What a request's method and headers say will become of the ids in its answer.
//
// A GET may be merged with an equal one, or sent ahead of need, and a bare number may be read as
// JSON and rounded. So both are only for clients that are known to do none of that.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

namespace snowgun {

struct HttpCaller {
  // Gives a header's value, or an empty one.
  using Headers = std::function<std::string_view(const char*)>;
  struct Refusal {
    unsigned status;
    std::string_view reason;
  };

  static HttpCaller of(std::string_view method, const Headers& header);

  [[nodiscard]] bool gets_json() const noexcept { return asks_for_json || !reads_text; }

  bool asks_for_json = false;
  bool reads_text = false;
  std::optional<Refusal> refusal;  // if it may take no ids
};

}  // namespace snowgun
