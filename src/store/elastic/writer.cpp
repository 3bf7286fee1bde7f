#include <map>
#include <set>

#include "base/error.h"
#include "record/run_json.h"
#include "store/backends.h"
#include "store/elastic/bulk.h"
#include "store/elastic/mappings.h"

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

// An answer that asking again will not change.
bool is_final_refusal(const Reply& reply) {
  return reply.status >= 400 && reply.status < 500 && reply.status != 429;
}

// A run in the index that any other copy replaces.
struct ImportedCopy {
  Document::Version version;
  std::optional<Run> run = {};  // unless it is no run that we can read
};

ImportedCopy imported_copy(const json::Value& found) {
  ImportedCopy copy{{json::integer(found, "_seq_no").value_or(0),
                     json::integer(found, "_primary_term").value_or(0)}};
  try {
    drop_stream_timestamp(found, copy.run.emplace(run_from_json(found["_source"])));
  } catch (const Error&) {
    // All the more reason to replace it.
  }
  return copy;
}

Receipt changing() {
  return {Receipt::kRetry, "the stored copy is changing, or cannot be read now"};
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

  std::optional<std::string> read_back(const Record& record) override {
    if (!may_read_back_) return std::nullopt;
    const Document document = document_for(record);
    const Reply reply =
        client_.request("GET", "/" + document.index + "/_doc/" + url_escape(document.id));
    if (reply.is(404, R"("found":false)") || reply.is(404, "index_not_found_exception")) return "";
    may_read_back_ = reply.status != 403;  // asking again would only fill the server's audit log
    if (is_final_refusal(reply) && reply.status != 401) return std::nullopt;
    const json::Document answer = reply.parsed();
    const json::Value* stored = json::find(answer, "_source");
    return stored != nullptr ? std::optional(json::serialize(*stored)) : std::nullopt;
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

  // The copies that stand in the way of these runs and are to be replaced, by the runs' positions.
  // Unlike a search, this sees what was written a moment ago.
  std::map<size_t, ImportedCopy> find_outdated(const std::string& index, const Positions& blocked,
                                               const std::vector<Record>& records,
                                               std::vector<Receipt>& receipts) {
    Strings ids;
    for (const size_t i : blocked) {
      ids.push_back(records[i].id);
      receipts[i].is_outranked = !records[i].run->is_first_hand();
    }
    const Reply reply = client_.request("POST", "/" + url_escape(index) + "/_mget",
                                        json::Builder().object().texts("ids", ids).finish());
    if (is_final_refusal(reply)) return {};  // what we may not read stays
    const json::Document answer = reply.parsed();
    const auto copies = json::array(answer, "docs");
    if (copies.Size() != ids.size()) {
      fail("the server answered for {} documents, and {} were asked for", copies.Size(),
           ids.size());
    }
    std::map<size_t, ImportedCopy> outdated;
    auto position = blocked.begin();
    for (const json::Value& found : copies) {
      const size_t i = *position++;
      const json::Value* error = json::find(found, "error");
      if (error != nullptr && starts_with(describe_error(*error), "security_exception")) continue;
      if (json::boolean(found, "found") != true) receipts[i] = changing();
      const json::Value* stored = json::find(found, "_source");
      if (stored == nullptr || is_first_hand(*stored)) continue;
      receipts[i].is_outranked = false;
      ImportedCopy copy = imported_copy(found);
      if (!copy.run || run_to_json(*copy.run) != records[i].json)
        outdated.emplace(i, std::move(copy));
    }
    return outdated;
  }

  void replace_imported(const std::string& index, const Positions& blocked,
                        const std::vector<Record>& records, std::vector<Receipt>& receipts) {
    const auto outdated = find_outdated(index, blocked, records, receipts);
    // First, because only the old record tells which they are.
    delete_gpu_documents(outdated);
    send([&](const BulkSender::Add& add) {
      for (const auto& [i, copy] : outdated) {
        Document document = document_for(records[i]);
        document.index = index;
        document.action = Document::kOverwrite;
        document.expected = copy.version;
        add(std::move(document), [&, &receipt = receipts[i]](const ItemResult& result) {
          receipt = result.existed ? changing() : result.receipt;
        });
      }
    });
  }

  void delete_gpu_documents(const std::map<size_t, ImportedCopy>& copies) {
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
  bool may_read_back_ = true;
  NameSet written_indices_;
};

}  // namespace

std::unique_ptr<Writer> open_writer(const StoreOptions& options,
                                    const std::atomic<bool>* cancelled) {
  return std::make_unique<ElasticWriter>(options, cancelled);
}

}  // namespace gpuidx::elastic
