// Lets a command learn whether its write was carried out, when the reply was lost and other writes
// may have followed. Each write of a command leaves a receipt in one record, which keeps the latest
// few. No host reads that record.
#pragma once

#include <string>

#include "core/store/ledger.h"

namespace snowgun {

inline constexpr const char* receipts_key = "receipts";

// The ledger must have been read with `receipts_key`.
std::string add_receipt(Transaction& transaction, const Ledger& ledger);
bool has_receipt(const Ledger& ledger, const std::string& receipt);

}  // namespace snowgun
