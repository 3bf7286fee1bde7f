#include <set>

#include "base/error.h"
#include "store/elastic/bulk.h"
#include "store/elastic/elastic.h"
#include "store/elastic/mappings.h"

namespace gpuidx::elastic {
namespace {

// A rollover or a deleted index loses the mappings.
constexpr Time kRemapPeriod = kHour;

class ElasticWriter : public Writer {
 public:
  ElasticWriter(const StoreOptions& options, const std::atomic<bool>* cancelled)
      : client_(options, cancelled), bulk_(client_) {}

  std::vector<Outcome> write(const std::vector<Record>& records) override {
    std::vector<Document> documents;
    documents.reserve(records.size());
    for (const Record& record : records) documents.push_back(to_document(record, job_index()));
    // Readers take a missing job index for an error, also before the first job has ended.
    const bool has_status = !records.empty() && records[0].kind == Kind::kMark;
    std::vector<ItemResult> results = send(documents, has_status);
    replace_imported(records, documents, results);
    std::vector<Outcome> outcomes;
    outcomes.reserve(results.size());
    for (ItemResult& result : results) outcomes.push_back(std::move(result.outcome));
    return outcomes;
  }

  bool keeps_gpu_documents() const override { return true; }

  std::vector<Outcome> write_gpu_documents(const std::vector<Record>& records) override {
    std::vector<Outcome> outcomes(records.size());
    std::vector<Document> documents;
    std::vector<Outcome*> owners;
    size_t bytes = 0;
    const auto flush = [&] {
      const std::vector<ItemResult> results = send(documents);
      for (size_t i = 0; i < results.size(); ++i) {
        // A run is sent again while any of its documents may yet succeed.
        const bool is_news = results[i].outcome.verdict != Outcome::kStored;
        if (is_news && owners[i]->verdict != Outcome::kRetry) *owners[i] = results[i].outcome;
      }
      documents.clear();
      owners.clear();
      bytes = 0;
    };
    for (size_t i = 0; i < records.size(); ++i) {
      if (!records[i].run) continue;
      for_each_gpu_document(*records[i].run, job_index(), [&](Document document) {
        if (bytes + bulk_size(document) > BulkSender::kMaxRequestBytes) flush();
        bytes += bulk_size(document);
        documents.push_back(std::move(document));
        owners.push_back(&outcomes[i]);
      });
    }
    flush();
    return outcomes;
  }

  void make_searchable() override {
    // Refused for a write-only role; the server's own refresh then follows within a second.
    for (const std::string& index : written_indices_) {
      client_.request("POST", "/" + url_escape(index) + "/_refresh");
    }
    written_indices_.clear();
  }

  Strings set_up(bool /*rebuild*/) override {
    return {map_job_index(client_), install_template(client_, true)};
  }

 private:
  const std::string& job_index() const { return client_.address().job_index; }

  std::vector<ItemResult> send(const std::vector<Document>& documents,
                               bool needs_job_index = false) {
    std::set<Time*> due;
    if (needs_job_index && now() - job_index_mapped_ > kRemapPeriod) due.insert(&job_index_mapped_);
    for (const Document& document : documents) {
      Time& prepared = document.index == job_index() ? job_index_mapped_ : template_installed_;
      if (now() - prepared > kRemapPeriod) due.insert(&prepared);
      written_indices_.insert(document.index);
    }
    for (const Time* prepared : due) {
      try {
        prepared == &job_index_mapped_ ? map_job_index(client_) : install_template(client_, false);
      } catch (const Error&) {
        continue;  // the role may not allow it, and dynamic mapping serves too
      }
    }
    std::vector<ItemResult> results = bulk_.send(documents);
    for (Time* prepared : due) *prepared = now();
    return results;
  }

  // The ids among these that the job index holds as imported runs. None if we may not read it.
  NameSet imported_among(const Strings& ids) {
    const Reply reply =
        client_.request("POST", "/" + url_escape(job_index()) + "/_mget?_source=source",
                        json::Builder().object().texts("ids", ids).finish());
    if (reply.status >= 400 && reply.status < 500 && reply.status != 429) return {};
    NameSet imported;
    const json::Document answer = reply.parsed();
    for (const json::Value& found : json::array(answer, "docs")) {
      const json::Value* fields = json::find(found, "_source");
      Run stored;
      if (fields != nullptr) stored.source = json::text(*fields, "source");
      if (!stored.is_first_hand()) imported.insert(json::text(found, "_id"));
    }
    return imported;
  }

  void replace_imported(const std::vector<Record>& records, const std::vector<Document>& documents,
                        std::vector<ItemResult>& results) {
    std::vector<size_t> blocked;
    Strings ids;
    for (size_t i = 0; i < records.size(); ++i) {
      if (!results[i].existed || !records[i].run || !records[i].run->is_first_hand()) continue;
      blocked.push_back(i);
      ids.push_back(records[i].id);
    }
    if (ids.empty()) return;
    NameSet imported = imported_among(ids);
    std::vector<Document> replacements;
    std::vector<ItemResult*> owners;
    for (const size_t i : blocked) {
      if (imported.erase(records[i].id) == 0) continue;
      replacements.push_back(documents[i]);
      replacements.back().overwrites = true;
      owners.push_back(&results[i]);
    }
    const std::vector<ItemResult> replaced = bulk_.send(replacements);
    for (size_t i = 0; i < replaced.size(); ++i) *owners[i] = replaced[i];
  }

  Client client_;
  BulkSender bulk_;
  Time job_index_mapped_ = 0;
  Time template_installed_ = 0;
  NameSet written_indices_;
};

}  // namespace

std::unique_ptr<Writer> open_writer(const StoreOptions& options,
                                    const std::atomic<bool>* cancelled) {
  return std::make_unique<ElasticWriter>(options, cancelled);
}

}  // namespace gpuidx::elastic
