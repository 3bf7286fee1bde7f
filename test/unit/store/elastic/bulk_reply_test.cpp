#include "store/elastic/bulk.h"

#include "support/check.h"

namespace gpuidx::test {

// The minimal build of Elasticsearch has no failure store, so the reply is from its manual.
Test(bulk_reply, a_document_in_the_failure_store_is_not_stored) {
  require_equal(
      elastic::judge_item(201, json::parse(R"({"failure_store":"used"})")).receipt.verdict,
      Receipt::kRejected);
}

Test(bulk_reply, success_needs_one_status_for_each_document) {
  for (const char* reply : {"{}", R"({"items":[{"create":{"status":201}}]})",
                            R"({"items":[{"create":{"status":201}},{"create":{}}]})"}) {
    require_error([&] { elastic::judge_bulk_reply(json::parse(reply), 2); }, "and 2 were sent");
  }
}

}  // namespace gpuidx::test
