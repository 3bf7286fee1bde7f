#include "store/writer.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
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

std::vector<Receipt> write_with_gpu_documents(Writer& writer, const std::vector<Record>& records,
                                              std::string& gpu_fault) {
  std::vector<Receipt> receipts = writer.write(records);
  std::vector<Record> stored;
  for (size_t i = 0; i < records.size(); ++i) {
    if (receipts[i].verdict != Receipt::kStored || receipts[i].is_outranked) continue;
    if (needs_gpu_documents(writer, records[i])) stored.emplace_back().run = records[i].run;
  }
  try {
    if (!stored.empty()) require_stored(writer.write_gpu_documents(stored), "GPU documents were");
  } catch (const Error& error) {
    gpu_fault = error.what();
  }
  return receipts;
}

bool needs_gpu_documents(const Writer& writer, const Record& record) {
  if (!writer.keeps_gpu_documents() || !record.run) return false;
  const GpuAllocation& holds = record.run->holds();
  return std::any_of(holds.begin(), holds.end(), [](auto& hold) { return !hold.indices.empty(); });
}

}  // namespace gpuidx
