#include "tools/gateway/resp_commands.h"

#include "core/base/text.h"
#include "core/ids/spelling.h"
#include "tools/gateway/limits.h"
#include "tools/gateway/resp.h"

namespace snowgun {
namespace {

// Some clients refuse a server that is older than the features they use.
constexpr std::string_view redis_version = "7.0.0";

void expect_words(Words words, std::size_t least, std::size_t most, const char* usage) {
  if (words.size() < least || words.size() > most)
    throw Error("wrong number of arguments; write {}", usage);
}

std::uint32_t count_in(std::string_view word, std::uint32_t most) {
  const std::uint64_t count = to_unsigned(word).value_or(0);
  if (count < 1 || count > most) throw Error("the count must be a whole number from 1 to {}", most);
  return static_cast<std::uint32_t>(count);
}

// No stream's name has a slash, so "invoices/42" is a tenant's counter.
IdRequest request_for(std::string_view key, std::uint32_t count) {
  const std::size_t slash = key.find('/');
  const auto tenant = slash == std::string_view::npos ? 0 : to_unsigned(key.substr(slash + 1));
  if (!tenant) throw Error("write a tenant's counter as STREAM/NUMBER");
  return {std::string(key.substr(0, slash)), *tenant, count};
}

RespIdRequest read_ids_command(Words words) {
  expect_words(words, 3, 5, "IDS stream count [format [prefix]]");
  RespIdRequest ids{request_for(words[1], count_in(words[2], max_gateway_batch))};
  if (words.size() > 3) ids.request.format = format_named(words[3]);
  if (words.size() > 4) ids.prefix = words[4];
  check_prefix(ids.prefix, ids.request.format.value_or(Format::decimal));
  return ids;
}

// Every other reply is written alike in versions 2 and 3.
void add_hello(Words words, std::string& out) {
  const std::string_view version = words.size() > 1 ? words[1] : "2";
  if (version != "2" && version != "3")
    return add_error(out, "NOPROTO unsupported protocol version");
  out += version == "3" ? "%7\r\n" : "*14\r\n";
  for (const std::string_view text :
       std::initializer_list<std::string_view>{"server", "snowgun", "version", redis_version,
                                               "mode", "standalone", "role", "master", "modules"}) {
    add_bulk(out, text);
  }
  out += fmt::format("*0\r\n$5\r\nproto\r\n:{}\r\n$2\r\nid\r\n:1\r\n", version);
}

// What stock clients send on connecting.
void answer_greeting(Words words, std::string& out) {
  const std::string name = lower(words[0]);
  if (name == "ping" && words.size() == 1) {
    out += "+PONG\r\n";
  } else if (name == "ping" || name == "echo") {
    expect_words(words, 2, 2, "ECHO text");
    add_bulk(out, words[1]);
  } else if (name == "hello") {
    add_hello(words, out);
  } else if (name == "info") {
    add_bulk(out, fmt::format("# Server\r\nredis_version:{}\r\nsnowgun_version:" SNOWGUN_VERSION
                              "\r\nloading:0\r\nrole:master\r\n",
                              redis_version));
  } else if (name == "command") {
    add_array(out, 0);
  } else if (name == "config" && words.size() == 3 && is_word(words[1], "get")) {
    add_array(out, 2);
    add_bulk(out, words[2]);
    add_bulk(out, "");
  } else if (name == "client" && words.size() == 2 &&
             (is_word(words[1], "id") || is_word(words[1], "getname"))) {
    out += is_word(words[1], "id") ? ":1\r\n" : "$0\r\n\r\n";
  } else if (name == "client" || (name == "select" && words.size() == 2 && words[1] == "0")) {
    out += "+OK\r\n";
  } else if (name == "select" || name == "auth") {
    throw Error("the gateway has only database 0, and no passwords");
  } else {
    throw Error("unknown command {}; the gateway has INCR, INCRBY, IDS and PING", quote(words[0]));
  }
}

}  // namespace

bool is_word(std::string_view word, std::string_view lower_case) noexcept {
  return std::ranges::equal(word, lower_case,
                            [](char given, char wanted) { return (given | ' ') == wanted; });
}

std::optional<RespIdRequest> answer_command(Words words, ClientPool& pool, std::string& out) {
  try {
    const bool by = is_word(words[0], "incrby");
    if (by || is_word(words[0], "incr")) {
      expect_words(words, by ? 3 : 2, by ? 3 : 2, by ? "INCRBY stream count" : "INCR stream");
      const std::uint32_t count = by ? count_in(words[2], UINT32_MAX) : 1;
      if (const auto id = count == 1 ? pool.try_next(words[1]) : std::nullopt) {
        add_integer(out, *id);
        return std::nullopt;
      }
      RespIdRequest block{request_for(words[1], count)};
      block.request.whole = count > 1;
      block.request.as_integer = true;
      return block;
    }
    if (is_word(words[0], "ids")) return read_ids_command(words);
    answer_greeting(words, out);
  } catch (const std::exception& error) {
    add_error(out, std::string("ERR ") + error.what());
  }
  return std::nullopt;
}

void RespIdRequest::add_reply(std::string& out, const IdResult& result) const {
  if (result.error) return add_error(out, std::string("ERR ") + result.error->what());
  if (request.as_integer) {
    const Run& run = result.runs.front();
    return add_integer(out, run[run.count - 1]);
  }
  try {
    const std::vector<std::string> ids = result.spell(request.format, prefix);
    add_array(out, ids.size());
    for (const std::string& id : ids) add_bulk(out, id);
  } catch (const InvalidId& error) {
    add_error(out, std::string("ERR ") + error.what());
  }
}

}  // namespace snowgun
