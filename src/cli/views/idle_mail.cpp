#include "cli/views/idle_mail.h"

#include <fmt/format.h>

#include <cctype>

#include "base/error.h"
#include "base/local_time.h"
#include "cli/views/usage_text.h"

namespace gpuidx::cli {

Mail idle_mail(std::string_view text, const watchdog::Decision& decision,
               const watchdog::Policy& policy) {
  constexpr std::string_view kSubject = "subject:";
  const Run& run = decision.job->run();
  const bool cancels = policy.limit(decision.is_hung).has_value();
  const std::string grace = format_length(policy.grace(decision.is_hung));
  const std::string consequence =
      cancels ? fmt::format("If that goes on for another {}, the job will be cancelled.", grace)
              : "Others may be waiting for them.";
  const std::map<std::string, std::string, std::less<>> values{
      {"job", decision.job->label()},
      {"name", run.job_name},
      {"user", run.username},
      {"account", run.account},
      {"cluster", run.cluster},
      {"nodes", run.nodes},
      {"gpus", counted(decision.job->gpu_count(), "GPU")},
      {"idle", format_seconds(decision.spell.seconds)},
      {"grace", grace},
      {"consequence", consequence}};
  bool gives_notice = false;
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
    gives_notice |= value->first == "consequence" || value->first == "grace";
    filled += printable(value->second);
    rest.remove_prefix(length + 1);
  }
  const size_t end = filled.find('\n');
  if (!starts_with(lower(filled), kSubject) || end == filled.npos) {
    fail("the template needs a first line that starts with Subject:, and then the text");
  }
  if (cancels && !gives_notice) filled += "\n\n" + consequence;
  return {std::string(trim(filled.substr(kSubject.size(), end - kSubject.size()))),
          std::string(trim(filled.substr(end))) + "\n"};
}

std::string mail_address(const Run& run, const std::string& mail_user, const std::string& domain) {
  const auto is_letter = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
  const auto is_address = [&](std::string_view word) {
    return !word.empty() && is_letter(word[0]) &&
           std::all_of(word.begin(), word.end(), [&](char c) {
             return is_letter(c) || std::string_view("@._+-=").find(c) != std::string_view::npos;
           });
  };
  const auto words = split(mail_user, ',');
  if (!mail_user.empty() && std::all_of(words.begin(), words.end(), is_address)) return mail_user;
  if (run.username.empty() || run.username[0] == '-') fail("its owner has no name to write to");
  return domain.empty() ? run.username : run.username + "@" + domain;
}

}  // namespace gpuidx::cli
