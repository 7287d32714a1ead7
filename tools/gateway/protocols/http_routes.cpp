#include "tools/gateway/protocols/http_routes.h"

#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "core/ids/spelling.h"
#include "tools/gateway/serving/limits.h"

namespace snowgun {
namespace {

struct IdQuery {
  IdRequest request;
  std::string prefix;
  bool many = false;
  bool json = false;
};

std::uint64_t number_in(std::string_view name, std::string_view value, std::uint64_t least,
                        std::uint64_t most) {
  const auto number = to_unsigned(value);
  if (!number || *number < least || *number > most)
    throw Error("{} must be a whole number from {} to {}", name, least, most);
  return *number;
}

IdQuery read_query(const Query& query, bool many, const HttpCaller& caller) {
  IdQuery wanted{.request = {.count = many ? 0U : 1U}, .many = many};
  for (const auto& [name, value] : query) {
    if (name == "stream") {
      wanted.request.stream = value;
    } else if (name == "tenant") {
      wanted.request.tenant = tenant_number(value);
    } else if (name == "format") {
      wanted.request.format = format_named(value);
    } else if (name == "after") {
      wanted.request.set_after(value);
    } else if (name == "prefix") {
      wanted.prefix = value;
    } else if (name == "n" && many) {
      wanted.request.count =
          static_cast<std::uint32_t>(number_in(name, value, 1, max_gateway_batch));
    } else if (name != "_") {  // which scripts add to defeat caches
      // A misspelt `stream` must not quietly give ids of another.
      throw Error("unknown parameter {}; use stream, tenant, format, prefix, after, and on /ids, n",
                  quote(name));
    }
  }
  if (wanted.request.count == 0) throw Error("say how many: /ids?n=10");
  const bool binary = wanted.request.format == Format::binary;
  if (binary && caller.asks_for_json) throw Error("binary ids cannot be put in JSON");
  wanted.json = !binary && caller.gets_json();
  check_prefix(wanted.prefix, wanted.request.format.value_or(Format::decimal));
  return wanted;
}

// Neither format would run it as markup, but a page that embeds the message might.
std::string without_markup(std::string_view message) {
  std::string text;
  for (const char letter : printable(message)) {
    text += letter == '<' || letter == '>' || letter == '&' ? fmt::format("\\x{:02x}", letter)
                                                            : std::string(1, letter);
  }
  return text;
}

HttpPage id_page(const IdQuery& wanted, const IdResult& result) {
  if (result.error) {
    // In the order of Cause.
    constexpr std::array<unsigned, 7> statuses{500, 503, 404, 400, 410, 400, 403};
    return error_page(statuses.at(static_cast<std::size_t>(result.error->cause())),
                      result.error->what(), wanted.json);
  }
  try {
    const std::vector<std::string> ids = result.spell(wanted.request.format, wanted.prefix);
    if (wanted.json) {
      return {200,
              (wanted.many ? nlohmann::json{{"ids", ids}} : nlohmann::json{{"id", ids.front()}})
                      .dump() +
                  '\n',
              "application/json"};
    }
    if (wanted.request.format == Format::binary)
      return {200, join(ids, ""), "application/octet-stream"};
    return {200, join(ids, "\n") + '\n'};
  } catch (const InvalidId& error) {
    return error_page(400, error.what(), wanted.json);
  }
}

}  // namespace

HttpPage error_page(unsigned status, std::string_view message, bool json) {
  if (!json) return {status, without_markup(message) + '\n'};
  return {status, nlohmann::json{{"error", without_markup(message)}}.dump() + '\n',
          "application/json"};
}

void HttpRoutes::route(std::string_view path, const Query& query, const HttpCaller& caller,
                       const std::function<bool(std::size_t)>& reserve, const Answer& answer) {
  if (path == "/healthz") return answer({200, "ok\n"});
  if (path == "/readyz") {
    return pool_.probe([answer](const IdResult& result) {
      answer(result.error ? error_page(503, result.error->what(), false)
                          : HttpPage{200, "ready\n"});
    });
  }
  const bool json = caller.gets_json();
  if (path != "/id" && path != "/ids")
    return answer(error_page(404, "try /id, /ids?n=10, /readyz or /metrics", json));
  if (caller.refusal)
    return answer(error_page(caller.refusal->status, caller.refusal->reason, json));
  IdQuery wanted;
  try {
    wanted = read_query(query, path == "/ids", caller);
  } catch (const std::exception& error) {
    return answer(error_page(400, error.what(), json));
  }
  // The longest spelling, with what JSON puts around it.
  constexpr std::size_t bytes_each = 40;
  if (!reserve(wanted.request.count * (bytes_each + wanted.prefix.size()))) {
    return answer(
        error_page(503, "unread replies fill --max-memory; ask for fewer ids, or later", json));
  }
  pool_.take(wanted.request,
             [answer, wanted](const IdResult& result) { answer(id_page(wanted, result)); });
}

}  // namespace snowgun
