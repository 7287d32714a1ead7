// The store in etcd, through its JSON API. A call that fails moves on to the next endpoint.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "control/config/store_settings.h"
#include "control/os/http_client.h"
#include "control/store/store.h"

namespace snowgun {

class EtcdStore final : public Store {
 public:
  explicit EtcdStore(EtcdSettings settings);

  StoreReply execute(const StoreRequest& request) override;
  [[nodiscard]] std::optional<UnixTime> clock() const override { return clock_; }

 private:
  StoreReply attempt(const StoreRequest& request);
  StoreReply transact(const Transaction& transaction);
  nlohmann::json call(const std::string& path, const nlohmann::json& body);
  nlohmann::json post(const std::string& path, const nlohmann::json& body);
  void log_in();

  EtcdSettings settings_;
  std::string prefix_;
  HttpClient http_;
  std::size_t current_ = 0;
  std::string token_;
  std::optional<UnixTime> clock_;
};

}  // namespace snowgun
