#pragma once

#include "query/suspect_search.h"

namespace gpuidx::cli {

// Reads the items of --repaired: n1:2@TIME for cards, n1@TIME for nodes, and a bare TIME for what
// the filter's GPUs or nodes name. Throws Error.
suspects::Repairs parse_repairs(const Strings& items, const RunFilter& filter);

// A card record for each repaired GPU. Throws Error for a name that no cluster knows or, with
// `must_be_unique`, that several do.
std::vector<Card> repaired_cards(const suspects::Repairs& repairs, const SuspectAnswer& answer,
                                 bool must_be_unique);

}  // namespace gpuidx::cli
