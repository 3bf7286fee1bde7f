#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "base/file.h"
#include "record/record.h"
#include "store/store_options.h"

namespace gpuidx {

// What became of one record.
struct Receipt {
  enum Verdict {
    kStored,    // now, or already before
    kRetry,     // nothing is wrong with the record itself
    kRejected,  // sending it again unchanged will not help
  };
  Verdict verdict = kStored;
  std::string reason;
  bool is_outranked = false;  // stored as another copy, so this one must get no GPU documents
};

// Not safe to share between threads; open one for each.
class Writer {
 public:
  explicit Writer(StoreOptions options = {}) : options_(std::move(options)) {}
  virtual ~Writer() = default;

  bool is_directory() const { return options_.is_directory(); }

  // One receipt for each record, and what is stored is durable. Writing a record again is
  // harmless. Any run replaces an imported copy, GPU documents included; nothing replaces a
  // first-hand run. Throws Error if the store as a whole failed; any of the records may then have
  // been stored.
  virtual std::vector<Receipt> write(const std::vector<Record>& records) = 0;

  // Whether the store keeps a document for each run and GPU. They are a second, separate write,
  // so that trouble with them never holds back job records.
  bool keeps_gpu_documents() const { return !is_directory(); }
  virtual std::vector<Receipt> write_gpu_documents(const std::vector<Record>& records) {
    return std::vector<Receipt>(records.size());
  }

  // What is stored under the id of a record of the present: its JSON, or empty. Nothing if the
  // role may not read it. Throws Error.
  virtual std::optional<std::string> read_back(const Record& /*record*/) { return std::nullopt; }

  // What a directory may still take of its file system. Throws Error.
  virtual DiskRoom room() const { return {}; }

  // Lets the very next question see what was written, which can otherwise take a second.
  virtual void make_searchable() {}

  // Creates templates and mappings, or the directory and its index; repeatable. With `rebuild`,
  // a directory's index is made anew, and forgets lost records. Returns a line for each step.
  // Throws Error.
  Strings set_up(bool rebuild) const;

 protected:
  const StoreOptions options_;
};

// Does no I/O. Once `cancelled` is set, a waiting call throws within a moment.
std::unique_ptr<Writer> open_writer(const StoreOptions& options,
                                    const std::atomic<bool>* cancelled = nullptr);

// Whether the directory exists and a writer may create files in it. Root writes as its owner.
bool can_write_directory_store(const std::string& location);

// Throws Error, "<what> not stored: <the first reason>", unless all were.
void require_stored(const std::vector<Receipt>& receipts, const std::string& what);

template <typename Value>
void write_all(Writer& writer, const std::vector<Value>& values, const std::string& what) {
  std::vector<Record> records;
  records.reserve(values.size());
  for (const Value& value : values) records.push_back(to_record(value));
  require_stored(writer.write(records), what);
}

inline bool needs_gpu_documents(const Writer& writer, const Record& record) {
  return writer.keeps_gpu_documents() && record.run && record.run->has_indices();
}

// If any of them fails, `fault` is set to why.
void add_gpu_documents(Writer& writer, const std::vector<Record>& records, std::string& fault);
// Writes the records, and then the GPU documents of those that were stored.
std::vector<Receipt> write_with_gpu_documents(Writer& writer, const std::vector<Record>& records,
                                              std::string& gpu_fault);

}  // namespace gpuidx
