// What the README, the manual and the man pages show.

#include "record/health.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

// Each "$ command" of the manual, with the output that it shows.
std::vector<std::pair<std::string, std::string>> manual_examples() {
  std::vector<std::pair<std::string, std::string>> examples;
  bool in_example = false;
  for (const std::string& line :
       lines_of(output_of("cd " + source_path("") + " && cat README.md doc/*.md"))) {
    if (starts_with(line, "$ ")) {
      examples.emplace_back(line.substr(2), "");
      in_example = true;
    } else if (starts_with(line, "```")) {
      in_example = false;
    } else if (in_example) {
      examples.back().second += line + "\n";
    }
  }
  return examples;
}

// The lines of the demo's output between a heading and the next.
std::string section(const std::string& output, const std::string& heading) {
  const size_t start = output.find("### " + heading);
  require(start != std::string::npos, heading + " is missing from:\n" + output);
  return output.substr(start, output.find("\n### ", start) - start);
}

// "job node index" for each GPU in the rows; `awk_fields` picks job, node and index list.
std::string each_gpu(const std::string& rows, const std::string& awk_fields) {
  return output_of(fmt::format(
      R"(awk '/^[0-9]/ {{ print {} }}' <<<{} | awk '{{ n = split($3, parts, ","); for (p = 1; p <= n; p++) {{)"
      R"( m = split(parts[p], ends, "-"); for (i = ends[1]; i <= ends[m]; i++) print $1, $2, i }} }}' | sort)",
      awk_fields, shell_quote(rows)));
}

// Returns the demo's output, once its table has been compared with its Prologs.
std::string run_demo(const std::string& arguments) {
  const Scratch scratch;
  std::string output = output_of(
      fmt::format("TMPDIR={} {} {}", scratch.path(), source_path("contrib/demo"), arguments));
  const std::string truth = each_gpu(section(output, "For comparison"), "$1, $2, $3");
  require_equal(lines_of(truth).size(), 12);
  require_equal(each_gpu(section(output, "Which GPUs did each"), "$1, $3, $4"), truth);
  require_equal(output_of("ls " + scratch.path()), "");
  require_equal(run("pgrep -f " + scratch.path() + "/gpuidx-.*/[m]unge").out, "");
  return output;
}

}  // namespace

Test(stored_manual, every_example_prints_what_it_shows) {
  const Scratch scratch;
  const std::string index = new_index_url();
  const auto examples = manual_examples();
  require(examples.size() >= 15, "the examples were not found");
  output_of(source_path("test/data/manual-history") + " >" + scratch.path("history"));
  const HealthEvent damage{"lab",
                           {"gpu01", 2},
                           "GPU-5f1c2e9a",
                           parse_utc("2026-03-30T06:09:55").value_or(0),
                           "row_remap_failed"};
  const CollectorReport heard{
      "lab", "gpu01", now(), kHour, kMarchFirst, 1, false, {{2, damage.gpu_uuid}}, {damage}};
  for (const std::string& store : {index, scratch.path("store")}) {
    require_equal(gpuidx("import --store " + store + " " + scratch.path("history")).status, 0);
    store_records(store, {to_record(heard)});
    for (const char* node : {"gpu02", "gpu03", "gpu04"}) {
      store_records(store, {to_record(CollectorReport{
                               "lab", node, now(), kHour, kMarchFirst, 1, false, {{0, "GPU-x"}}})});
    }
    for (const auto& [command, shown] : examples) {
      const Result result = run(
          fmt::format("export TZ=UTC SLURM_CONF=/nonexistent GPUIDX_CONF=/dev/null PATH={}:$PATH "
                      "GPUIDX_STORE={} INDEX={}; cd {}; {}",
                      stage_path("bin"), store, index, source_path("test/data"), command));
      require_equal(command + "\n" + result.out, command + "\n" + shown);
    }
  }
}

Test(stored_manual, every_other_command_line_is_accepted) {
  const Strings lines = lines_of(output_of(
      "cd " + source_path("") +
      R"( && grep -ohP '(^    (\$ )?|`)gpuidx \K[a-z]+( [^`#|>\[(]*)?(?=[`#|>]|$)' README.md doc/*.md doc/*/*.md | sort -u)"));
  require(lines.size() > 50, "the lines were not found");
  for (const std::string& line : lines) {
    const Result result = gpuidx(starts_with(line, "help") ? line : line + " --help");
    require(result.status == 0, line + ": " + result.err);
  }
}

Test(stored_manual, the_reference_is_what_the_help_says) {
  const Result changes =
      run(fmt::format("cd {}; PATH={}:$PATH ./make-commands | diff commands.md -",
                      source_path("doc/reference"), stage_path("bin")));
  require_equal(changes.out + changes.err, "");
}

Test(stored_manual, the_man_pages_render_cleanly_and_the_links_lead_somewhere) {
  for (const char* page : {"man1/gpuidx.1", "man5/jobcomp_gpuidx.5", "man8/gpuidx-node.8"}) {
    const Result rendered =
        run("groff -t -man -ww -Tascii -P-cbou " + stage_path("share/man/") + page);
    require_equal(rendered.err, "");
    require_contains(rendered.out, "SYNOPSIS");
    if (ends_with(page, ".1")) require_contains(rendered.out, "--set-aside");
  }
  const Strings links = lines_of(output_of(
      "cd " + source_path("") + R"( && grep -oP '\]\(\K[^):]+(?=\))' *.md doc/*.md doc/*/*.md)"));
  require(links.size() > 20, "the links were not found");
  for (const std::string& link : links) {
    const auto parts = split(link, ':');
    const std::string from(parts[0]);
    const auto address = split(parts[1], '#');
    const std::string target = source_path(
        address[0].empty() ? from : from.substr(0, from.rfind('/') + 1) + std::string(address[0]));
    const std::string check =
        address.size() == 1
            ? "test -e " + target
            : fmt::format(
                  R"(sed -n 's/^#\+ //p' {} | tr 'A-Z ' a-z- | tr -cd 'a-z0-9\n_-' | grep -x -- {})",
                  target, address[1]);
    require(run(check).status == 0, link + " leads nowhere");
  }
}

Test(demo, shows_the_prologs_indices_finds_the_bad_gpu_and_the_idle_start_and_cleans_up) {
  const std::string output = run_demo("");
  const Strings verdicts = lines_of(output_of("grep -E '^gpu0[^ ]* +suspect' <<<" +
                                              shell_quote(section(output, "Which GPU makes"))));
  require_equal(verdicts.size(), 1);
  require_contains(verdicts[0], "gpu03:2");
  for (const char* part :
       {"SN-gpu03-2", "Xid 48", "GPU hours: 0 of its", "gpuidx drain gpu03:2 --act"})
    require_contains(section(output, "What needs attention"), part);
  for (const char* part :
       {"gpu03:2 is out of service", "3 held, 1 down or drained", "OK: 1 GPU out"})
    require_contains(section(output, "One card leaves"), part);
  require_contains(section(output, "The card is mended"), "resumed by ");
  require_contains(section(output, "A job died"),
                   "It was the hardware: gpu04:1 fell off the bus (Xid 79)");
  require_contains(section(output, "A job looks busy"), "Look at gpu02:3 first");
  require_contains(section(output, "Held is not used"), "1 of 2 GPUs unused; idle for the first");
}

Test(demo, shows_the_same_by_curl) {
  const std::string output = run_demo("--opensearch --quick");
  const std::string by_curl = section(output, "The same by curl");
  for (const std::string& line :
       lines_of(each_gpu(section(output, "For comparison"), "$1, $2, $3"))) {
    const auto words = split(line, ' ');
    if (words[0] == "2") require_contains(by_curl, fmt::format("\"{}_gpu{}\"", words[1], words[2]));
  }
}

}  // namespace gpuidx::test
