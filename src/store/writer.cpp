#include "store/writer.h"

#include <fcntl.h>

#include "base/error.h"
#include "store/backends.h"
#include "store/directory/as_owner.h"

namespace gpuidx {

std::unique_ptr<Writer> open_writer(const StoreOptions& options,
                                    const std::atomic<bool>* cancelled) {
  return options.is_directory() ? directory::open_writer(options)
                                : elastic::open_writer(options, cancelled);
}

bool can_write_directory_store(const std::string& location) {
  const directory::AsOwner as_owner(location);
  try {
    // By trying, because access() would answer for root.
    remove_file(File(location + "/." + unique_name(), O_WRONLY | O_CREAT | O_EXCL).path());
    return true;
  } catch (const Error&) {
    return false;
  }
}

void require_stored(const std::vector<Receipt>& receipts, const std::string& what) {
  for (const Receipt& receipt : receipts) {
    if (receipt.verdict != Receipt::kStored) fail("{} not stored: {}", what, receipt.reason);
  }
}

void add_gpu_documents(Writer& writer, const std::vector<Record>& records, std::string& fault) {
  try {
    if (!records.empty()) require_stored(writer.write_gpu_documents(records), "GPU documents were");
  } catch (const Error& error) {
    fault = error.what();
  }
}

std::vector<Receipt> write_with_gpu_documents(Writer& writer, const std::vector<Record>& records,
                                              std::string& gpu_fault) {
  std::vector<Receipt> receipts = writer.write(records);
  std::vector<Record> stored;
  for (size_t i = 0; i < records.size(); ++i) {
    if (receipts[i].verdict != Receipt::kStored || receipts[i].is_outranked) continue;
    if (needs_gpu_documents(writer, records[i])) stored.emplace_back().run = records[i].run;
  }
  add_gpu_documents(writer, stored, gpu_fault);
  return receipts;
}

}  // namespace gpuidx
