// The flags with which `inspect`, `convert` and `verify` are told how ids are written, and reading
// one id as they say.
#pragma once

#include "core/ids/recognise.h"
#include "tools/cli/ids/byte_order.h"
#include "tools/cli/ids/layout_flags.h"
#include "tools/cli/lists/id_list.h"

namespace snowgun {

struct InputFlags {
  std::optional<std::string> as;
  std::optional<std::string> byte_order;
  ListFlags list;
  LayoutFlags layout;

  void add_to(Command& command, std::string_view more_formats = "");
};

// Zeroes in front are how `get` writes hex and base62, and seldom how anyone writes a number.
inline bool is_padded(std::string_view text) {
  const std::string_view body = text.substr(text.rfind('_') + 1);
  return body.size() > 1 && body.front() == '0';
}

class IdReader {
 public:
  // Throws ConfigError for a flag's value.
  explicit IdReader(const InputFlags& flags);

  // Every way to read the text, the likeliest first. Throws InvalidId if there is none.
  [[nodiscard]] std::vector<Reading> read(std::string_view text) const;

  [[nodiscard]] std::optional<Format> format() const noexcept { return format_; }
  // If it is stated.
  [[nodiscard]] const std::optional<NamedLayout>& layout() const noexcept { return layout_; }
  [[nodiscard]] ByteOrder byte_order() const noexcept { return byte_order_; }

 private:
  void check_negative(std::string_view text, Id id) const;

  std::optional<Format> format_;
  ByteOrder byte_order_;
  std::optional<NamedLayout> layout_;
};

}  // namespace snowgun
