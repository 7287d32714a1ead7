// Turns a record into JSON and back, from one list of its fields. Fields that a later release has
// added are kept as they are. Only the files that define records include this.
#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "core/base/errors.h"
#include "core/base/json_depth.h"
#include "core/base/text.h"
#include "core/records/cluster_id.h"
#include "core/records/records.h"

// Times are nanoseconds in a string, which tools that read numbers as doubles leave intact.
template <class Clock>
struct nlohmann::adl_serializer<std::chrono::time_point<Clock, snowgun::Nanos>> {
  using Time = std::chrono::time_point<Clock, snowgun::Nanos>;

  static void to_json(json& to, Time time) { to = std::to_string(time.time_since_epoch().count()); }
  static void from_json(const json& from, Time& time) {
    const auto ns = snowgun::to_unsigned(from.get_ref<const std::string&>());
    if (!ns || *ns > INT64_MAX) throw std::out_of_range("a time is out of range");
    time = Time(snowgun::Nanos(*ns));
  }
};

template <>
struct nlohmann::adl_serializer<snowgun::ClusterId> {
  static void to_json(json& to, snowgun::ClusterId id) { to = snowgun::format_cluster_id(id); }
  static void from_json(const json& from, snowgun::ClusterId& id) {
    id = snowgun::parse_cluster_id(from.get_ref<const std::string&>());
  }
};

namespace snowgun {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkerRange, first, count)

// A record lists its fields in `void fields(Record&, auto& visit)`. Every stored record has each
// `visit.always`. A `visit.if_set` is left out while it has its default value.
class FieldWriter {
 public:
  explicit FieldWriter(nlohmann::json& object) : object_(object) {}

  template <class Field>
  void always(const char* name, const Field& field) {
    object_[name] = field;
  }
  template <class Field>
  void if_set(const char* name, const Field& field) {
    if (field != Field{}) always(name, field);
  }

 private:
  nlohmann::json& object_;
};

class FieldReader {
 public:
  explicit FieldReader(const nlohmann::json& object) : object_(object) {}

  template <class Field>
  void always(const char* name, Field& field) {
    object_.at(name).get_to(field);
    known_.emplace_back(name);
  }
  template <class Field>
  void if_set(const char* name, Field& field) {
    if (object_.contains(name)) always(name, field);
  }

  [[nodiscard]] UnknownFields rest() const {
    nlohmann::json unknown;
    for (auto field = object_.begin(); field != object_.end(); ++field) {
      if (field.key() != "format" && std::ranges::find(known_, field.key()) == known_.end())
        unknown[field.key()] = *field;
    }
    return unknown.is_null() ? "" : unknown.dump();
  }

 private:
  const nlohmann::json& object_;
  std::vector<std::string_view> known_;
};

template <class Record>
concept Growable = std::same_as<decltype(Record::unknown), UnknownFields>;

template <Growable Record>
void to_json(nlohmann::json& object, Record record) {
  if (!record.unknown.empty()) object = nlohmann::json::parse(record.unknown);
  FieldWriter writer(object);
  fields(record, writer);
}

template <Growable Record>
void from_json(const nlohmann::json& object, Record& record) {
  FieldReader reader(object);
  fields(record, reader);
  record.unknown = reader.rest();
}

template <class Record>
std::string encode_fields(const Record& record) {
  nlohmann::json object = record;
  object["format"] = record_format;
  return object.dump();
}

// `finish` may check and amend the record; what it throws counts as damage.
template <class Record, class Finish>
Record decode_fields(std::string_view text, std::string_view where, Finish finish) {
  int format = 0;
  try {
    if (!is_shallow_json(text)) throw Error("it is nested more than {} deep", max_json_depth);
    const auto object = nlohmann::json::parse(text);
    format = object.at("format").template get<int>();
    if (format == record_format) {
      auto record = object.template get<Record>();
      finish(record);
      return record;
    }
  } catch (const std::exception& error) {
    throw Error("{} is damaged: {}", printable(where), printable(error.what()));
  }
  throw Error("{} has format {}, and this version reads format {}; upgrade Snowgun",
              printable(where), format, record_format);
}

}  // namespace snowgun
