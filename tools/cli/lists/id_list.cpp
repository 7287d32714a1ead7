#include "tools/cli/lists/id_list.h"

#include <fcntl.h>

#include <array>

#include "control/os/files.h"
#include "tools/cli/lists/cells.h"
#include "tools/cli/lists/json_reader.h"
#include "tools/cli/lists/table_reader.h"

namespace snowgun {
namespace {

void refuse_packed_files(TextInput& input) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> signatures{{
      {"PK\x03\x04", "a workbook or a zip file; save the sheet as CSV, or unpack it"},
      {"\xD0\xCF\x11\xE0", "an Excel workbook; save the sheet as CSV"},
      {"\x1F\x8B", "compressed; pass it through zcat"},
  }};
  for (const auto& [signature, what] : signatures) {
    if (input.has_at(0, signature)) throw Error("{} is {}", input.name(), what);
  }
}

}  // namespace

std::size_t read_id_files(const std::vector<std::string>& files, const ColumnChoice& column,
                          const OnId& on_id) {
  std::size_t invalid = 0;
  for (const std::string& name : files.empty() ? std::vector<std::string>{"-"} : files) {
    const File file(name == "-" ? dup(STDIN_FILENO) : open(name.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw FileError("read", name);
    TextInput input(name == "-" ? "standard input" : name, file.get());
    refuse_packed_files(input);
    IdSink sink(input.name(), on_id, invalid);
    (starts_as_json(input) ? read_json : read_table)(input, column, sink);
    sink.finish();
  }
  return invalid;
}

std::size_t read_id_arguments(const std::vector<std::string>& arguments, const ColumnChoice& column,
                              const OnId& on_id, bool exact) {
  if (arguments.empty() || arguments == std::vector<std::string>{"-"})
    return read_id_files({}, column, on_id);
  if (column.is_stated())
    throw ConfigError("--column is for a table on standard input; give the file with < FILE");
  std::size_t invalid = 0;
  RoundingWatch rounding;
  for (const std::string& argument : arguments) {
    try {
      on_id(exact ? argument : bare_id(argument));
      rounding.see(bare_id(argument));
    } catch (const InvalidId& error) {
      ++invalid;
      const bool is_file = access(argument.c_str(), F_OK) == 0;
      complain(fmt::format("{}{}", error.what(), is_file ? "; give a file with < FILE" : ""));
    }
  }
  if (const std::string warning = rounding.warning(); !warning.empty())
    complain("warning: " + warning);
  return invalid;
}

}  // namespace snowgun
