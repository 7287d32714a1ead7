// `snowgun keygen` and `snowgun code decode`
#include <fcntl.h>

#include "control/config/config.h"
#include "core/ids/permutation.h"
#include "tools/cli/admin/commands.h"
#include "tools/cli/lists/columns.h"
#include "tools/cli/lists/id_list.h"
#include "tools/client/cpp/process/entropy.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

struct KeygenOptions {
  std::uint64_t number = 1;
  std::optional<std::string> out;
};

int run_keygen(const KeygenOptions& options) {
  Key key{static_cast<std::uint32_t>(options.number)};
  store(key.secret.data(), secure_random());
  if (!options.out) {
    print("{}\n", key.text());
    return 0;
  }
  // A key that is in use must never be replaced.
  const File file(open(options.out->c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) throw FileError("make", *options.out);
  write_synced(file, *options.out, key.text() + '\n');
  return 0;
}

struct DecodeOptions {
  std::string config;
  std::optional<std::string> stream;
  ListFlags list{.codes = Codes::stated};
  std::vector<std::string> codes;
};

int run_decode(const DecodeOptions& options) {
  const Config config = load_config({.file = options.config});
  std::vector<StreamSpec> streams =
      options.stream ? std::vector{config.stream(*options.stream)} : config.streams;
  std::erase_if(
      streams, [](const StreamSpec& each) { return !std::holds_alternative<CodeSpec>(each.kind); });
  if (streams.size() != 1)
    throw ConfigError("name one code stream of the configuration with --stream");
  const auto& spec = std::get<CodeSpec>(streams.front().kind);
  Permutation permutation(spec.key, spec.shape.space());
  IdList list(options.list, [&](std::string_view code) {
    print("{}\n", permutation.unscramble(spec.shape.parse(without_prefix(code))));
  });
  list.read_arguments(options.codes);
  return list.invalid == 0 ? 0 : 1;
}

}  // namespace

void add_keys(Command& program) {
  Command keygen = program.subcommand(
      "keygen", "Make a key, for short codes or for access",
      {"snowgun keygen --out links.key", "snowgun keygen --number 2 --out 2.key"});
  KeygenOptions& making = keygen.keep(run_keygen);
  keygen.number("--number N", making.number, "The key's number", 0, UINT32_MAX)
      .option("--out FILE", making.out,
              "Write a new file that only you can read (default: standard output)");

  const std::vector<std::string> examples{
      "snowgun code decode --config snowgun.toml --stream links 4fQz0Ab"};
  Command decode =
      program.subcommand("code", "Work with short codes", examples)
          .subcommand("decode", "Print the counter's value behind each code", examples);
  DecodeOptions& decoding = decode.keep(run_decode);
  decode
      .required("--config FILE", decoding.config, "A configuration that has the stream and its key")
      .option("--stream NAME", decoding.stream, "The stream, if there are several")
      .option("CODE", decoding.codes, "The codes (default: standard input)");
  decoding.list.add_to(decode);
}

}  // namespace snowgun
