#include "tools/gateway/protocols/resp_client.h"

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

// Every other reply is written alike in versions 2 and 3.
void RespClient::answer_hello(Words words) {
  std::string& out = connection_.out;
  if (words.size() > 1 && words[1] != "2" && words[1] != "3")
    return add_error(out, "NOPROTO unsupported protocol version");
  if (words.size() > 3 && is_word(words[words.size() - 2], "setname"))
    name_ = label_in(words.back());
  if (words.size() > 1) version_ = words[1].front();
  out += version_ == '3' ? "%7\r\n" : "*14\r\n";
  for (const std::string_view text :
       std::initializer_list<std::string_view>{"server", "snowgun", "version", redis_version,
                                               "mode", "standalone", "role", "master", "modules"}) {
    add_bulk(out, text);
  }
  out += fmt::format("*0\r\n$5\r\nproto\r\n:{}\r\n$2\r\nid\r\n:{}\r\n", version_, connection_.id);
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
  const std::string action = words.size() > 1 ? lower(words[1]) : "";
  if (action == "id") return add_integer(out, connection_.id);
  if (action == "getname") return add_bulk(out, name_);
  if (action == "info") return add_bulk(out, info());
  // "OK" would be a lie that these two could not live with. The rest only tune a real Redis.
  if (action == "reply" || action == "list") throw Error("the gateway has no CLIENT {}", action);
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
    add_bulk(out, fmt::format("# Server\r\nredis_version:{}\r\nsnowgun_version:" SNOWGUN_VERSION
                              "\r\nloading:0\r\nrole:master\r\n",
                              redis_version));
  } else if (name == "command") {
    add_array(out, 0);
  } else if (name == "config" && words.size() == 3 && is_word(words[1], "get")) {
    add_array(out, 2);
    add_bulk(out, words[2]);
    add_bulk(out, "");
  } else if (name == "client") {
    answer_client(words);
  } else if (name == "select" && words.size() == 2 && words[1] == "0") {
    out += "+OK\r\n";
  } else if (name == "select" || name == "auth") {
    throw Error("the gateway has only database 0, and no passwords");
  } else {
    throw Error("unknown command {}; the gateway has INCR, INCRBY, IDS and PING", quote(words[0]));
  }
}

}  // namespace snowgun
