// `snowgun convert`
#include "tools/cli/ids/commands.h"
#include "tools/cli/ids/format_flags.h"
#include "tools/cli/ids/list_format.h"

namespace snowgun {
namespace {

struct ConvertOptions {
  FormatFlags format;
  InputFlags input;
  std::vector<std::string> ids;
};

int run_convert(const ConvertOptions& options) {
  const auto format = options.format.format();
  if (!format) throw ConfigError("--format is required; see --help");
  const IdReader reader(options.input);
  const ByteOrder order = spells_bytes(*format) ? reader.byte_order() : ByteOrder::rfc;
  ListFormat values(reader, [&](const IdValue& id) {
    write_id(to_string(to_stored_order(id, order), *format, options.format.prefix.value_or("")),
             format);
  });
  IdList list(options.input.list, [&](std::string_view text) { values.read(text); });
  list.read_arguments(options.ids);
  values.finish();
  return list.invalid + values.invalid == 0 ? 0 : 1;
}

}  // namespace

void add_convert(Command& program) {
  Command command = program.subcommand(
      "convert", "Write ids in another spelling of the same width",
      {"snowgun convert --format uuid 01ARYZ6S41TSV4RRFFQ69G5FAV",
       "snowgun convert --format base62 --column id < orders.csv",
       "snowgun convert --format uuid --byte-order dotnet 4iJ/AbB5w3yYxNwMDAc5jw=="});
  ConvertOptions& options = command.keep(run_convert);
  options.format.add_to(command);
  options.input.add_to(command);
  command.option("ID", options.ids, "The ids (default: standard input)");
}

}  // namespace snowgun
