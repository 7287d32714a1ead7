// Checks every grant against the promises. It shares no logic with the issuer: it takes ids apart
// by its own arithmetic, and remembers every run.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "core/ids/stream.h"
#include "core/protocol/wire.h"
#include "tests/simulation/parts/world.h"

namespace snowgun::simulation {

// A stream is the same under each of its names: "ids0", "ids0.1", "ids0.2".
inline std::string first_name(const std::string& name) { return name.substr(0, name.find('.')); }

class Checker {
 public:
  // With a safeguard broken, only a repeated id counts.
  explicit Checker(bool duplicates_only) : duplicates_only_(duplicates_only) {}

  // `steered` is the core's clock when its burst began, and `began` the world's.
  void on_grant(int host, std::size_t core, const StreamSpec& spec, const Request& request,
                const Grant& grant, UnixTime steered, Nanos began);
  // From `now`, some other system has every counter value, or every time in ns, up to `limit`.
  // The command took every clock to be past `passed`.
  void on_advanced(const std::string& stream, std::uint64_t limit, UnixTime passed, Nanos now);
  // Of a counter's own values.
  [[nodiscard]] Id highest_value(const std::string& stream) const;
  void on_restart(int host);
  // The operator has given up the order of this host's ids.
  void on_clock_accepted(int host);
  void require(bool holds, const char* promise) const;

  struct Issued {
    int host;
    std::string stream;
    Id id;
  };
  std::vector<Issued> snowflake_ids;  // the first and the last of each run

  std::uint64_t grants = 0;
  std::uint64_t digest = 0;  // of every grant, in order

 private:
  struct History {
    // By stream, core and tenant.
    std::map<std::tuple<std::string, std::size_t, std::uint64_t>, Id> last;
    std::map<std::string, UnixTime> latest;
    std::map<std::string, UnixTime> before_restart;
  };

  struct Advance {
    std::uint64_t limit;
    UnixTime passed;
    Nanos at;
  };

  void check_advance(const std::string& stream, std::uint64_t issued, UnixTime clock,
                     Nanos began) const;
  void remember(const std::string& space, const Grant& grant);
  void check_times(const std::string& stream, const Layout& layout, const Grant& grant, Id last,
                   UnixTime steered, History& history) const;

  bool duplicates_only_;
  // By space and remainder: each run's first id and its last.
  std::map<std::pair<std::string, Id>, std::map<Id, Id>> runs_;
  std::map<int, History> hosts_;
  std::map<std::string, Advance> advanced_;
};

}  // namespace snowgun::simulation
