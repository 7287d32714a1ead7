#include "core/ledger/records.h"

#include <nlohmann/json.hpp>

#include "core/base/errors.h"
#include "core/base/text.h"

// Times are Unix nanoseconds in a string, which tools that read numbers as doubles leave intact.
template <>
struct nlohmann::adl_serializer<snowgun::UnixTime> {
  static void to_json(json& to, snowgun::UnixTime time) {
    to = std::to_string(time.time_since_epoch().count());
  }
  static void from_json(const json& from, snowgun::UnixTime& time) {
    const auto ns = snowgun::to_unsigned(from.get_ref<const std::string&>());
    if (!ns || *ns > INT64_MAX) throw std::out_of_range("a time is out of range");
    time = snowgun::UnixTime(snowgun::Nanos(*ns));
  }
};

namespace snowgun {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Meta, generation, rolled_back, noticed_by, floor, skipped)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CounterRecord, next, skipped)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tenure, host, name, commits, ceiling, clock, open)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkerRange, first, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Holding, range, ceiling, owner)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StreamRecord, identity, claims, floor, holdings, tenants,
                                   advances, adopted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostMemory, host, store, token, generation, commits, ceiling,
                                   lease_ms, counters)

namespace {

template <class Record>
void check_record(const Record& /*record*/) {}

void check_record(const StreamRecord& record) {
  constexpr std::uint32_t most_workers = 1U << 24;
  std::uint32_t next = 0;
  for (const Holding& holding : record.holdings) {
    const auto [first, count] = holding.range;
    if (first < next || first >= most_workers || count == 0 || count > most_workers) {
      throw std::out_of_range("its ranges overlap or are out of order");
    }
    next = first + count;
  }
  if (!record.identity.contains("kind")) throw std::out_of_range("it has no kind");
}

}  // namespace

template <class Record>
std::string encode(const Record& record) {
  nlohmann::json object = record;
  object["format"] = record_format;
  return object.dump();
}

template <class Record>
Record decode(std::string_view text, std::string_view where) {
  int format = 0;
  try {
    const auto object = nlohmann::json::parse(text);
    format = object.at("format").template get<int>();
    if (format == record_format) {
      auto record = object.template get<Record>();
      check_record(record);
      return record;
    }
  } catch (const std::exception& error) {
    throw Error("{} is damaged: {}", printable(where), printable(error.what()));
  }
  throw Error("{} has format {}, and this version reads format {}; upgrade Snowgun",
              printable(where), format, record_format);
}

template std::string encode(const Meta&);
template std::string encode(const Tenure&);
template std::string encode(const StreamRecord&);
template std::string encode(const HostMemory&);
template std::string encode(const CounterRecord&);
template CounterRecord decode(std::string_view, std::string_view);
template Meta decode(std::string_view, std::string_view);
template Tenure decode(std::string_view, std::string_view);
template StreamRecord decode(std::string_view, std::string_view);
template HostMemory decode(std::string_view, std::string_view);

}  // namespace snowgun
