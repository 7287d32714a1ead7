#include "bench/load/report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "bench/load/server_check.h"

namespace snowgun {
namespace {

constexpr auto ok_index = static_cast<std::size_t>(Status::ok);
constexpr auto busy_index = static_cast<std::size_t>(Status::busy);

std::string scaled(double value) {
  if (value >= 1e9) return fmt::format("{:.3f} G", value / 1e9);
  return value >= 1e5 ? fmt::format("{:.3f} M", value / 1e6) : fmt::format("{:.0f}", value);
}

}  // namespace

void Outcome::add(const Totals& thread) {
  totals.sent += thread.sent;
  totals.answered += thread.answered;
  totals.lost += thread.lost;
  totals.damaged += thread.damaged;
  totals.ids += thread.ids;
  totals.idle_ticks += thread.idle_ticks;
  totals.measured_ticks = std::max(totals.measured_ticks, thread.measured_ticks);
  for (std::size_t i = 0; i < totals.replies.size(); ++i) totals.replies[i] += thread.replies[i];
  totals.latency.merge(thread.latency);
}

double Outcome::per_second(std::uint64_t count) const {
  return static_cast<double>(count) * load.tsc_hz / static_cast<double>(totals.measured_ticks);
}

double Outcome::latency_us(double quantile) const {
  return static_cast<double>(totals.latency.at(quantile)) / load.tsc_hz * 1e6;
}

double Outcome::generator_busy() const {
  return 1 - per_second(totals.idle_ticks) / load.tsc_hz / static_cast<double>(threads);
}

std::uint64_t Outcome::refused() const {
  return std::accumulate(totals.replies.begin() + busy_index + 1, totals.replies.end(),
                         std::uint64_t{0});
}

// "wire" is all that lies beyond the generator: the link, the kernel and the server's core.
const char* Outcome::limit() const {
  if (load.rate == 0 && totals.lost >= load.window * threads)
    return "loss";  // each holds a place in the window for 250 ms
  if (totals.replies[busy_index] * 100 > totals.replies[ok_index]) return "layout";
  if (load.rate > 0 &&
      per_second(totals.answered) > 0.99 * load.rate * static_cast<double>(threads))
    return "rate";
  return generator_busy() > 0.9 && totals.lost * 100 < totals.sent ? "generator" : "wire";
}

std::string Outcome::failure() const {
  if (duplicates > 0) return fmt::format("{} ids were granted twice", duplicates);
  if (totals.replies[ok_index] > 0) return "";
  if (totals.sent == 0)
    return "nothing was sent in the measured time; the rate is too low for it, or a silent server "
           "holds the whole window";
  if (totals.answered == 0) return std::string(silence_advice);
  const auto commonest = std::ranges::max_element(totals.replies) - totals.replies.begin();
  return totals.replies[commonest] == 0
             ? "no reply was valid"
             : fmt::format("the server answers {}", status_names[commonest]);
}

std::string Outcome::json() const {
  return nlohmann::ordered_json{{"datagrams_per_s", per_second(totals.answered)},
                                {"requests_per_s", per_second(totals.replies[ok_index])},
                                {"ids_per_s", per_second(totals.ids)},
                                {"duplicates", duplicates},
                                {"unchecked", unchecked},
                                {"lost", totals.lost * load.messages},
                                {"busy", totals.replies[busy_index]},
                                {"refused", refused()},
                                {"damaged", totals.damaged},
                                {"p50_us", latency_us(0.5)},
                                {"p99_us", latency_us(0.99)},
                                {"p999_us", latency_us(0.999)},
                                {"p9999_us", latency_us(0.9999)},
                                {"limit", limit()},
                                {"generator_busy", generator_busy()},
                                {"batch", load.batch},
                                {"messages", load.messages},
                                {"window", load.rate > 0 ? 0 : load.window},
                                {"rate", load.rate * static_cast<double>(threads * load.messages)},
                                {"threads", threads},
                                {"gso", gso},
                                {"duration_s", 1 / per_second(1)},
                                {"tsc_hz", load.tsc_hz}}
             .dump() +
         '\n';
}

std::string Outcome::text() const {
  const std::string pace =
      load.rate > 0 ? fmt::format("open loop at {} requests/s",
                                  scaled(load.rate * static_cast<double>(threads * load.messages)))
                    : fmt::format("closed loop with {} in flight", load.window * threads);
  return fmt::format(
      "{}; ids a request: {}; requests a datagram: {}{}\n"
      "  datagrams/s  {}\n  requests/s   {}\n  ids/s        {}\n"
      "  latency, us  p50 {:.2f}, p99 {:.2f}, p99.9 {:.2f}, p99.99 {:.2f}\n"
      "  duplicates {}{}, lost {}, busy {}, refused {}, damaged {}\n"
      "  limited by the {} (the generator had work {:.0f}% of the time)\n",
      pace, load.batch, load.messages,
      gso ? "; GSO, so datagrams share trips through the kernel" : "",
      scaled(per_second(totals.answered)), scaled(per_second(totals.replies[ok_index])),
      scaled(per_second(totals.ids)), latency_us(0.5), latency_us(0.99), latency_us(0.999),
      latency_us(0.9999), duplicates,
      unchecked > 0 ? fmt::format(" ({} ids came too late to check)", unchecked) : "",
      totals.lost * load.messages, totals.replies[busy_index], refused(), totals.damaged, limit(),
      generator_busy() * 100);
}

}  // namespace snowgun
