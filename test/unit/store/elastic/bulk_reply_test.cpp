#include "store/elastic/bulk_reply.h"

#include "support/check.h"

namespace gpuidx::test {

Test(bulk_reply, only_a_fault_of_the_document_rejects_it) {
  const std::tuple<int, const char*, const char*, Outcome::Verdict> cases[] = {
      {409, "version_conflict_engine_exception", "already exists", Outcome::kStored},
      {400, "mapper_parsing_exception", "failed to parse field [x]", Outcome::kRejected},
      {400, "mapper_parsing_exception", "value of 'strict data stream'", Outcome::kRejected},
      {400, "document_parsing_exception", "failed to parse", Outcome::kRejected},
      {400, "illegal_argument_exception", "at least one immense term", Outcome::kRejected},
      {400, "illegal_argument_exception", "pipeline with id [x] does not exist", Outcome::kRetry},
      {400, "mapper_parsing_exception", "Limit of total fields [1000]", Outcome::kRetry},
      {400, "strict_dynamic_mapping_exception", "mapping set to strict", Outcome::kRetry},
      {400, "mapper_parsing_exception", "must contain a single-valued timestamp field 'at'",
       Outcome::kRetry},
      {400, "document_parsing_exception", "data stream timestamp field [@timestamp] is missing",
       Outcome::kRetry},
      {400, "index_closed_exception", "closed", Outcome::kRetry},
      {429, "rejected_execution_exception", "busy", Outcome::kRetry},
  };
  for (const auto& [status, type, reason, verdict] : cases) {
    const json::Document item =
        json::parse(fmt::format(R"({{"error":{{"type":"{}","reason":"{}"}}}})", type, reason));
    require(elastic::judge_item(status, item).outcome.verdict == verdict, reason);
  }
  require_equal(
      elastic::judge_item(201, json::parse(R"({"failure_store":"used"})")).outcome.verdict,
      Outcome::kRejected);
}

Test(bulk_reply, success_needs_one_status_for_each_document) {
  for (const char* reply : {"{}", R"({"items":[{"create":{"status":201}}]})",
                            R"({"items":[{"create":{"status":201}},{"create":{}}]})"}) {
    require_error([&] { elastic::judge_bulk_reply(json::parse(reply), 2); }, "and 2 were sent");
  }
}

}  // namespace gpuidx::test
