// `snowgun inspect`
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/id_list.h"
#include "tools/cli/layout_flags.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

using Fields = nlohmann::ordered_json;

struct InspectOptions {
  LayoutFlags layout;
  bool json = false;
  std::vector<std::string> ids;
};

Fields snowflake_fields(Id id, const Layout& layout) {
  if (!layout.holds(id)) {
    throw InvalidId(fmt::format("{} does not fit the layout ({}); name another with --layout", id,
                                layout.shape()));
  }
  const IdFields fields = layout.decompose(id);
  const UnixTime time = layout.start_of(fields.tick);
  return {{"id", std::to_string(id)}, {"kind", "snowflake"},     {"time", format_time(time)},
          {"unix_ms", unix_ms(time)}, {"worker", fields.worker}, {"sequence", fields.sequence}};
}

std::string as_line(const Fields& fields) {
  std::string line = fields.at("id");
  for (const auto& [name, value] : fields.items()) {
    if (name != "id")
      line +=
          fmt::format("  {}={}", name, value.is_string() ? value.get<std::string>() : value.dump());
  }
  return line;
}

int run_inspect(const InspectOptions& options) {
  const Layout layout = options.layout.layout();
  const std::size_t invalid = read_id_arguments(options.ids, [&](std::string_view text) {
    const Fields fields = snowflake_fields(parse_id64(text), layout);
    print("{}\n", options.json ? fields.dump() : as_line(fields));
  });
  return invalid == 0 ? 0 : 1;
}

}  // namespace

void add_inspect(Command& program) {
  Command command = program.subcommand(
      "inspect", "Take ids apart",
      {"snowgun inspect 209715200000151557", "snowgun inspect --layout discord --json < ids.txt"});
  InspectOptions& options = command.keep(run_inspect);
  options.layout.add_to(command);
  command.flag("--json", options.json, "Print an object a line")
      .option("ID", options.ids, "The ids (default: standard input)");
}

}  // namespace snowgun
