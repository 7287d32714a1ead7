#include "control/os/metric_set.h"

#include <prometheus/text_serializer.h>

namespace snowgun {

prometheus::MetricFamily& MetricSet::make(const std::string& name, const std::string& help,
                                          prometheus::MetricType type) {
  return families_.emplace_back(prometheus::MetricFamily{"snowgun_" + name, help, type, {}});
}

MetricSet::Family MetricSet::counter(const std::string& name, const std::string& help) {
  return Family(make(name + "_total", help, prometheus::MetricType::Counter));
}

MetricSet::Family MetricSet::gauge(const std::string& name, const std::string& help) {
  return Family(make(name, help, prometheus::MetricType::Gauge));
}

void MetricSet::summary(const std::string& name, const std::string& help, std::uint64_t count,
                        double sum) {
  auto& summary = make(name, help, prometheus::MetricType::Summary).metric.emplace_back().summary;
  summary.sample_count = count;
  summary.sample_sum = sum;
}

std::string MetricSet::text() {
  std::vector<prometheus::MetricFamily> families;
  for (auto& family : families_) {
    if (!family.metric.empty()) families.push_back(std::move(family));
  }
  families_.clear();
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace snowgun
