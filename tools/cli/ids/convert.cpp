// `snowgun convert`
#include "core/ids/recognise.h"
#include "tools/cli/ids/commands.h"
#include "tools/cli/ids/format_flags.h"
#include "tools/cli/lists/id_list.h"
#include "tools/cli/lists/list_format.h"

namespace snowgun {
namespace {

struct ConvertOptions {
  FormatFlags format;
  std::optional<std::string> as;
  std::vector<std::string> ids;
};

int run_convert(const ConvertOptions& options) {
  const auto format = options.format.format();
  if (!format) throw ConfigError("--format is required; see --help");
  ListFormat list(input_format(options.as), [&](const IdValue& id) {
    write_id(to_string(id, *format, options.format.prefix.value_or("")), format);
  });
  const std::size_t invalid =
      read_id_arguments(options.ids, [&](std::string_view text) { list.read(text); });
  list.finish();
  return invalid + list.invalid == 0 ? 0 : 1;
}

}  // namespace

void add_convert(Command& program) {
  Command command = program.subcommand("convert", "Write ids in another spelling of the same width",
                                       {"snowgun convert --format uuid 01ARYZ6S41TSV4RRFFQ69G5FAV",
                                        "snowgun convert --format base62 < ids.txt"});
  ConvertOptions& options = command.keep(run_convert);
  options.format.add_to(command);
  command.option("--as F", options.as, as_help)
      .option("ID", options.ids, "The ids (default: standard input)");
}

}  // namespace snowgun
