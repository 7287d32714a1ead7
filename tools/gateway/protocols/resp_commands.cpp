#include "tools/gateway/protocols/resp_commands.h"

#include "core/base/text.h"
#include "tools/gateway/protocols/resp.h"
#include "tools/gateway/protocols/resp_client.h"

namespace snowgun {
namespace {

constexpr std::size_t max_queued = 1 << 20;

std::uint32_t count_in(std::string_view word, std::uint32_t most) {
  const std::uint64_t count = to_unsigned(word).value_or(0);
  if (count < 1 || count > most) throw Error("the count must be a whole number from 1 to {}", most);
  return static_cast<std::uint32_t>(count);
}

class RespConversation : public Conversation {
 public:
  RespConversation(Connection& connection, bool integer_replies)
      : connection_(connection), client_(connection, integer_replies) {}

  bool answer_next(std::string_view& input) override {
    // One list serves every connection, since a request can have thousands of words.
    static std::vector<std::string_view> words;
    std::string_view& source = to_run_.empty() ? input : to_run_;
    const RespParse parse = parse_resp(source, words);
    if (parse.error != nullptr) {
      add_error(connection_.out, parse.error);
      connection_.hang_up();
    }
    if (parse.size == 0) return false;
    const std::string_view request = source.substr(0, parse.size);
    source.remove_prefix(parse.size);
    if (!words.empty()) answer(words, request);
    if (!queued_count_ && to_run_.empty() && !queued_.empty()) std::string().swap(queued_);
    return true;
  }

  [[nodiscard]] std::size_t bytes_held() const noexcept override {
    return queued_.capacity() + client_.bytes_held();
  }

 private:
  void answer(Words words, std::string_view request) {
    std::string& out = connection_.out;
    const std::string_view name = words[0];
    // A browser can be made to send an HTTP request here, whose body would then be run.
    if (is_word(name, "quit") || is_word(name, "post") || is_word(name, "host:")) {
      out += is_word(name, "quit") ? "+OK\r\n"
                                   : "-ERR this port speaks the Redis protocol, not HTTP\r\n";
      return connection_.hang_up();
    }
    // Clients wrap pipelines in MULTI and EXEC. They are run in order, but not atomically.
    if (is_word(name, "multi")) {
      out += queued_count_ ? "-ERR MULTI calls can not be nested\r\n" : "+OK\r\n";
      queued_count_ = queued_count_.value_or(0);
    } else if (!queued_count_) {
      run(words);
    } else if (const bool exec = is_word(name, "exec"); exec || is_word(name, "discard")) {
      out += exec ? fmt::format("*{}\r\n", *queued_count_) : "+OK\r\n";
      if (exec) to_run_ = queued_;
      queued_count_.reset();
    } else if (queued_.size() > max_queued) {
      add_error(out, fmt::format("ERR a transaction may have at most {} bytes", max_queued));
      connection_.hang_up();
    } else {
      queued_.append(request);
      ++*queued_count_;
      out += "+QUEUED\r\n";
    }
  }

  void run(Words words) {
    ++connection_.counts.requests;
    try {
      if (const bool by = is_word(words[0], "incrby"); by || is_word(words[0], "incr")) {
        expect_words(words, by ? 3 : 2, by ? 3 : 2, by ? "INCRBY stream count" : "INCR stream");
        increment(words[1], by ? count_in(words[2], UINT32_MAX) : 1);
      } else if (is_word(words[0], "ids")) {
        list_ids(words);
      } else if (is_word(words[0], "nextafter")) {
        next_after(words);
      } else {
        client_.answer(words);
      }
    } catch (const std::exception& error) {
      add_failure(error);
    }
  }

  void increment(std::string_view key, std::uint32_t count) {
    if (const auto id = count == 1 ? connection_.pool.try_next(key) : std::nullopt)
      return client_.add_id(*id);
    IdRequest request = IdRequest::for_key(key, count);
    request.whole = count > 1;
    request.as_integer = true;
    connection_.take(request, [this](const IdResult& result) {
      if (result.error) return add_failure(*result.error);
      const Run& run = result.runs.front();
      client_.add_id(run[run.count - 1]);
    });
  }

  void list_ids(Words words) {
    expect_words(words, 3, 5, "IDS stream count [format [prefix]]");
    IdRequest request = IdRequest::for_key(words[1], count_in(words[2], max_gateway_batch));
    if (words.size() > 3) request.format = format_named(words[3]);
    const std::string prefix(words.size() > 4 ? words[4] : "");
    check_prefix(prefix, request.format.value_or(Format::decimal));
    connection_.take(request, [this, format = request.format, prefix](const IdResult& result) {
      if (result.error) return add_failure(*result.error);
      try {
        const std::vector<std::string> ids = result.spell(format, prefix);
        add_array(connection_.out, ids.size());
        for (const std::string& id : ids) add_bulk(connection_.out, id);
      } catch (const InvalidId& error) {
        add_failure(error);
      }
    });
  }

  void next_after(Words words) {
    expect_words(words, 3, 3, "NEXTAFTER stream id");
    IdRequest request = IdRequest::for_key(words[1], 1);
    request.set_after(words[2]);
    connection_.take(request, [this](const IdResult& result) {
      if (result.error) return add_failure(*result.error);
      add_bulk(connection_.out, std::to_string(result.runs.front().first));
    });
  }

  void add_failure(const std::exception& error) {
    add_error(connection_.out, std::string("ERR ") + error.what());
  }

  Connection& connection_;
  RespClient client_;
  std::optional<std::size_t> queued_count_;  // between MULTI and EXEC
  std::string queued_;
  std::string_view to_run_;  // what is left of `queued_`, after EXEC
};

}  // namespace

Protocol resp_protocol(bool integer_replies) {
  const auto begin = [integer_replies](Connection& connection) {
    return std::make_unique<RespConversation>(connection, integer_replies);
  };
  return {begin, "-ERR max number of clients reached\r\n"};
}

}  // namespace snowgun
