// Reads ids as people have them: one a line, in CSV, in a database's table or in JSON.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/lists/rounding.h"
#include "tools/common/command_line.h"

namespace snowgun {

// Whether the list has short codes, which may look like words, or like other ids by chance.
enum class Codes : std::uint8_t { none, possible, stated };

struct ListFlags {
  std::optional<std::string> column;
  std::optional<std::string> skip_lines;
  Codes codes = Codes::none;

  void add_to(Command& command);
};

// Hands the ids of one source to a command. An invalid one is reported with its place, and the rest
// are still read. What cannot be read any further throws Error, and what is ambiguous ConfigError.
class IdList {
 public:
  // Throws InvalidId for an id that it cannot use.
  using OnId = std::function<void(std::string_view id)>;

  IdList(ListFlags stated, OnId on_id);

  // "-" is standard input.
  void read_file(const std::string& path);
  // With none, standard input. With `exact`, spaces and quotes are not taken off an argument.
  void read_arguments(const std::vector<std::string>& arguments, bool exact = false);

  // For the readers of tables and JSON.
  void take(std::size_t line, std::string_view id);
  void reject(std::size_t line, std::string_view why);

  const ListFlags flags;
  std::string source;
  bool seems_to_have_codes = false;  // from its first rows
  std::size_t valid = 0;
  std::size_t invalid = 0;
  std::size_t absent = 0;  // empty, or null
  RoundingWatch rounding;

 private:
  OnId on_id_;
};

class TextInput;

void read_table(TextInput& input, IdList& list);
// False, with nothing read, unless an object or an array comes first.
bool read_json(TextInput& input, IdList& list);

}  // namespace snowgun
