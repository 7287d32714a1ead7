#include "tools/gateway/protocols/resp_client.h"

#include <fnmatch.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "core/base/text.h"
#include "tools/gateway/protocols/resp.h"

namespace snowgun {
namespace {

// Some clients refuse a server that is older than the features they use.
constexpr std::string_view redis_version = "7.0.0";
constexpr std::size_t longest_label = 256;
// Many libraries read an integer into a double. Some add a digit's character code before they
// subtract that of "0", so they go wrong a little below 2^53.
constexpr std::uint64_t largest_in_a_double = (std::uint64_t{1} << 53) - '9' - 1;
// These read all 64 bits, and their callers expect an integer. go-redis, redis-rs and
// StackExchange.Redis make one from a string by themselves, so they need no place here.
constexpr std::array<std::string_view, 4> exact_libraries{"redis-py", "valkey-py", "jedis",
                                                          "lettuce"};
// These only tune a real Redis, so "OK" misleads nobody.
constexpr std::array<std::string_view, 5> tunings{"caching", "capa", "no-evict", "no-touch",
                                                  "tracking"};
// Those of Redis's settings that tools ask about, and that have a true value here.
constexpr std::array<std::pair<const char*, const char*>, 3> settings{
    {{"appendonly", "no"}, {"databases", "1"}, {"save", ""}}};

// A Redis with no password has one user, for whom any password will do. Libraries know these texts.
constexpr std::string_view only_user = "default";
constexpr std::string_view wrong_user =
    "WRONGPASS invalid username-password pair or user is disabled.";
constexpr std::string_view needless_password =
    "ERR AUTH <password> called without any password configured for the default user. Are you sure "
    "your configuration is correct?";

// A framework adds its own name in brackets after the library's.
bool is_exact(std::string_view library) {
  const std::string name = lower(library.substr(0, library.find('(')));
  return std::ranges::find(exact_libraries, name) != exact_libraries.end();
}

// It goes into the line of CLIENT INFO, where a space or a line's end would pose as another field.
std::string label_in(std::string_view word) {
  if (word.size() > longest_label ||
      !std::ranges::all_of(word, [](char each) { return each > ' ' && each <= '~'; }))
    throw Error("a name has up to {} characters of ASCII, and no spaces", longest_label);
  return std::string(word);
}

std::string address_text(const File& socket, decltype(getsockname) get) {
  union {
    SocketAddress ip;
    sockaddr_un path;
  } address{.path = {}};
  socklen_t size = sizeof address;
  if (get(socket.get(), &address.ip.any, &size) != 0) return "";
  if (address.ip.any.sa_family != AF_UNIX)
    return Endpoint{address.ip.address(), ntohs(address.ip.v4.sin_port)}.text();
  return get == getsockname ? printable(address.path.sun_path) + ":0"
                            : address_text(socket, getsockname);
}

}  // namespace

bool is_word(std::string_view word, std::string_view lower_case) noexcept {
  return std::ranges::equal(word, lower_case,
                            [](char given, char wanted) { return (given | ' ') == wanted; });
}

void expect_words(Words words, std::size_t least, std::size_t most, const char* usage) {
  if (words.size() < least || words.size() > most)
    throw Error("wrong number of arguments; write {}", usage);
}

void RespClient::add_id(std::uint64_t id) {
  const bool exact = integer_replies_ || library_is_exact_;
  // Redis's integers are signed.
  if (id > (exact ? std::uint64_t{INT64_MAX} : largest_in_a_double))
    return add_bulk(connection_.out, std::to_string(id));
  add_integer(connection_.out, id);
}

void RespClient::add_map(std::size_t pairs) {
  if (version_ == 2) return add_array(connection_.out, 2 * pairs);
  connection_.out += fmt::format("%{}\r\n", pairs);
}

void RespClient::add_null() { connection_.out += version_ == 2 ? "$-1\r\n" : "_\r\n"; }

void RespClient::add_report(std::string_view text) {
  if (version_ == 2) return add_bulk(connection_.out, text);
  constexpr std::string_view format = "txt:";
  connection_.out += fmt::format("={}\r\n{}{}\r\n", format.size() + text.size(), format, text);
}

// One that is refused changes nothing.
void RespClient::answer_hello(Words words) {
  std::string& out = connection_.out;
  if (words.size() > 1 && words[1] != "2" && words[1] != "3") {
    return add_error(out, to_unsigned(words[1].substr(words[1].starts_with('-') ? 1 : 0))
                              ? "NOPROTO unsupported protocol version"
                              : "ERR Protocol version is not an integer or out of range");
  }
  std::string name = name_;
  for (std::size_t at = 2; at < words.size();) {
    if (is_word(words[at], "auth") && at + 2 < words.size()) {
      if (words[at + 1] != only_user) return add_error(out, wrong_user);
      at += 3;
    } else if (is_word(words[at], "setname") && at + 1 < words.size()) {
      name = label_in(words[at + 1]);
      at += 2;
    } else {
      throw Error("Syntax error in HELLO option {}", quote(words[at]));
    }
  }
  name_ = std::move(name);
  if (words.size() > 1) version_ = words[1] == "2" ? 2 : 3;
  // In Redis's order, since a client of version 2 may read the fields by their places.
  add_map(7);
  for (const std::string_view text : std::initializer_list<std::string_view>{
           "server", "snowgun", "version", redis_version, "proto"}) {
    add_bulk(out, text);
  }
  add_integer(out, version_);
  add_bulk(out, "id");
  add_integer(out, connection_.id);
  for (const char* text : {"mode", "standalone", "role", "master", "modules"}) add_bulk(out, text);
  add_array(out, 0);
}

void RespClient::answer_auth(Words words) {
  expect_words(words, 2, 3, "AUTH [user] password");
  if (words.size() == 2) return add_error(connection_.out, needless_password);
  if (words[1] != only_user) return add_error(connection_.out, wrong_user);
  connection_.out += "+OK\r\n";
}

void RespClient::answer_config(Words words) {
  if (words.size() > 1 && !is_word(words[1], "get")) throw Error("the gateway has only CONFIG GET");
  expect_words(words, 3, SIZE_MAX, "CONFIG GET pattern...");
  std::vector<std::string_view> found;
  for (const auto& setting : settings) {
    const auto asked = std::ranges::find_if(words.subspan(2), [&](std::string_view pattern) {
      return fnmatch(std::string(pattern).c_str(), setting.first, FNM_CASEFOLD) == 0;
    });
    if (asked == words.end()) continue;
    // A whole name comes back as it was spelt, so that the caller can look it up.
    found.push_back(is_word(*asked, setting.first) ? *asked : setting.first);
    found.emplace_back(setting.second);
  }
  add_map(found.size() / 2);
  for (const std::string_view text : found) add_bulk(connection_.out, text);
}

// As a Redis that describes none of its commands, so clients use what they know themselves.
void RespClient::answer_command(Words words) {
  const std::string action = words.size() > 1 ? lower(words[1]) : "list";
  if (action == "list") return add_array(connection_.out, 0);
  if (action == "count") return add_integer(connection_.out, 0);
  if (action == "docs") return add_map(0);
  if (action != "info") throw Error("unknown subcommand {} of COMMAND", quote(words[1]));
  add_array(connection_.out, words.size() - 2);
  for (std::size_t i = 2; i < words.size(); ++i) add_null();
}

// With every field that a client's parser insists on. Those of features that we lack are 0.
std::string RespClient::info() const {
  const Connection& own = connection_;
  return fmt::format(
      "id={} addr={} laddr={} fd={} name={} age={} idle=0 flags=N db=0 sub=0 psub=0 ssub=0 "
      "multi=-1 qbuf=0 qbuf-free=0 argv-mem=0 multi-mem=0 obl=0 oll=0 omem={} tot-mem={} events=r "
      "cmd=client|info user=default redir=-1 resp={} lib-name={} lib-ver={}\n",
      own.id, address_text(own.socket, getpeername), address_text(own.socket, getsockname),
      own.socket.get(), name_, own.age() / 1s, own.out.size(), own.memory(), version_, library_,
      library_version_);
}

void RespClient::answer_client(Words words) {
  std::string& out = connection_.out;
  expect_words(words, 2, SIZE_MAX, "CLIENT ID|INFO|GETNAME|SETNAME|SETINFO");
  const std::string action = lower(words[1]);
  if (action == "id" || action == "info" || action == "getname")
    expect_words(words, 2, 2, "CLIENT ID|INFO|GETNAME");
  if (action == "id") return add_integer(out, connection_.id);
  if (action == "info") return add_report(info());
  if (action == "getname") return name_.empty() ? add_null() : add_bulk(out, name_);
  if (action == "setname") {
    expect_words(words, 3, 3, "CLIENT SETNAME name");
    name_ = label_in(words[2]);
  } else if (action == "setinfo") {
    expect_words(words, 4, 4, "CLIENT SETINFO LIB-NAME|LIB-VER text");
    if (is_word(words[2], "lib-ver")) library_version_ = label_in(words[3]);
    if (is_word(words[2], "lib-name")) {
      library_ = label_in(words[3]);
      library_is_exact_ = is_exact(library_);
    }
  } else if (std::ranges::find(tunings, action) == tunings.end()) {
    throw Error("unknown subcommand {} of CLIENT", quote(words[1]));
  }
  out += "+OK\r\n";
}

void RespClient::answer(Words words) {
  std::string& out = connection_.out;
  const std::string name = lower(words[0]);
  if (name == "ping" && words.size() == 1) {
    out += "+PONG\r\n";
  } else if (name == "ping" || name == "echo") {
    expect_words(words, 2, 2, "ECHO text");
    add_bulk(out, words[1]);
  } else if (name == "hello") {
    answer_hello(words);
  } else if (name == "info") {
    add_report(fmt::format("# Server\r\nredis_version:{}\r\nsnowgun_version:" SNOWGUN_VERSION
                           "\r\nloading:0\r\nrole:master\r\n",
                           redis_version));
  } else if (name == "command") {
    answer_command(words);
  } else if (name == "config") {
    answer_config(words);
  } else if (name == "auth") {
    answer_auth(words);
  } else if (name == "client") {
    answer_client(words);
  } else if (name == "select" && words.size() == 2 && words[1] == "0") {
    out += "+OK\r\n";
  } else if (name == "select") {
    throw Error("the gateway has only database 0");
  } else {
    throw Error("unknown command {}; the gateway has INCR, INCRBY, IDS, NEXTAFTER and PING",
                quote(words[0]));
  }
}

}  // namespace snowgun
