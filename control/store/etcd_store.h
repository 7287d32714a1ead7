// The store in etcd, through its JSON API. A call that fails moves on to the next endpoint.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "control/config/store_settings.h"
#include "control/os/http_client.h"
#include "control/store/call_timeout.h"
#include "control/store/store.h"

namespace snowgun {

// etcd 3.4 leaves it off when it is started with --config-file.
inline constexpr std::string_view etcd_gateway_is_off =
    "its JSON gateway is off; put \"enable-grpc-gateway: true\" in its configuration file";

// As "3.4.23"; nothing if no etcd answers there.
std::optional<std::string> version_of_etcd(HttpClient& http, const std::string& endpoint);

class EtcdStore final : public Store {
 public:
  explicit EtcdStore(EtcdSettings settings);

  StoreReply execute(const StoreRequest& request) override;

 private:
  struct RaftStatus {
    std::uint64_t cluster;
    std::uint64_t revision;
    std::uint64_t index;
  };

  StoreReply attempt(const StoreRequest& request);
  StoreReply transact(const Transaction& transaction);
  StoreReply transact_with_lead(const Transaction& transaction);
  std::optional<RaftStatus> ask_status();
  nlohmann::json call(const std::string& path, const nlohmann::json& body);
  nlohmann::json post(const std::string& path, const nlohmann::json& body);
  void log_in();

  EtcdSettings settings_;
  std::string prefix_;
  HttpClient http_;
  CallTimeout timeout_;
  std::size_t current_ = 0;
  std::string token_;
  std::optional<UnixTime> clock_;  // of the last answer
  std::uint64_t revision_ = 0;     // of the last transaction
};

}  // namespace snowgun
