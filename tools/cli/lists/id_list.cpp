#include "tools/cli/lists/id_list.h"

#include <snowgun/id.h>

#include "tools/cli/lists/columns.h"
#include "tools/cli/lists/text_input.h"
#include "tools/common/output.h"

namespace snowgun {

constexpr std::size_t max_id_bytes = 1024;
constexpr std::size_t max_complaints = 100;

void ListFlags::add_to(Command& command) {
  command
      .option("--column NAME_OR_NUMBER", column,
              "The column of a table or CSV, or the key of JSON, that has the ids")
      .option("--skip-lines N", skip_lines,
              "The first N lines of a list or table are its title and heading, and the rest data");
}

IdList::IdList(ListFlags stated, OnId on_id) : flags(std::move(stated)), on_id_(std::move(on_id)) {
  if (flags.column && (trim(*flags.column).empty() || flags.column == "0"))
    throw ConfigError("--column: give a column's name, or its number from 1");
  if (flags.skip_lines && !to_unsigned(*flags.skip_lines))
    throw ConfigError("--skip-lines: give a number of lines, or 0 if there is no heading");
}

void IdList::read_file(const std::string& path) {
  TextInput input(path);
  source = input.name;
  if (!read_json(input, *this)) read_table(input, *this);
  flush_output();
  if (absent > 0) complain(fmt::format("{}: {} rows have an empty or null id", source, absent));
  if (const std::string warning = rounding.warning(); !warning.empty())
    complain(fmt::format("warning: {}: {}", source, warning));
}

void IdList::read_arguments(const std::vector<std::string>& arguments, bool exact) {
  if (arguments.empty() || arguments == std::vector<std::string>{"-"}) return read_file("-");
  if (flags.column || flags.skip_lines)
    throw ConfigError(
        "--column and --skip-lines are for standard input; give the file with < FILE");
  for (const std::string& argument : arguments) {
    try {
      on_id_(exact ? argument : bare_id(argument));
      rounding.see(bare_id(argument));
    } catch (const InvalidId& error) {
      ++invalid;
      const bool is_file = access(argument.c_str(), F_OK) == 0;
      complain(fmt::format("{}{}", error.what(), is_file ? "; give a file with < FILE" : ""));
    }
  }
  if (const std::string warning = rounding.warning(); !warning.empty())
    complain("warning: " + warning);
}

void IdList::take(std::size_t line, std::string_view id) {
  if (id.empty()) {
    ++absent;
    return;
  }
  try {
    if (id.size() > max_id_bytes)
      throw InvalidId("the id is longer than 1024 bytes; put one id on each line");
    on_id_(id);
    rounding.see(id);
    ++valid;
  } catch (const InvalidId& error) {
    reject(line, error.what());
  }
}

void IdList::reject(std::size_t line, std::string_view why) {
  if (++invalid <= max_complaints) complain(fmt::format("{}:{}: {}", source, line, why));
  if (invalid == max_complaints + 1) complain("further invalid ids are only counted");
}

}  // namespace snowgun
