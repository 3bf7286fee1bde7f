#include "store/backends.h"
#include "store/elastic/bulk.h"
#include "store/elastic/run_query.h"
#include "store/elastic/search.h"

namespace gpuidx::elastic {
namespace {

class IndexEditor {
 public:
  IndexEditor(const StoreOptions& options, const Edit& edit, bool acts, const WarningSink& warn)
      : client_(options), bulk_(client_), edit_(edit), acts_(acts), warn_(warn) {}

  uint64_t run() {
    const std::string& job_index = client_.address().job_index;
    const Clause own = text_in("job_index", {job_index});
    if (edit_.kind != Kind::kRun) {
      const Clause of_kind = text_in("kind", {std::string(kind_name(edit_.kind))});
      return edit_index(index_of(edit_.kind, "*"), all_of({own, of_kind}));
    }
    // First, so that no GPU document is left over once its run has gone.
    edit_index(std::string(kGpuIndexPrefix) + "*", own);
    return edit_index(job_index, exists("jobid"));
  }

 private:
  uint64_t edit_index(const std::string& indices, const Clause& among) {
    Clauses clauses{among, none_of({time_from("@end", edit_.ended_before)})};
    if (!edit_.users.empty()) {
      clauses.push_back(
          any_of({text_maybe_in("username", edit_.users), none_of({exists("username")}),
                  number_in("user_id", numeric_ids(edit_.users))}));
    }
    uint64_t changed = 0;
    refresh(indices);
    try {
      Search(client_, indices)
          .scroll(all_of(clauses), fmt::format(R"({},"seq_no_primary_term":true)", kUnsorted),
                  [&](const Hits& hits) { changed += edit_page(hits); });
    } catch (const Refusal& refusal) {
      if (indices != kStateIndex || !refusal.reply.is(404, "index_not_found_exception")) throw;
    }
    if (changed > 0) refresh(indices);
    return changed;
  }

  void refresh(const std::string& indices) {
    if (acts_) client_.request("POST", "/" + url_escape(indices) + "/_refresh");
  }

  uint64_t edit_page(const Hits& hits) {
    uint64_t changed = 0;
    std::string fault;
    bulk_.send([&](const BulkSender::Add& add) {
      for (const json::Value& hit : hits) {
        std::optional<Document> document = changed_document(hit);
        changed += document ? 1 : 0;
        if (!document || !acts_) continue;
        add(std::move(*document), [&](const ItemResult& result) {
          if (result.existed) fault = "a writer changed it meanwhile";
          if (result.receipt.verdict != Receipt::kStored) fault = result.receipt.reason;
        });
      }
    });
    if (!fault.empty()) fail("a {} record could not be changed: {}", kind_name(edit_.kind), fault);
    return changed;
  }

  std::optional<Document> changed_document(const json::Value& hit) const {
    Document document{json::text(hit, "_index"), json::text(hit, "_id"), "", Document::kOverwrite};
    try {
      const auto text = edit_.change(part_of(hit, "_source"));
      if (!text) return std::nullopt;
      document.json = *text;
    } catch (const Error& error) {
      warn_(fmt::format("document {} of {} is left as it is: {}", document.id, document.index,
                        error.what()));
      return std::nullopt;
    }
    if (document.json.empty()) document.action = Document::kDelete;
    document.expected = Document::Version{json::integer(hit, "_seq_no").value_or(0),
                                          json::integer(hit, "_primary_term").value_or(0)};
    return document;
  }

  Client client_;
  BulkSender bulk_;
  const Edit& edit_;
  bool acts_;
  const WarningSink& warn_;
};

}  // namespace

uint64_t edit_records(const StoreOptions& options, const Edit& edit, bool acts,
                      const WarningSink& warn) {
  return IndexEditor(options, edit, acts, warn).run();
}

}  // namespace gpuidx::elastic
