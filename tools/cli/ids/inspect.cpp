// `snowgun inspect`
#include <nlohmann/json.hpp>

#include "control/os/system_clock.h"
#include "core/base/text.h"
#include "tools/cli/ids/commands.h"
#include "tools/cli/ids/format_flags.h"
#include "tools/cli/ids/id_fields.h"
#include "tools/cli/ids/id_reader.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

struct InspectOptions {
  InputFlags input;
  std::optional<std::string> prefix;
  bool json = false;
  std::vector<std::string> ids;
};

std::string as_line(const Fields& fields) {
  std::string line = fields.at("id");
  for (const auto& [name, value] : fields.items()) {
    if (name != "id" && !value.is_null())
      line +=
          fmt::format("  {}={}", name, value.is_string() ? value.get<std::string>() : value.dump());
  }
  return line;
}

int run_inspect(const InspectOptions& options) {
  const IdReader reader(options.input);
  as_usage([&] { check_prefix(options.prefix.value_or(""), Format::decimal); });
  IdList list(options.input.list, [&](std::string_view text) {
    std::vector<Reading> readings = reader.read(text);
    std::erase_if(readings, [&](const Reading& each) {
      return options.prefix && each.prefix != *options.prefix;
    });
    if (readings.empty())
      throw InvalidId(
          fmt::format("{} does not have the prefix {}", quote(text), quote(*options.prefix)));
    Fields fields = fields_of(text, readings.front(), reader.layout(), wall_now());
    if (readings.size() > 1) {
      fields["ambiguous"] = fmt::format("read as {}, but could be {}; say which with --as",
                                        name_of(readings[0].format), name_of(readings[1].format));
    }
    print("{}\n", options.json ? fields.dump() : as_line(fields));
  });
  list.read_arguments(options.ids, reader.format().has_value());
  return list.invalid == 0 ? 0 : 1;
}

}  // namespace

void add_inspect(Command& program) {
  Command command = program.subcommand(
      "inspect", "Take ids apart",
      {"snowgun inspect 209715200000151557", "snowgun inspect --layout discord --json < ids.txt",
       "snowgun inspect --column order_id < orders.csv"});
  InspectOptions& options = command.keep(run_inspect);
  options.input.add_to(command);
  command.flag("--json", options.json, "Print an object a line")
      .option("--expect-prefix P", options.prefix, "Refuse ids that lack this prefix")
      .option("ID", options.ids, "The ids (default: standard input)");
}

}  // namespace snowgun
