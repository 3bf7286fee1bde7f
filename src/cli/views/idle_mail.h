#pragma once

#include "analysis/watchdog.h"

namespace gpuidx::cli {

constexpr const char* kIdleMail =
    "Subject: Job {job} is not using its GPUs\n"
    "\n"
    "Your job {job} ({name}) on {cluster} holds {gpus},\n"
    "and has not used any of them for {idle}.\n"
    "\n"
    "{consequence}\n"
    "\n"
    "To see what it has done:  gpuidx usage {job}\n"
    "To end it now:            scancel {job}\n";

struct Mail {
  std::string subject;
  std::string body;
};

// Fills in a template like the one above. Throws Error for a bad one.
Mail idle_mail(std::string_view text, const watchdog::Decision& decision,
               const watchdog::Policy& policy);

}  // namespace gpuidx::cli
