#pragma once

#include "query/card_page.h"

namespace gpuidx::cli {

// Lists only the latest `most_rows` events and jobs.
void print_card_page(const CardPage& page, size_t most_rows);

std::string card_page_to_json(const CardPage& page);

}  // namespace gpuidx::cli
