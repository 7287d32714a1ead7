#include "tools/gateway/protocols/http_caller.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace snowgun {
namespace {

// How User-Agent starts for clients that send each GET once, from languages with exact integers.
// OkHttp is not one, since React Native's fetch goes by that name.
constexpr std::array<std::string_view, 9> plain_agents{"curl/",
                                                       "wget",
                                                       "python",
                                                       "go-http-client/",
                                                       "java/",
                                                       "java-http-client/",
                                                       "apache-httpclient/",
                                                       "ruby",
                                                       "guzzlehttp/"};

bool is_plain(const HttpCaller::Headers& header) {
  // Browsers send this, and so does Node's fetch. "navigate" is a person who opens the page.
  if (const std::string_view mode = header("Sec-Fetch-Mode"); !mode.empty())
    return mode == "navigate";
  const std::string agent = lower(header("User-Agent"));
  return std::ranges::any_of(plain_agents, [&](auto each) { return agent.starts_with(each); });
}

// A browser sends Sec-Fetch-Site only to HTTPS and to loopback. Elsewhere, even an Origin that
// matches Host proves nothing: any site can make its own name resolve to the gateway.
bool is_from_another_site(const HttpCaller::Headers& header) {
  const std::string_view site = header("Sec-Fetch-Site");
  return site.empty() ? !header("Origin").empty() : site != "same-origin" && site != "none";
}

bool is_prefetch(const HttpCaller::Headers& header) {
  return std::ranges::any_of(std::array{"Sec-Purpose", "Purpose", "X-Moz"},
                             [&](const char* name) { return !header(name).empty(); });
}

}  // namespace

HttpCaller HttpCaller::of(std::string_view method, const Headers& header) {
  const std::string accepted = lower(header("Accept"));
  const bool plain = is_plain(header);
  HttpCaller caller{.asks_for_json = accepted.find("application/json") != std::string::npos,
                    .reads_text = plain || accepted.starts_with("text/plain")};
  if (is_from_another_site(header)) {
    caller.refusal = {403,
                      "a web page may take ids only from its own origin, over HTTPS or on "
                      "localhost; otherwise take them on the page's server"};
  } else if (is_prefetch(header)) {
    caller.refusal = {403, "a prefetch takes no ids"};
  } else if (method == "HEAD") {
    caller.refusal = {405, "HEAD takes no ids; probe /readyz"};
  } else if (method == "GET" && !plain) {
    caller.refusal = {405,
                      "use POST: this client might merge equal GETs, or round a bare number. POST "
                      "gives ids as strings in JSON, or one a line with Accept: text/plain"};
  }
  return caller;
}

}  // namespace snowgun
