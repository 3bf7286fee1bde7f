#include "cli/views/idle_mail.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/local_time.h"
#include "cli/views/usage_text.h"

namespace gpuidx::cli {

Mail idle_mail(std::string_view text, const watchdog::Decision& decision,
               const watchdog::Policy& policy) {
  constexpr std::string_view kSubject = "subject:";
  const Run& run = *decision.run;
  const std::string consequence =
      policy.cancel_after
          ? fmt::format("If that goes on for another {}, the job will be cancelled.",
                        format_duration(*policy.cancel_after - policy.warn_after))
          : "Others may be waiting for them.";
  const std::map<std::string, std::string, std::less<>> values{
      {"job", job_label(run)},
      {"name", run.job_name},
      {"user", run.username},
      {"account", run.account},
      {"cluster", run.cluster},
      {"nodes", run.nodes},
      {"gpus", counted(gpu_count(run.holds()), "GPU")},
      {"idle", format_seconds(decision.idle_seconds)},
      {"consequence", consequence}};
  std::string filled;
  for (std::string_view rest = trim(without_bom(text)); !rest.empty();) {
    const size_t length = rest[0] == '{' ? rest.find_first_of("}\n") : rest.npos;
    if (length == rest.npos || rest[length] != '}') {
      if (rest[0] != '\r') filled += rest[0];
      rest.remove_prefix(1);
      continue;
    }
    const auto value = values.find(lower(rest.substr(1, length - 1)));
    if (value == values.end()) {
      Strings known;
      for (const auto& each : values) known.push_back(each.first);
      fail("the template has {:.40}, and may have only {}", rest.substr(0, length + 1),
           join(known, ", "));
    }
    // Some mail programs obey a line that starts with ~, even from a pipe.
    if (starts_with(value->second, "~") && ends_with(filled, "\n")) filled += ' ';
    filled += printable(value->second);
    rest.remove_prefix(length + 1);
  }
  const size_t end = filled.find('\n');
  if (!starts_with(lower(filled), kSubject) || end == filled.npos) {
    fail("the template needs a first line that starts with Subject:, and then the text");
  }
  return {std::string(trim(filled.substr(kSubject.size(), end - kSubject.size()))),
          std::string(trim(filled.substr(end))) + "\n"};
}

}  // namespace gpuidx::cli
