#include "control/store/etcd_store.h"

#include <openssl/evp.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "control/os/system_clock.h"
#include "core/base/errors.h"
#include "core/base/json_depth.h"
#include "core/base/text.h"
#include "core/store/ledger.h"

namespace snowgun {
namespace {

using Json = nlohmann::json;

class EtcdError : public Error {
 public:
  EtcdError(const std::string& message, bool was_sent) : Error("{}", message), sent(was_sent) {}
  [[nodiscard]] bool says(std::string_view words) const {
    return std::string_view(what()).find(words) != std::string_view::npos;
  }
  bool sent;
};

// OpenSSL's, since libsodium's takes constant time, and several times as long.
std::string to_base64(const std::string& bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string from_base64(const std::string& text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  // It counts the padding as bytes.
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  if (size < padding) throw EtcdError("the answer holds bad base64", true);
  bytes.resize(size - padding);
  return bytes;
}

// etcd writes 64-bit numbers as strings, and leaves out those that are zero.
std::uint64_t number_in(const Json& object, const char* field) {
  return to_unsigned(object.value(field, "0")).value_or(0);
}

std::string text_of(LeaseId lease) { return std::to_string(static_cast<std::int64_t>(lease)); }

// The message is at the top, or in a streaming call, under "error". Either may be plain text.
std::string message_in(const Json& answer, const std::string& body) {
  if (!answer.is_object()) return std::string(trim(body).substr(0, 200));
  const Json& error = answer.contains("error") ? answer["error"] : answer;
  return error.is_string() ? error.get<std::string>() : error.value("message", "an unknown error");
}

Json compare_for(const std::string& key, const std::optional<std::string>& value) {
  Json compare{
      {"key", to_base64(key)}, {"result", "EQUAL"}, {"target", value ? "VALUE" : "VERSION"}};
  compare[value ? "value" : "version"] = value ? to_base64(*value) : "0";
  return compare;
}

Json operation_for(const std::string& key, const Write& write) {
  if (!write.value) return {{"request_delete_range", {{"key", to_base64(key)}}}};
  return {{"request_put",
           {{"key", to_base64(key)},
            {"value", to_base64(*write.value)},
            {"lease", text_of(write.lease)}}}};
}

Json range_of(std::string key) {
  Json range{{"key", to_base64(key)}};
  if (key.ends_with('/')) {
    ++key.back();
    range["range_end"] = to_base64(key);
  }
  return range;
}

Json range_of(const std::string& name_space, const Page& page) {
  Json range = range_of(name_space + page.prefix);
  range["key"] = to_base64(name_space + page.prefix + page.after + '\0');
  range["limit"] = std::to_string(page.most);
  return range;
}

// Whatever is not JSON, or is nested too deeply, becomes something other than an object.
Json parse_answer(const std::string& body) {
  return is_shallow_json(body) ? Json::parse(body, nullptr, false) : Json();
}

}  // namespace

std::optional<std::string> version_of_etcd(HttpClient& http, const std::string& endpoint) {
  const Json answer = parse_answer(http.fetch({endpoint + "/version"}).body);
  const auto version = answer.find("etcdserver");
  if (version == answer.end() || !version->is_string()) return std::nullopt;
  return version->get<std::string>();
}

EtcdStore::EtcdStore(EtcdSettings settings)
    : settings_(std::move(settings)),
      prefix_(settings_.name_space + '/'),
      http_(settings_.tls),
      timeout_(settings_.timeout) {}

StoreReply EtcdStore::execute(const StoreRequest& request) {
  if (auto excess = request.transaction.excess()) return StoreReply::failure(std::move(*excess));
  for (std::size_t tried = 1;; ++tried) {
    std::string problem;
    bool sent = true;
    try {
      return attempt(request);
    } catch (const EtcdError& error) {
      if (error.says("space exceeded")) {
        return StoreReply::failure(fmt::format("etcd is out of space: {}", error.what()), true);
      }
      problem = error.what();
      sent = error.sent;
    } catch (const Json::exception& error) {
      problem = fmt::format("the answer is not etcd's: {}", error.what());
    }
    const std::string endpoint = public_url(settings_.endpoints[current_]);
    current_ = (current_ + 1) % settings_.endpoints.size();
    token_.clear();
    // A write that may have arrived is the caller's to read back. A late answer to a keepalive
    // would be of little use to it.
    if (sent || tried == settings_.endpoints.size()) {
      return StoreReply::failure(fmt::format("etcd at {}: {}", endpoint, printable(problem)));
    }
  }
}

StoreReply EtcdStore::attempt(const StoreRequest& request) {
  if (request.kind == StoreRequest::Kind::transact) {
    const bool wants_lead = std::ranges::count(request.transaction.reads, Ledger::lead_key) > 0;
    return wants_lead ? transact_with_lead(request.transaction) : transact(request.transaction);
  }
  if (request.kind == StoreRequest::Kind::grant_lease) {
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(request.ttl).count();
    const std::uint64_t lease =
        number_in(call("lease/grant", {{"TTL", std::to_string(seconds)}}), "ID");
    if (lease == 0) throw EtcdError("no lease was granted", true);
    return {.lease = LeaseId{static_cast<std::int64_t>(lease)}};
  }
  // A keepalive for a lease that has ended succeeds, with no time to live.
  const Json answer = call("lease/keepalive", {{"ID", text_of(request.lease)}});
  const bool alive = number_in(answer.at("result"), "TTL") > 0;
  return {.outcome = alive ? StoreReply::Outcome::done : StoreReply::Outcome::refused};
}

// Each revision takes one entry of raft's log. The entries that were committed before the
// transaction are all in its revision, and those that made that revision are all committed after.
StoreReply EtcdStore::transact_with_lead(const Transaction& transaction) {
  const auto before = ask_status();
  StoreReply reply = transact(transaction);
  const auto after = before ? ask_status() : std::nullopt;
  if (!after) return reply;
  // Behind a balancer, another member may have answered.
  if (after->revision < revision_ || after->cluster != before->cluster)
    throw EtcdError("its members are not in step", true);
  const LogLead lead{std::to_string(after->cluster),
                     static_cast<std::int64_t>(before->index - revision_),
                     static_cast<std::int64_t>(after->index - revision_)};
  reply.records[Ledger::lead_key] = encode(lead);
  return reply;
}

// Nothing from a server that has no raft, or from a version that tells only its root user.
std::optional<EtcdStore::RaftStatus> EtcdStore::ask_status() {
  try {
    const Json answer = call("maintenance/status", Json::object());
    const Json& header = answer.at("header");
    const RaftStatus status{
        number_in(header, "cluster_id"), number_in(header, "revision"),
        std::max(number_in(answer, "raftIndex"), number_in(answer, "raftAppliedIndex"))};
    return status.index > 0 ? std::optional(status) : std::nullopt;
  } catch (const EtcdError& error) {
    if (error.says("(HTTP 403)") || error.says("(HTTP 404)") || error.says("(HTTP 501)"))
      return std::nullopt;
    throw;
  }
}

StoreReply EtcdStore::transact(const Transaction& transaction) {
  Json compares = Json::array();
  Json on_success = Json::array();
  Json on_failure = Json::array();
  for (const auto& [key, value] : transaction.conditions) {
    compares.push_back(compare_for(prefix_ + key, value));
  }
  for (const Write& write : transaction.writes) {
    on_success.push_back(operation_for(prefix_ + write.key, write));
  }
  for (const std::string& key : transaction.reads)
    on_failure.push_back({{"request_range", range_of(prefix_ + key)}});
  for (const Page& page : transaction.pages)
    on_failure.push_back({{"request_range", range_of(prefix_, page)}});
  on_success.insert(on_success.end(), on_failure.begin(), on_failure.end());
  const Json answer =
      call("kv/txn", {{"compare", compares}, {"success", on_success}, {"failure", on_failure}});

  // Since empty fields are left out, anything that answers "{}" would pass for an empty store.
  const bool succeeded = answer.value("succeeded", false);
  const Json responses = answer.value("responses", Json::array());
  if (!answer.contains("header") ||
      responses.size() != (succeeded ? on_success : on_failure).size()) {
    throw EtcdError("the answer is not etcd's", true);
  }
  revision_ = number_in(answer["header"], "revision");
  StoreReply reply{.outcome = succeeded ? StoreReply::Outcome::done : StoreReply::Outcome::refused,
                   .clock = clock_};
  for (std::size_t i = responses.size() - on_failure.size(); i < responses.size(); ++i) {
    for (const Json& record : responses[i].at("response_range").value("kvs", Json::array())) {
      const std::string key = from_base64(record.at("key"));
      if (!key.starts_with(prefix_)) throw EtcdError("the answer is not etcd's", true);
      reply.records.emplace(key.substr(prefix_.size()), from_base64(record.value("value", "")));
    }
  }
  return reply;
}

Json EtcdStore::call(const std::string& path, const Json& body) {
  if (settings_.user.empty()) return post(path, body);
  if (!token_.empty()) {
    try {
      return post(path, body);
    } catch (const EtcdError& error) {
      // Tokens expire. A call that was turned away for that was not applied.
      if (!error.says("invalid auth token") && !error.says("auth store is old") &&
          !error.says("user name is empty")) {
        throw;
      }
    }
  }
  log_in();
  return post(path, body);
}

void EtcdStore::log_in() {
  token_.clear();
  try {
    token_ = printable(
        post("auth/authenticate", {{"name", settings_.user}, {"password", settings_.password}})
            .value("token", ""));
  } catch (EtcdError& error) {
    // Hosts can be given their passwords before authentication is turned on.
    if (error.says("authentication is not enabled")) return;
    error.sent = false;
    throw;
  }
}

Json EtcdStore::post(const std::string& path, const Json& body) {
  // A member that has lost its leader then says so at once, instead of holding the call.
  HttpRequest request{settings_.endpoints[current_] + "/v3/" + path,
                      body.dump(),
                      {"Grpc-Metadata-hasleader: true"},
                      timeout_.next()};
  if (!token_.empty()) request.headers.push_back("Authorization: " + token_);
  const BootTime began = boot_now();
  const HttpResponse response = http_.fetch(request, interruption());
  timeout_.note(boot_now() - began, response.status != 0);
  if (response.status == 0) throw EtcdError(response.body, response.sent);
  if (response.status == 404 && !response.body.starts_with('{') &&
      version_of_etcd(http_, settings_.endpoints[current_])) {
    throw EtcdError(std::string(etcd_gateway_is_off), false);
  }
  clock_ = response.date;
  // A stream can end with a second object, after the one that answers us.
  Json answer = parse_answer(response.body.substr(0, response.body.find("\n{")));
  if (response.status != 200 || !answer.is_object() || answer.contains("error")) {
    throw EtcdError(fmt::format("{} (HTTP {})", message_in(answer, response.body), response.status),
                    true);
  }
  return answer;
}

}  // namespace snowgun
