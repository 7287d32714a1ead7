#include "control/monitor/alerter.h"

#include "control/os/log.h"

namespace snowgun {
namespace {

LogFields fields_of(const Alert& alert, const char* event) {
  LogFields fields = alert.labels;
  fields.insert({{"event", event}, {"alert", alert.name}});
  return fields;
}

}  // namespace

Alerter::Alerter(const Config& config) {
  for (const std::string& url : config.alerts.alertmanagers) {
    receivers_.push_back(std::make_unique<Alertmanager>(url, config.name, config.alerts));
  }
}

void Alerter::update(const Snapshot& snapshot) {
  FiringAlerts firing;
  FiringAlerts by_severity;  // to Alertmanager, one that turns critical is another alert
  for (const Alert& alert : alerts_for(snapshot)) {
    firing.emplace(alert.key(), alert);
    by_severity.emplace(alert.key() + ' ' + alert.severity(), alert);
  }
  for (const auto& receiver : receivers_) receiver->set_firing(by_severity);
  for (const auto& [key, alert] : firing) {
    if (firing_.contains(key) && (firing_.at(key).critical || !alert.critical)) continue;
    log_line(alert.critical ? LogLevel::error : LogLevel::warning,
             fmt::format("{} is firing: {}", alert.name, alert.summary),
             fields_of(alert, "alert_firing"));
  }
  for (const auto& [key, alert] : firing_) {
    if (!firing.contains(key))
      log_line(LogLevel::info, key + " is resolved", fields_of(alert, "alert_resolved"));
  }
  firing_ = std::move(firing);
}

}  // namespace snowgun
