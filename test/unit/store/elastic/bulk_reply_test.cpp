#include "store/elastic/bulk_reply.h"

#include "support/check.h"

namespace gpuidx::test {

Test(bulk_reply, only_a_fault_of_the_document_rejects_it) {
  const std::tuple<int, const char*, const char*, Receipt::Verdict> cases[] = {
      {409, "version_conflict_engine_exception", "already exists", Receipt::kStored},
      {400, "mapper_parsing_exception", "failed to parse field [x]", Receipt::kRejected},
      {400, "mapper_parsing_exception", "value of 'strict data stream'", Receipt::kRejected},
      {400, "document_parsing_exception", "failed to parse", Receipt::kRejected},
      {400, "illegal_argument_exception", "at least one immense term", Receipt::kRejected},
      {400, "illegal_argument_exception", "pipeline with id [x] does not exist", Receipt::kRetry},
      {400, "mapper_parsing_exception", "Limit of total fields [1000]", Receipt::kRetry},
      {400, "strict_dynamic_mapping_exception", "mapping set to strict", Receipt::kRetry},
      {400, "mapper_parsing_exception", "must contain a single-valued timestamp field 'at'",
       Receipt::kRetry},
      {400, "document_parsing_exception", "data stream timestamp field [@timestamp] is missing",
       Receipt::kRetry},
      {400, "index_closed_exception", "closed", Receipt::kRetry},
      {429, "rejected_execution_exception", "busy", Receipt::kRetry},
  };
  for (const auto& [status, type, reason, verdict] : cases) {
    const json::Document item =
        json::parse(fmt::format(R"({{"error":{{"type":"{}","reason":"{}"}}}})", type, reason));
    require(elastic::judge_item(status, item).receipt.verdict == verdict, reason);
  }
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
