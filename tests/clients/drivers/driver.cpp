// The C++ client, steered as tests/clients/driver.py describes.
#include <snowgun/client.h>

#include <future>
#include <iostream>
#include <iterator>
#include <map>
#include <mutex>
#include <sstream>
#include <thread>

namespace {

using namespace snowgun;
using std::chrono::milliseconds;

std::vector<std::string> list_in(const std::string& text) {
  std::vector<std::string> names;
  std::istringstream in(text);
  for (std::string name; std::getline(in, name, ',');) names.push_back(name);
  return names;
}

class Driver {
 public:
  explicit Driver(const std::vector<std::string>& arguments)
      : client_(open(arguments)), current_(client_.stream(options_.stream, options_.tenant)) {
    client_.on_event([this](const ClientEvent& event) {
      const std::lock_guard lock(mutex_);
      events_ += ' ' + std::string(name_of(event.kind)) + '=' + event.server;
    });
    client_.set_min_held(min_held_);
    current_ = client_.stream(options_.stream, options_.tenant);
  }

  void obey(const std::vector<std::string>& words, std::ostream& out) {
    const std::string& command = words.at(0);
    if (command == "stream") {
      current_ = client_.stream(words.at(1), words.at(2));
    } else if (command == "next") {
      next(std::stoi(words.at(1)), std::stoi(words.at(2)), std::stoi(words.at(3)), out);
    } else if (command == "warm") {
      current_.warm_up();
    } else if (command == "after") {
      out << ' ' << current_.next_after(std::stoull(words.at(1)));
    } else if (command == "paced") {
      paced(std::stoi(words.at(1)), std::stoi(words.at(2)), out);
    } else if (command == "streams") {
      for (int i = 0; i < std::stoi(words.at(1)); ++i)
        client_.stream(words.at(2) + std::to_string(i)).next();
    } else if (command == "tenants") {
      for (int i = 1; i <= std::stoi(words.at(1)); ++i) client_.stream(words.at(2), i).next();
    } else if (command == "oldest") {
      out << ' ' << oldest(std::stoi(words.at(1)));
    } else if (command == "take" || command == "block") {
      const auto count = static_cast<std::uint32_t>(std::stoul(words.at(1)));
      const Run run = command == "take" ? current_.take(count) : current_.take_block(count);
      out << ' ' << run.first << ' ' << run.count << ' ' << run.step;
    } else if (command == "text") {
      const auto format =
          words.at(1) == "-" ? std::nullopt : std::optional(format_named(words.at(1)));
      out << ' ' << current_.next_text(format, words.at(2) == "-" ? "" : words.at(2));
    } else if (command == "servers") {
      client_.set_servers(list_in(words.at(1)));
    } else if (command == "key") {
      client_.set_key_file(words.at(1));
    } else if (command == "statistics") {
      const ClientStatistics now = client_.statistics();
      out << ' ' << now.ids << ' ' << now.waits << ' ' << now.failures << ' ' << now.failovers;
      for (const ServerStatistics& each : now.servers)
        out << ' ' << each.server << '=' << std::boolalpha << each.healthy;
    } else {
      const std::lock_guard lock(mutex_);
      out << events_;
    }
  }

 private:
  Client open(const std::vector<std::string>& arguments) {
    RefillOptions refill{.background = true};
    for (const std::string& word : std::span(arguments).subspan(1)) {
      const std::string name = word.substr(0, word.find('='));
      const std::string value = word.substr(name.size() + 1);
      if (name == "stream") options_.stream = value;
      if (name == "tenant") options_.tenant = tenant_number(value);
      if (name == "key_file") options_.key_file = value;
      if (name == "deadline_ms") options_.deadline = milliseconds(std::stoi(value));
      if (name == "max_age_ms") options_.max_age = milliseconds(std::stoi(value));
      if (name == "cushion_ms") refill.cushion = milliseconds(std::stoi(value));
      if (name == "min_held") min_held_ = static_cast<std::uint32_t>(std::stoul(value));
      if (name == "prefetch") options_.prefetch = value == "1";
      if (name == "ordered") options_.ordered = value == "1";
    }
    return {list_in(arguments.at(0)), options_, refill};
  }

  std::int64_t oldest(int for_ms) {
    const auto wall = [] {
      return std::chrono::system_clock::now().time_since_epoch() / milliseconds(1);
    };
    std::int64_t age = 0;
    for (std::int64_t now = wall(), end = now + for_ms; now < end; now = wall())
      age = std::max(age, now - static_cast<std::int64_t>(current_.next() >> 22));
    return age;
  }

  void paced(int count, int per_second, std::ostream& out) {
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t i = 0; i < count; ++i) {
      std::this_thread::sleep_until(start + std::chrono::microseconds(i * 1'000'000 / per_second));
      const std::uint64_t id = current_.next();
      out << ' ' << id << '@' << (std::chrono::steady_clock::now() - start) / milliseconds(1);
    }
  }

  void next(int count, int threads, int gap_ms, std::ostream& out) {
    std::vector<std::future<std::string>> takers(threads);
    for (auto& taker : takers) {
      taker = std::async(std::launch::async, [&] {
        std::string ids;
        for (int i = 0; i < count; ++i) {
          if (i > 0) std::this_thread::sleep_for(milliseconds(gap_ms));
          ids += ' ' + std::to_string(current_.next());
        }
        return ids;
      });
    }
    for (auto& taker : takers) out << taker.get();
  }

  std::mutex mutex_;
  std::string events_;
  ClientOptions options_;
  std::uint32_t min_held_ = 0;
  Client client_;
  Client current_;
};

template <class Work>
void answer(Work&& work) noexcept {
  constexpr std::array causes{"none",      "unavailable", "unknown_stream", "too_many",
                              "exhausted", "bad_request", "forbidden"};
  try {
    std::ostringstream out;
    work(out);
    std::cout << "ok" << out.str() << std::endl;
  } catch (const ClientError& error) {
    std::cout << "error " << causes[static_cast<int>(error.cause())] << ' ' << error.what()
              << std::endl;
  } catch (const std::exception& error) {
    std::cout << "error misuse " << error.what() << std::endl;
  }
}

}  // namespace

int main(int argc, char** argv) {
  std::optional<Driver> driver;
  answer([&](std::ostream&) { driver.emplace(std::vector<std::string>(argv + 1, argv + argc)); });
  for (std::string line; driver && std::getline(std::cin, line);) {
    std::istringstream in(line);
    answer([&](std::ostream& out) {
      driver->obey({std::istream_iterator<std::string>(in), {}}, out);
    });
  }
}
