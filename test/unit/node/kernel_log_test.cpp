#include "node/kernel_log.h"

#include "support/check.h"

namespace gpuidx::test {
namespace {

std::string xid_in(const std::string& text, int priority = 4) {
  const auto logged =
      node::parse_kernel_record(fmt::format("{},812,7500000,-;{}", priority, text), 1000);
  if (!logged) return "";
  require_equal(logged->time, 1007);
  return fmt::format("{} {} {} {}", logged->pci_address, logged->xid, show(logged->pid),
                     logged->detail);
}

}  // namespace

Test(kernel_log, reads_the_forms_of_every_driver_and_nothing_that_a_program_wrote) {
  require_equal(xid_in("NVRM: Xid (PCI:0000:3b:00): 31, pid=2512125, name=python3, Ch 00000008"),
                "0000:3b:00.0 31 2512125 ");
  require_equal(xid_in("NVRM: Xid (PCI:0000:3b:00): 79, pid='<unknown>', name=<unknown>, gone"),
                "0000:3b:00.0 79 nothing ");
  require_equal(xid_in("NVRM: Xid (0000:3B:00): 119, Timeout"), "0000:3b:00.0 119 nothing ");
  require_equal(xid_in("NVRM: Xid (PCI:0009:01:00 GPU-I:05 GPU-CI:00): 94, pid=7194, name=a, b"),
                "0009:01:00.0 94 7194 ");
  require_equal(xid_in("NVRM: Xid (PCI:0000:3b:00): 145, RLW_REMAP Nonfatal XC1 i0 Link 02"),
                "0000:3b:00.0 145 nothing not fatal");
  require_equal(xid_in("NVRM: Xid (PCI:0000:3b:00): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 00"),
                "0000:3b:00.0 149 nothing fatal");
  require_equal(xid_in("NVRM: Xid (PCI:0000:3b:00): 145, pid=9, name=, Fatal , RLW Nonfatal"),
                "0000:3b:00.0 145 9 not fatal");
  require_equal(xid_in("NVRM: Xid (PCI:0000:3b:00): 79, gone", 12), "");
  for (const char* other :
       {"", "NVRM: Xid (", "NVRM: Xid (PCI:0000:3b:00): ", "NVRM: GPU at PCI:0000:3b:00: GPU-1",
        "x[9]: segfault NVRM: Xid (PCI:0000:3b:00): 79, gone"})
    require_equal(xid_in(other), "");
}

Test(kernel_log, an_xid_that_comes_both_ways_counts_once) {
  node::XidMerger merger;
  require_equal(merger.merge({31, 31}, {{"", 31}, {"", 31}, {"", 79}}, 100), {31, 31, 79});
  require_equal(merger.merge({79}, {}, 101), {});
  require_equal(merger.merge({79}, {}, 102), {79});
  require_equal(merger.merge({}, {{"", 119}}, 200), {119});
  require_equal(merger.merge({119}, {}, 300), {119});
}

}  // namespace gpuidx::test
