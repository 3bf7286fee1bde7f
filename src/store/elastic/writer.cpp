#include <map>

#include "base/error.h"
#include "store/backends.h"
#include "store/elastic/bulk.h"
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
    std::vector<Outcome> outcomes(records.size());
    std::map<std::string, size_t> blocked;  // first-hand runs whose ids the index has
    // Readers take a missing job index for an error, also before the first job has ended.
    const bool has_status = !records.empty() && records[0].kind == Kind::kMark;
    const auto create = [&](const BulkSender::Add& add) {
      for (size_t i = 0; i < records.size(); ++i) {
        const Record& record = records[i];
        add(to_document(record, job_index()), [&, i](const ItemResult& result) {
          outcomes[i] = result.outcome;
          if (result.existed && record.run && record.run->is_first_hand()) {
            blocked.emplace(record.id, i);
          }
        });
      }
    };
    send(create, has_status);
    if (blocked.empty()) return outcomes;
    send([&](const BulkSender::Add& add) {
      for (const std::string& id : imported_among(blocked)) {
        const size_t i = blocked.at(id);
        add({job_index(), id, records[i].json, true},
            [&, i](const ItemResult& result) { outcomes[i] = result.outcome; });
      }
    });
    return outcomes;
  }

  bool keeps_gpu_documents() const override { return true; }

  std::vector<Outcome> write_gpu_documents(const std::vector<Record>& records) override {
    std::vector<Outcome> outcomes(records.size());
    send([&](const BulkSender::Add& add) {
      for (size_t i = 0; i < records.size(); ++i) {
        if (!records[i].run) continue;
        const auto tell = [&outcome = outcomes[i]](const ItemResult& result) {
          // A run is sent again while any of its documents may yet succeed.
          const bool is_news = result.outcome.verdict != Outcome::kStored;
          if (is_news && outcome.verdict != Outcome::kRetry) outcome = result.outcome;
        };
        for_each_gpu_document(*records[i].run, job_index(),
                              [&](Document document) { add(std::move(document), tell); });
      }
    });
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

  void send(const std::function<void(const BulkSender::Add&)>& produce,
            bool needs_job_index = false) {
    std::set<Time*> tried;
    const auto prepare = [&](bool is_job_index) {
      Time& last = is_job_index ? job_index_mapped_ : template_installed_;
      if (now() - last <= kRemapPeriod || !tried.insert(&last).second) return;
      try {
        is_job_index ? map_job_index(client_) : install_template(client_, false);
      } catch (const Error&) {
        // The role may not allow it, and dynamic mapping serves too.
      }
    };
    if (needs_job_index) prepare(true);
    bulk_.send([&](const BulkSender::Add& add) {
      produce([&](Document document, BulkSender::ResultSink tell) {
        prepare(document.index == job_index());
        written_indices_.insert(document.index);
        add(std::move(document), std::move(tell));
      });
    });
    for (Time* last : tried) *last = now();
  }

  // The ids among these that the job index holds as imported runs. None if we may not read it.
  NameSet imported_among(const std::map<std::string, size_t>& blocked) {
    Strings ids;
    for (const auto& [id, position] : blocked) ids.push_back(id);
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
