#include "node/device.h"
#include "support/check.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

struct AmdSysfs {
  Scratch scratch;
  Strings known;

  void put(const std::string& file, const std::string& text, int render = 128) const {
    scratch.write(fmt::format("class/drm/renderD{}/device/{}", render, file), text + "\n");
  }

  // A directory fails to be read, as the driver's files do with EBUSY or EOPNOTSUPP.
  void refuse(const std::string& file) const {
    output_of(fmt::format("rm -f {0}; mkdir -p {0}",
                          scratch.path("class/drm/renderD128/device/" + file)));
  }

  std::unique_ptr<node::Device> card(const std::string& pci_id) {
    put("uevent", "DRIVER=amdgpu\nPCI_ID=1002:" + pci_id);
    put("gpu_busy_percent", "80");
    put("hwmon/hwmon1/power1_average", "500000000");
    put("hwmon/hwmon1/power1_input", "300000000");
    known.clear();
    auto found = std::move(node::find_amd_cards(scratch.path(), known).at(0));
    found->identify();
    return found;
  }
};

}  // namespace

Test(amdgpu, tells_memory_activity_and_the_clock_where_the_card_does) {
  AmdSysfs sysfs;
  require(!sysfs.card("74A1")->read().memory_util && !sysfs.card("74A1")->read().megahertz,
          "not told");
  sysfs.put("mem_busy_percent", "41");
  sysfs.put("hwmon/hwmon1/freq1_input", "2100000000");
  require_equal(sysfs.card("74A1")->read().memory_util, 41);
  require_equal(sysfs.card("7408")->read().megahertz, 2100);
}

Test(amdgpu, the_link_is_the_one_above_the_cards_own_switch) {
  AmdSysfs sysfs;
  const std::string upstream = "devices/host/up/";
  for (const auto& [port, lanes] : {std::pair("", "4"), {"down/", "16"}, {"down/gpu/", "16"}}) {
    sysfs.scratch.write(upstream + port + "vendor", "0x1002\n");
    sysfs.scratch.write(upstream + port + "class",
                        ends_with(port, "gpu/") ? "0x038000\n" : "0x060400\n");
    sysfs.scratch.write(upstream + port + "current_link_width", lanes);
    sysfs.scratch.write(upstream + port + "max_link_width", "16");
  }
  output_of(fmt::format(
      "cd {}; mkdir -p class/drm/renderD128; ln -s $PWD/{}down/gpu class/drm/renderD128/device",
      sysfs.scratch.path(), upstream));
  require_equal(sysfs.card("74A1")->check().at("link_degraded").detail, "x4 of x16");
}

Test(amdgpu, neither_half_of_an_mi250_has_a_power_of_its_own) {
  AmdSysfs sysfs;
  for (const char* two_dies : {"7408", "740C"}) {
    const node::Reading reading = sysfs.card(two_dies)->read();
    require_equal(reading.util, 80);
    require_equal(reading.watts, std::nullopt);
  }
  require_equal(sysfs.card("740F")->read().watts, 500);  // an MI210
}

Test(amdgpu, tells_its_identity_and_its_faults) {
  AmdSysfs sysfs;
  sysfs.put("serial_number", "PCB042");
  sysfs.put("vbios_version", "113-D67301-063");
  const auto card = sysfs.card("740F");
  require_equal(card->identify().serial + " " + card->identify().vbios, "PCB042 113-D67301-063");
  require(card->check().empty(), "what it does not tell is not well");
  sysfs.put("ras/umc_err_count", "ue: 2\nce: 40\nde: 0");
  sysfs.put("ras/gfx_err_count", "ue: 1\nce: 0");
  sysfs.put("ras/gpu_vram_bad_pages", "0x00000001 : 0x00001000 : R\n0x00000002 : 0x00001000 : P");
  sysfs.put("current_link_width", "8");
  sysfs.put("max_link_width", "16");
  require(card->check() == node::Checks{{"ecc_uncorrected", 3},
                                        {"link_degraded", {1, "x8 of x16"}},
                                        {"row_remap_failed", 0},
                                        {"row_remap_pending", 1}},
          "the checks differ");
  output_of("rm -r " + sysfs.scratch.path("class"));
  require_error([&] { card->read(); }, "is gone");
}

Test(amdgpu, a_power_of_nothing_is_unknown) {
  AmdSysfs sysfs;
  const auto card = sysfs.card("74A1");
  sysfs.refuse("hwmon/hwmon1/power1_average");
  require_equal(card->read().watts, 300);
  sysfs.put("hwmon/hwmon1/power1_input", "0");
  require_equal(card->read().watts, std::nullopt);
}

Test(amdgpu, a_card_that_refuses_is_idle_only_if_it_is_suspended) {
  AmdSysfs sysfs;
  const auto card = sysfs.card("744C");
  sysfs.refuse("gpu_busy_percent");
  sysfs.refuse("unique_id");
  sysfs.put("power/runtime_status", "active");
  require_error([&] { card->read(); }, "gpu_busy_percent");
  require_error([&] { card->identify(); }, "unique_id");
  sysfs.put("power/runtime_status", "suspended");
  require_equal(card->read().util, 0);
  require_equal(card->read().watts, std::nullopt);
}

Test(amdgpu, cards_are_awaited_and_found_as_their_driver_brings_them_up) {
  const AmdSysfs sysfs;
  const auto put_on_bus = [&](const char* slot, const char* uevent) {
    sysfs.scratch.write(fmt::format("bus/pci/devices/{}/uevent", slot), uevent);
  };
  put_on_bus("a", "PCI_CLASS=40300\nPCI_ID=1002:AB30\n");
  put_on_bus("b", "DRIVER=vfio-pci\nPCI_CLASS=38000\nPCI_ID=1002:740C\n");
  node::CardSearch search(sysfs.scratch.path());
  require_equal(search.find_new(kHour).size(), 0);
  require_equal(search.awaits_driver(), false);
  put_on_bus("c", "PCI_CLASS=120000\nPCI_ID=1002:74A1\n");
  require_equal(search.find_new(2 * kHour).size(), 0);
  require_equal(search.awaits_driver(), true);
  for (const int render : {128, 129}) {
    sysfs.put("gpu_busy_percent", "0", render);
    require_equal(search.find_new(render * kHour).size(), 1);
  }
}

}  // namespace gpuidx::test
