// Collects samples for one scrape, and has prometheus-cpp write them out.
#pragma once

#include <prometheus/metric_family.h>

#include <deque>
#include <string>
#include <vector>

namespace snowgun {

class MetricSet {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  class Family {
   public:
    explicit Family(prometheus::MetricFamily& family) : family_(family) {}
    template <class Number>
    void add(Number value, Labels labels = {}) {
      prometheus::ClientMetric& metric = family_.metric.emplace_back();
      metric.label = std::move(labels);
      metric.counter.value = metric.gauge.value = static_cast<double>(value);
    }

   private:
    prometheus::MetricFamily& family_;
  };

  // The name gets "snowgun_" before it, and a counter's gets "_total" after it.
  Family counter(const std::string& name, const std::string& help);
  Family gauge(const std::string& name, const std::string& help);
  void summary(const std::string& name, const std::string& help, std::uint64_t count, double sum);

  // Empties the set.
  std::string text();

 private:
  prometheus::MetricFamily& make(const std::string& name, const std::string& help,
                                 prometheus::MetricType type);

  std::deque<prometheus::MetricFamily> families_;
};

inline constexpr const char* metrics_content_type = "text/plain; version=0.0.4; charset=utf-8";

}  // namespace snowgun
