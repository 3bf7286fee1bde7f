#include "node/card_mapping.h"

#include "support/check.h"

namespace gpuidx::test {
namespace {

using Identities = std::vector<std::optional<node::Identity>>;

// In PCI order; -1 is a card that never answered.
Identities cards_with_minors(const std::vector<int>& minors) {
  Identities cards;
  for (const int minor : minors) {
    cards.emplace_back();
    if (minor >= 0) cards.back() = {"", "", {fmt::format("nvidia{}", minor)}};
  }
  return cards;
}

node::Listing listing_of(const std::vector<int>& minors) {
  node::Listing listing;
  for (const int minor : minors) listing.files.push_back({fmt::format("/dev/nvidia{}", minor)});
  return listing;
}

std::vector<int> placed(const node::Listing& listing, const Identities& cards) {
  std::vector<int> positions;
  for (const node::Placement& placement : node::place_gpus(listing, cards)) {
    require_equal(placement.doubt.empty(), placement.card.has_value());
    positions.push_back(placement.card ? static_cast<int>(*placement.card) : -1);
  }
  return positions;
}

}  // namespace

Test(card_mapping, counts_the_gpu_lines_and_ignores_their_index) {
  const node::Listing listing = node::parse_listing(
      "slurmd: GRES_PARSABLE[gpu](1):t0|16|(null)|-1,0|/dev/nvidia7|HAS_FILE\n"
      "slurmd: Gres Name=mps Type=a Count=0 Index=3 ID=7565421 File=/dev/nvidia3 (null)\n"
      "slurmd: Gres Name=gpu Type=a Count=1 Index=3 ID=7696487 File=/dev/nvidia3 (null)\r\n"
      "Gres Name=gpu Type=b Count=3 Index=0 ID=7696487 File=/dev/nvidia[2,0-1] Links=(null)\n");
  require_equal(listing.files, listing_of({3, 2, 0, 1}).files);
  require_equal(listing.allows_sharing, false);
  require_equal(placed(listing, cards_with_minors({2, 3, 0, 1})), {1, 0, 2, 3});
}

Test(card_mapping, a_mig_instance_is_one_gpu_on_its_parent_card) {
  const node::Listing listing = node::parse_listing(
      "Gres Name=shard Type=(null) Count=8 ID=1 Links=(null)\n"
      "Gres Name=gpu Count=1 File=/dev/nvidia1,/dev/nvidia-caps/nvidia-cap12\n"
      "Gres Name=gpu Count=1 File=/dev/nvidia1,/dev/nvidia-caps/nvidia-cap21\n"
      "Gres Name=gpu Count=1 File=/dev/nvidia0\n");
  require_equal(listing.allows_sharing, true);
  require_equal(placed(listing, cards_with_minors({0, 1})), {1, 1, 0});
  const auto placements = node::place_gpus(listing, cards_with_minors({0, 1}));
  require(placements[1].is_partition && !placements[2].is_partition, "only MIG is a partition");
}

Test(card_mapping, refuses_a_listing_that_leaves_the_order_open) {
  const auto refuses = [](const char* output, const char* cause) {
    require_error([&] { node::parse_listing(output); }, cause);
  };
  refuses("slurmd: error: something\n", "no GPU with a device file");
  refuses("Gres Name=gpu Type=a Count=4 ID=7696487\n", "4 GPUs with 0 device files");
  refuses("Gres Name=gpu Count=2 File=/dev/nvidia[0-2]\n", "2 GPUs with 3 device files");
  refuses("Gres Name=gpu Count=2 File=/dev/nvidia[0,0]\n", "twice");
  refuses("Gres Name=gpu Count=2 File=/dev/nvidia[0-4000000000]\n", "up to 1024");
}

Test(card_mapping, a_dead_card_puts_the_others_in_doubt_only_if_the_listing_skips_it) {
  require_equal(placed(listing_of({0, 1, 2}), cards_with_minors({0, -1, 2})), {0, -1, 2});
  require_equal(placed(listing_of({0, 2}), cards_with_minors({0, -1, 2})), {-1, -1});
}

Test(card_mapping, the_running_slurmd_keeps_its_numbers) {
  const node::Listing first = listing_of({0, 1, 2, 3});
  require_equal(node::reconcile(first, listing_of({0, 2, 3})).files, first.files);
  require_equal(
      placed(node::reconcile(first, listing_of({0, 2, 1, 3})), cards_with_minors({0, 1, 2, 3})),
      {0, -1, -1, 3});
}

}  // namespace gpuidx::test
