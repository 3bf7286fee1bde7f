#include "node/card_mapping.h"

#include <cstring>
#include <set>

#include "base/error.h"
#include "base/host_list.h"

namespace gpuidx::node {
namespace {

std::string_view listed_value(std::string_view line, const std::string& key) {
  const size_t at = line.find(" " + key + "=");
  if (at == std::string_view::npos) return {};
  line.remove_prefix(at + key.size() + 2);
  return trim(line.substr(0, line.find(' ')));
}

void add_listed_gpus(std::string_view line, Listing& listing) {
  const uint32_t count = to_uint32(listed_value(line, "Count")).value_or(0);
  const Strings files = expand_device_files(listed_value(line, "File"));
  if (count == 1 && !files.empty()) {
    listing.files.push_back(files);
  } else if (count == files.size()) {
    for (const std::string& file : files) listing.files.push_back({file});
  } else {
    fail("it lists {} GPUs with {} device files", count, files.size());
  }
  if (listing.files.size() > kMaxGpusPerNode) fail("it lists over {} GPUs", kMaxGpusPerNode);
}

Placement place(const Strings& files, const std::vector<std::optional<Identity>>& identities,
                const Strings& partitions) {
  Placement placement;
  std::set<size_t> cards;
  for (const std::string& file : files) {
    const std::string name = basename(file.c_str());
    placement.is_partition |= starts_with(name, "nvidia-cap") || contains(partitions, name);
    for (size_t card = 0; card < identities.size(); ++card) {
      if (!identities[card] || !contains(identities[card]->device_names, name)) continue;
      if (cards.insert(card).second) placement.device_file = file;
    }
  }
  if (cards.size() == 1) {
    placement.card = *cards.begin();
  } else if (placement.is_partition) {
    placement.doubt = join(files, ",") + " is part of a card that the driver does not name";
  } else if (files.empty()) {
    placement.doubt = "the GPUs are listed differently than when slurmd started; restart slurmd";
  } else {
    placement.doubt =
        fmt::format("{} belongs to {} cards that answer", join(files, ","), cards.size());
  }
  return placement;
}

}  // namespace

Strings expand_device_files(std::string_view text) {
  try {
    return expand_hosts(text);
  } catch (const Error&) {
    fail("'{:.80}' is not a list of up to {} device files", text, kMaxGpusPerNode);
  }
}

Listing parse_listing(std::string_view output) {
  Listing listing;
  listing.allows_sharing = false;
  for (const std::string_view line : split(output, '\n')) {
    if (line.find("Gres Name=") == std::string_view::npos) continue;
    const std::string padded = " " + std::string(line);
    const std::string_view name = listed_value(padded, "Name");
    if (name == "gpu") add_listed_gpus(padded, listing);
    const bool is_share = name == "shard" || name == "mps";
    if (is_share && listed_value(padded, "Count") != "0") listing.allows_sharing = true;
  }
  if (listing.files.empty()) fail("it lists no GPU with a device file");
  const std::set<Strings> distinct(listing.files.begin(), listing.files.end());
  if (distinct.size() < listing.files.size()) fail("it lists a device file twice");
  return listing;
}

Listing reconcile(const Listing& first, const Listing& fresh) {
  auto next = first.files.begin();
  const bool has_only_lost = std::all_of(fresh.files.begin(), fresh.files.end(), [&](auto& files) {
    next = std::find(next, first.files.end(), files);
    return next != first.files.end();
  });
  Listing agreed{has_only_lost ? first.files : fresh.files,
                 first.allows_sharing || fresh.allows_sharing};
  for (size_t index = 0; index < agreed.files.size(); ++index) {
    if (index >= first.files.size() || first.files[index] != agreed.files[index]) {
      agreed.files[index].clear();
    }
  }
  return agreed;
}

std::vector<Placement> place_gpus(const Listing& listing,
                                  const std::vector<std::optional<Identity>>& identities,
                                  const Strings& partitions) {
  std::vector<Placement> placements;
  bool all_are_placed = true;
  for (const Strings& files : listing.files) {
    all_are_placed &=
        placements.emplace_back(place(files, identities, partitions)).card.has_value();
  }
  // Autodetection skips a dead card and numbers the rest anew, which the running slurmd has not.
  if (all_are_placed && contains(identities, std::nullopt)) {
    const char* doubt =
        "a card that does not answer is not listed, so the others may be renumbered";
    placements.assign(placements.size(), {std::nullopt, "", false, doubt});
  }
  return placements;
}

}  // namespace gpuidx::node
