#include <algorithm>
#include <utility>

#include "store/backends.h"
#include "store/elastic/bulk.h"
#include "store/elastic/run_query.h"
#include "store/elastic/search.h"

namespace gpuidx::elastic {
namespace {

// What stands behind a name.
struct Backing {
  NameSet indices;
  NameSet aliases;       // that show all of one of those indices
  bool is_part = false;  // the name is an alias with a filter
};

Backing backing_of(Client& client, const std::string& name) {
  Backing backing;
  const json::Document answer = client.request("GET", "/" + url_escape(name) + "/_alias").parsed();
  for (const auto& [index, description] : answer.GetObject()) {
    backing.indices.insert(index.GetString());
    const json::Value* aliases = json::find(description, "aliases");
    if (aliases == nullptr || !aliases->IsObject()) continue;
    for (const auto& [alias, rule] : aliases->GetObject()) {
      if (json::find(rule, "filter") == nullptr) {
        backing.aliases.insert(alias.GetString());
      } else if (name == alias.GetString()) {
        backing.is_part = true;
      }
    }
  }
  return backing;
}

// Our other documents carry whichever name of the job index their writer was given. A name that
// also stands for other indices is another store's.
NameSet names_of_job_index(Client& client, const WarningSink& warn) {
  const std::string& given = client.address().job_index;
  NameSet names{given};
  try {
    const Backing own = backing_of(client, given);
    if (own.is_part) return names;
    names.insert(own.indices.begin(), own.indices.end());
    for (const std::string& alias : own.aliases) {
      const NameSet theirs = backing_of(client, alias).indices;
      if (std::includes(own.indices.begin(), own.indices.end(), theirs.begin(), theirs.end())) {
        names.insert(alias);
      } else {
        warn(fmt::format("{} is a part of {}; what was written under that name is left as it is",
                         given, alias));
      }
    }
  } catch (const Error& error) {
    warn(fmt::format("what was written under another name of {} is left as it is: {}", given,
                     error.what()));
  }
  return names;
}

class ElasticEditor : public Editor {
 public:
  ElasticEditor(const StoreOptions& options, WarningSink warn)
      : client_(options),
        bulk_(client_),
        warn_(std::move(warn)),
        names_(names_of_job_index(client_, warn_)) {}

  void begin(const Record& action) override {
    std::vector<Receipt> receipts;
    bulk_.send([&](const BulkSender::Add& add) {
      for (const std::string& name : names_) {
        add(to_document(action, name),
            [&](const ItemResult& result) { receipts.push_back(result.receipt); });
      }
    });
    require_stored(receipts, "the record of this action was");
    refresh(std::string(kStateIndex));
  }

  EditCount run(const Edit& edit, bool acts) override {
    const Clause own = text_in("job_index", names_);
    EditCount count;
    if (edit.kind == Kind::kRun) {
      // First, so that no GPU document is left over once its run has gone.
      edit_index(std::string(kGpuIndexPrefix) + "*", own, edit, acts, count);
      count.gpu_documents = std::exchange(count.changed, 0);
      edit_index(client_.address().job_index, exists("jobid"), edit, acts, count);
    } else {
      const Clause of_kind = text_in("kind", {std::string(kind_name(edit.kind))});
      edit_index(index_of(edit.kind, "*"), all_of({own, of_kind}), edit, acts, count);
    }
    return count;
  }

 private:
  void edit_index(const std::string& indices, const Clause& among, const Edit& edit, bool acts,
                  EditCount& count) {
    Clauses clauses{among, none_of({time_from("@end", edit.ended_before)})};
    if (!edit.users.empty()) {
      clauses.push_back(
          any_of({text_maybe_in("username", edit.users), none_of({exists("username")}),
                  number_in("user_id", numeric_ids(edit.users))}));
    }
    if (acts) refresh(indices);
    try {
      Search(client_, indices)
          .scroll(all_of(clauses), fmt::format(R"({},"seq_no_primary_term":true)", kUnsorted),
                  [&](const Hits& hits) { edit_page(hits, edit, acts, count); });
    } catch (const Refusal& refusal) {
      if (indices != kStateIndex || !refusal.reply.is(404, "index_not_found_exception")) throw;
    }
    if (acts && count.changed > 0) refresh(indices);
  }

  void refresh(const std::string& indices) {
    client_.request("POST", "/" + url_escape(indices) + "/_refresh");
  }

  void edit_page(const Hits& hits, const Edit& edit, bool acts, EditCount& count) {
    std::string fault;
    bulk_.send([&](const BulkSender::Add& add) {
      for (const json::Value& hit : hits) {
        std::optional<Document> document = changed_document(hit, edit, acts, count);
        if (!document || !acts) continue;
        // A record of the present that was renewed meanwhile is no longer old.
        const bool may_be_renewed = describes_present(edit.kind) && document->json.empty();
        add(std::move(*document), [&, may_be_renewed](const ItemResult& result) {
          if (result.existed && !may_be_renewed) fault = "a writer changed it meanwhile";
          if (result.receipt.verdict != Receipt::kStored) fault = result.receipt.reason;
        });
      }
    });
    if (!fault.empty()) fail("a {} record could not be changed: {}", kind_name(edit.kind), fault);
  }

  std::optional<Document> changed_document(const json::Value& hit, const Edit& edit, bool acts,
                                           EditCount& count) const {
    Document document{json::text(hit, "_index"), json::text(hit, "_id"), "", Document::kOverwrite};
    try {
      const auto text = edit.change(part_of(hit, "_source"));
      if (!text) return std::nullopt;
      document.json = *text;
    } catch (const Error& error) {
      ++count.unreadable;
      if (!acts) {
        warn_(fmt::format("document {} of {} is left as it is: {}", document.id, document.index,
                          error.what()));
      }
      return std::nullopt;
    }
    ++count.changed;
    if (document.json.empty()) document.action = Document::kDelete;
    document.expected = Document::Version{json::integer(hit, "_seq_no").value_or(0),
                                          json::integer(hit, "_primary_term").value_or(0)};
    return document;
  }

  Client client_;
  BulkSender bulk_;
  WarningSink warn_;
  NameSet names_;
};

}  // namespace

std::unique_ptr<Editor> open_editor(const StoreOptions& options, WarningSink warn) {
  return std::make_unique<ElasticEditor>(options, std::move(warn));
}

}  // namespace gpuidx::elastic
