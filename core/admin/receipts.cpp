#include "core/admin/receipts.h"

#include "core/records/record_codec.h"

namespace snowgun {

struct Receipts {
  // More than other commands can write while one waits for a reply, unless one is a bulk change.
  static constexpr std::size_t most = 64;

  std::vector<std::string> latest;
  UnknownFields unknown;
};

void fields(Receipts& receipts, auto& visit) { visit.always("latest", receipts.latest); }

namespace {

// A record that cannot be read is begun again, since it matters only to commands that are running.
Receipts receipts_in(const Ledger& ledger) {
  const auto text = ledger.unchanged(receipts_key).value;
  try {
    return text ? decode_fields<Receipts>(*text, receipts_key, [](const Receipts&) {}) : Receipts{};
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

std::string add_receipt(Transaction& transaction, const Ledger& ledger) {
  // Two receipts are equal only for the same writes after the same receipts, which are one change.
  std::string content = ledger.unchanged(receipts_key).value.value_or("");
  for (const Write& write : transaction.writes)
    content.append(write.key).append(write.value.value_or(""));
  std::string receipt = fmt::format("{:016x}", std::hash<std::string>{}(content));
  Receipts receipts = receipts_in(ledger);
  if (receipts.latest.size() >= Receipts::most) receipts.latest.erase(receipts.latest.begin());
  receipts.latest.push_back(receipt);
  transaction.writes.push_back({receipts_key, encode_fields(receipts)});
  return receipt;
}

bool has_receipt(const Ledger& ledger, const std::string& receipt) {
  return std::ranges::count(receipts_in(ledger).latest, receipt) > 0;
}

}  // namespace snowgun
