#include "base/error.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "cli/views/card_text.h"

namespace gpuidx::cli {
namespace {

constexpr size_t kRowsOnAPage = 15;

int run_card(const Arguments& arguments) {
  const Strings& names = arguments.operands();
  if (names.size() != 1 || trim(names[0]).empty())
    fail("name one card: by its GPU, as in n1:2, by its UUID or by its serial number");
  const std::vector<CardPage> pages =
      find_card_pages(read_site(arguments), read_clusters(arguments), std::string(trim(names[0])));
  if (arguments.has("json")) {
    print_json_array(pages, card_page_to_json);
    return 0;
  }
  for (const CardPage& page : pages) {
    if (&page != &pages.front()) fmt::print("\n");
    print_card_page(page, arguments.has("all") ? SIZE_MAX : kRowsOnAPage);
  }
  return 0;
}

const Registration kCardCommand({
    "card",
    "one card's life, for a ticket to the vendor",
    "GPU|UUID|SERIAL",
    {{"card n1:2", "the card in this slot: identity, errors, cost"},
     {"card 1322021012345", "by serial number, wherever it has been"}},
    Options{{"all", "a", nullptr, "list every event and job, not only the last 15"},
            {"clusters", "M", "LIST", "only these clusters (default: all)"},
            {"json", "", nullptr, "print one array, with an object for the card"}} +
        store_options(),
    run_card,
    "A GPU stands for the last card that was seen there; the page names those before it.",
});

}  // namespace
}  // namespace gpuidx::cli
