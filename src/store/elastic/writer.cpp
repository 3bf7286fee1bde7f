#include <map>
#include <set>

#include "base/error.h"
#include "record/run_json.h"
#include "store/backends.h"
#include "store/elastic/bulk.h"
#include "store/elastic/mappings.h"
#include "store/elastic/stored_copies.h"

namespace gpuidx::elastic {
namespace {

// A rollover or a deleted index loses the mappings.
constexpr Time kRemapPeriod = kHour;

using Positions = std::vector<size_t>;

// For each record, the position of the one that counts among the copies of its run in the batch.
Positions best_copies(const std::vector<Record>& records) {
  std::map<std::string_view, size_t> best;
  for (size_t i = 0; i < records.size(); ++i) {
    if (!records[i].run) continue;
    size_t& known = best.try_emplace(records[i].id, i).first->second;
    if (!records[known].run->is_first_hand()) known = i;
  }
  Positions positions(records.size());
  for (size_t i = 0; i < records.size(); ++i)
    positions[i] = records[i].run ? best[records[i].id] : i;
  return positions;
}

class ElasticWriter : public Writer {
 public:
  ElasticWriter(const StoreOptions& options, const std::atomic<bool>* cancelled)
      : Writer(options), client_(options, cancelled), bulk_(client_) {}

  std::vector<Receipt> write(const std::vector<Record>& records) override {
    std::vector<Receipt> receipts(records.size());
    const Positions best = best_copies(records);
    std::map<std::string, Positions> blocked;  // runs, by the index that has their ids
    const auto create = [&](const BulkSender::Add& add) {
      for (size_t i = 0; i < records.size(); ++i) {
        if (best[i] != i) continue;
        add(document_for(records[i]), [&, i](const ItemResult& result) {
          receipts[i] = result.receipt;
          if (!result.existed || !records[i].run) return;
          blocked[result.index.empty() ? job_index() : result.index].push_back(i);
        });
      }
    };
    // Readers take a missing job index for an error, also before the first job has ended.
    send(create, !records.empty() && records[0].kind == Kind::kMark);
    const auto asks_for_timestamp = [](const Receipt& each) {
      return may_lack_timestamp(each.reason);
    };
    if (!is_data_stream_ && std::any_of(receipts.begin(), receipts.end(), asks_for_timestamp)) {
      is_data_stream_ = true;
      return write(records);
    }
    for (const auto& [index, positions] : blocked)
      replace_imported(index, positions, records, receipts);
    for (size_t i = 0; i < records.size(); ++i) {
      if (best[i] == i) continue;
      const Receipt& better = receipts[best[i]];
      receipts[i] = better.verdict == Receipt::kStored ? Receipt{Receipt::kStored, "", true}
                                                       : Receipt{Receipt::kRetry, better.reason};
    }
    return receipts;
  }

  bool keeps_gpu_documents() const override { return true; }

  std::vector<Receipt> write_gpu_documents(const std::vector<Record>& records) override {
    std::vector<Receipt> receipts(records.size());
    send([&](const BulkSender::Add& add) {
      for (size_t i = 0; i < records.size(); ++i) {
        if (!records[i].run) continue;
        const auto tell = [&receipt = receipts[i]](const ItemResult& result) {
          // A run is sent again while any of its documents may yet succeed.
          const bool is_news = result.receipt.verdict != Receipt::kStored;
          if (is_news && receipt.verdict != Receipt::kRetry) receipt = result.receipt;
        };
        for_each_gpu_document(*records[i].run, job_index(),
                              [&](Document document) { add(std::move(document), tell); });
      }
    });
    return receipts;
  }

  void make_searchable() override {
    // Refused for a write-only role; the server's own refresh then follows within a second.
    for (const std::string& index : written_indices_) {
      client_.request("POST", "/" + url_escape(index) + "/_refresh");
    }
    written_indices_.clear();
  }

 private:
  const std::string& job_index() const { return client_.address().job_index; }

  Document document_for(const Record& record) const {
    Document document = to_document(record, job_index());
    if (is_data_stream_ && record.run) add_stream_timestamp(document, *record.run);
    return document;
  }

  void send(const std::function<void(const BulkSender::Add&)>& produce,
            bool needs_job_index = false) {
    std::set<Time*> tried;
    const auto prepare = [&](bool is_job_index) {
      Time& last = is_job_index ? job_index_mapped_ : template_installed_;
      if (now() - last <= kRemapPeriod || !tried.insert(&last).second) return;
      try {
        if (is_job_index) {
          map_job_index(client_);
        } else {
          install_template(client_, false);
        }
      } catch (const Error&) {
        // The role may not allow it, and dynamic mapping serves too.
      }
    };
    if (needs_job_index) prepare(true);
    bulk_.send([&](const BulkSender::Add& add) {
      produce([&](Document document, BulkSender::ResultSink tell) {
        prepare(document.is_job_record);
        written_indices_.insert(document.index);
        add(std::move(document), std::move(tell));
      });
    });
    for (Time* last : tried) *last = now();
  }

  void replace_imported(const std::string& index, const Positions& blocked,
                        const std::vector<Record>& records, std::vector<Receipt>& receipts) {
    const Receipt changing{Receipt::kRetry, "the stored copy is changing, or cannot be read now"};
    Strings ids;
    for (const size_t i : blocked) ids.push_back(records[i].id);
    std::vector<StoredCopy> copies = fetch_copies(client_, index, ids);
    std::map<size_t, StoredCopy> outdated;
    for (size_t k = 0; k < copies.size(); ++k) {
      const size_t i = blocked[k];
      if (copies[k].standing == StoredCopy::kUnknown) {
        receipts[i] = changing;
      } else if (copies[k].standing == StoredCopy::kStays) {
        receipts[i].is_outranked = !records[i].run->is_first_hand();
      } else if (!copies[k].run || run_to_json(*copies[k].run) != records[i].json) {
        outdated.emplace(i, std::move(copies[k]));
      }
    }
    // First, because only the old record tells which they are.
    delete_gpu_documents(outdated);
    send([&](const BulkSender::Add& add) {
      for (const auto& [i, copy] : outdated) {
        Document document = document_for(records[i]);
        document.index = index;
        document.action = Document::kOverwrite;
        document.expected = copy.version;
        add(std::move(document), [&, &receipt = receipts[i]](const ItemResult& result) {
          receipt = result.existed ? changing : result.receipt;
        });
      }
    });
  }

  void delete_gpu_documents(const std::map<size_t, StoredCopy>& copies) {
    try {
      send([&](const BulkSender::Add& add) {
        for (const auto& [position, copy] : copies) {
          if (!copy.run) continue;
          for_each_gpu_document(*copy.run, job_index(), [&](const Document& old) {
            add({old.index, old.id, "", Document::kDelete}, [](const ItemResult& /*result*/) {});
          });
        }
      });
    } catch (const Error&) {
      // They never hold back a job record, and our readers do not use those of imported runs.
    }
  }

  Client client_;
  BulkSender bulk_;
  Time job_index_mapped_ = 0;
  Time template_installed_ = 0;
  bool is_data_stream_ = false;  // learnt from a refusal, as asking would need more privileges
  NameSet written_indices_;
};

}  // namespace

std::unique_ptr<Writer> open_writer(const StoreOptions& options,
                                    const std::atomic<bool>* cancelled) {
  return std::make_unique<ElasticWriter>(options, cancelled);
}

}  // namespace gpuidx::elastic
