#include "control/monitor/alerter.h"

#include "control/os/log.h"

namespace snowgun {

Alerter::Alerter(const Config& config) {
  for (const std::string& url : config.alerts.alertmanagers) {
    receivers_.push_back(std::make_unique<Alertmanager>(url, config.name, config.alerts));
  }
}

void Alerter::update(const Snapshot& snapshot) {
  FiringAlerts firing;
  for (const Alert& alert : alerts_for(snapshot)) firing.emplace(alert.key(), alert);
  for (const auto& receiver : receivers_) receiver->set_firing(firing);
  for (const auto& [key, alert] : firing) {
    if (firing_.contains(key)) continue;
    log(alert.critical ? LogLevel::error : LogLevel::warning, "{} is firing: {}", alert.name,
        alert.summary);
  }
  for (const auto& [key, alert] : firing_) {
    if (!firing.contains(key)) log(LogLevel::info, "{} is resolved", key);
  }
  firing_ = std::move(firing);
}

}  // namespace snowgun
