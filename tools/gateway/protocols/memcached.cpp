#include "tools/gateway/protocols/memcached.h"

#include <unistd.h>

#include "core/base/text.h"

namespace snowgun {
namespace {

// Some clients refuse a version that is not three numbers, or that starts with 0.
constexpr std::string_view memcached_version = "1.6.0";
constexpr std::size_t longest_key = 250;
constexpr char binary_magic = '\x80';

class MemcachedConversation : public Conversation {
 public:
  explicit MemcachedConversation(Connection& connection) : connection_(connection) {}

  bool answer_next(std::string_view& input) override {
    if (get_) {
      go_on_with(*get_);
      return true;
    }
    if (input.starts_with(binary_magic))
      return end_with("use the text protocol, not the binary one");
    const std::size_t end = input.substr(0, max_request_size).find('\n');
    if (end == std::string_view::npos) {
      return input.size() >= max_request_size &&
             end_with(fmt::format("a request may have at most {} bytes", max_request_size));
    }
    const std::string_view line = input.substr(0, end);
    input.remove_prefix(end + 1);
    answer(line.substr(0, line.find_last_not_of('\r') + 1));
    return true;
  }

  [[nodiscard]] std::size_t bytes_held() const noexcept override {
    return get_ ? get_->keys.capacity() + get_->values.capacity() : 0;
  }

 private:
  // Its values are sent together, so that a client gets either all of them or one error.
  struct Get {
    std::string keys;
    bool with_cas = false;
    std::string values;
    std::optional<std::string> failure;
  };

  // A key is any bytes but a space.
  static std::string_view cut_word(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(word.size());
    return word;
  }

  bool end_with(std::string_view why) {
    connection_.out += fmt::format("CLIENT_ERROR {}\r\n", why);
    connection_.hang_up();
    return false;
  }

  void answer(std::string_view line) {
    std::string& out = connection_.out;
    const std::string_view name = cut_word(line);
    ++connection_.counts.requests;
    if ((name == "get" || name == "gets") &&
        line.find_first_not_of(' ') != std::string_view::npos) {
      get_ = Get{std::string(line), name == "gets"};
    } else if (name == "version") {
      out += fmt::format("VERSION {}\r\n", memcached_version);
    } else if (name == "stats") {
      out += fmt::format(
          "STAT pid {}\r\nSTAT version {}\r\nSTAT curr_connections {}\r\nSTAT cmd_get "
          "{}\r\nEND\r\n",
          getpid(), memcached_version, connection_.counts.connections, connection_.counts.requests);
    } else if (name == "quit") {
      connection_.hang_up();
    } else {
      // Data may follow, or no reply may be expected. Either way the two sides would lose step.
      end_with(fmt::format("cannot do {}; the gateway has only: get STREAM", quote(name)));
    }
  }

  void go_on_with(Get& get) {
    std::string_view rest = get.keys;
    const std::string key(cut_word(rest));
    get.keys.erase(0, get.keys.size() - rest.size());
    if (key.empty() || get.failure) {
      connection_.out += get.failure.value_or(get.values + "END\r\n");
      get_.reset();
      return;
    }
    const auto fail = [&get](bool own_fault, const char* why) {
      get.failure = fmt::format("{}_ERROR {}\r\n", own_fault ? "CLIENT" : "SERVER", printable(why));
    };
    try {
      if (key.size() > longest_key) throw Error("a key may have at most {} bytes", longest_key);
      connection_.take(IdRequest::for_key(key, 1), [&get, key, fail](const IdResult& result) {
        if (const auto& error = result.error) {
          const Cause cause = error->cause();
          return fail(cause == Cause::unknown_stream || cause == Cause::bad_request, error->what());
        }
        const std::string id = result.spell({}, {}).front();
        get.values +=
            fmt::format("VALUE {} 0 {}{}\r\n{}\r\n", key, id.size(), get.with_cas ? " 0" : "", id);
      });
    } catch (const std::exception& error) {
      fail(true, error.what());
    }
  }

  Connection& connection_;
  std::optional<Get> get_;
};

}  // namespace

const Protocol memcached_protocol{[](Connection& connection) -> std::unique_ptr<Conversation> {
                                    return std::make_unique<MemcachedConversation>(connection);
                                  },
                                  "SERVER_ERROR too many open connections\r\n"};

}  // namespace snowgun
