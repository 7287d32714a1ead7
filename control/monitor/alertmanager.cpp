#include "control/monitor/alertmanager.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "control/os/log.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

constexpr Nanos retry_interval = 1s;

}  // namespace

Alertmanager::Alertmanager(std::string url, std::string instance, AlertSettings settings)
    : url_(std::move(url)),
      instance_(std::move(instance)),
      settings_(std::move(settings)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Alertmanager::set_firing(const FiringAlerts& firing) {
  const std::lock_guard lock(mutex_);
  const auto key = &FiringAlerts::value_type::first;
  dirty_ = dirty_ || !std::ranges::equal(firing, firing_, {}, key, key);
  firing_ = firing;
  if (dirty_) changed_.notify_one();
}

void Alertmanager::run(const std::stop_token& stop) {
  for (bool delivered = true; !stop.stop_requested();) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, delivered ? settings_.repeat : retry_interval,
                      [&] { return dirty_; });
    dirty_ = false;
    const FiringAlerts firing = firing_;
    lock.unlock();
    delivered = (firing.empty() && offered_.empty()) || stop.stop_requested() || push(firing, stop);
  }
}

// Our clock may be the very thing that is wrong. So a firing alert carries no times, and a resolved
// one ends at a time that the Alertmanager itself has told us, and which is therefore past.
bool Alertmanager::push(const FiringAlerts& firing, const std::stop_token& stop) {
  for (const auto& [key, alert] : firing) offered_.insert_or_assign(key, alert);
  nlohmann::json body = nlohmann::json::array();
  for (const auto& [key, alert] : offered_) {
    auto labels = alert.labels;
    labels.insert({{"alertname", alert.name},
                   {"severity", alert.severity()},
                   {"instance", instance_},
                   {"job", "snowgun"}});
    nlohmann::json& item = body.emplace_back();
    item["labels"] = labels;
    item["annotations"] = {{"summary", printable(alert.summary)},
                           {"runbook_url", alert.runbook_link(settings_)}};
    if (!firing.contains(key)) item["endsAt"] = format_time(their_time_.value_or(wall_now()));
  }

  const HttpResponse response = http_.fetch({url_ + "/api/v2/alerts", body.dump()}, stop);
  const bool delivered = response.status == 200;
  if (delivered) offered_ = firing;
  if (response.date) their_time_ = response.date;
  if (std::exchange(failing_, !delivered) != delivered || stop.stop_requested()) return delivered;
  if (delivered) {
    log(LogLevel::info, "Alertmanager at {} takes alerts again", public_url(url_));
  } else {
    log(LogLevel::warning, "Alertmanager at {} does not take alerts; trying every second: {}",
        public_url(url_), trim(response.body).substr(0, 200));
  }
  return delivered;
}

}  // namespace snowgun
