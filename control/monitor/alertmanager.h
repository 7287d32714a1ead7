// Pushes alerts to one Alertmanager's v2 API from a thread of its own, so that a dead one delays
// nothing else, another Alertmanager included.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "control/monitor/alert_rules.h"
#include "control/os/http_client.h"

namespace snowgun {

using FiringAlerts = std::map<std::string, Alert>;  // by key

class Alertmanager {
 public:
  Alertmanager(std::string url, std::string instance, AlertSettings settings);

  // Never waits for the network.
  void set_firing(const FiringAlerts& firing);

 private:
  void run(const std::stop_token& stop);
  bool push(const FiringAlerts& firing, const std::stop_token& stop);

  const std::string url_;
  const std::string instance_;
  const AlertSettings settings_;

  // The thread's own.
  HttpClient http_;
  FiringAlerts offered_;  // it may believe that these fire
  std::optional<UnixTime> their_time_;
  bool failing_ = false;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  FiringAlerts firing_;
  bool dirty_ = false;
  std::jthread thread_;
};

}  // namespace snowgun
